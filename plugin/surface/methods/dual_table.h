/* The loops of the 256 cases, for the dual method. */
#pragma once
#include "array/layout.h"
#include "kernels/common/surface/dual.h"

/* For a field whose axes lie in memory in `order`. */
const mc_dual_table *mc_dual_table_for(const mc_order *order);
