/* Labels that were saved with a slope, and so read as 0.999985 or the like. */
#pragma once
#include "array/array.h"

/* Sets `rounded` if each of the floats lies just beside a whole number of its own. Else it stays empty. */
mc_status mc_round_scaled_labels(const mc_array *labels, mc_array *rounded);
