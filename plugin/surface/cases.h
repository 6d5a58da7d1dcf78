/* The triangles of the 256 cases, derived from one rule for the faces of a cell. */
#pragma once
#include "array/layout.h"
#include "kernels/cpu/surface/surface.h"

/* For a field whose axes lie in memory in `order`, and whose affine may mirror. */
const mc_cases *mc_cases_for(const mc_order *order, bool mirrored);
