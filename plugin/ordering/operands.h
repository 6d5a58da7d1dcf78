/* Arrays as the packed memory that the passes take. */
#pragma once
#include "array/array.h"

mc_status mc_array_check_axis(const mc_array *a, int axis);
/* The elements of `a` in whatever order spares a copy. `holder` keeps them alive. */
mc_status mc_array_unordered(const mc_array *a, mc_array *holder, const void **data);
/* A new array on the device of `a`, and its address. */
mc_status mc_array_beside(const mc_array *a, const mc_shape *shape, const mc_order *order, mc_dtype dtype,
                          mc_array *out, void **data);
