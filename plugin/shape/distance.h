#pragma once
#include "shape/masks.h"
#include "shape/metric.h"

/* The squared distance from each sample to the nearest outside one, in the metric's unit. It inverts `bits`,
 * which are not empty. */
mc_status mc_squared_distances(mc_scratch *scratch, const mc_bit_rows *bits, const mc_metric *metric,
                               float *squares);
