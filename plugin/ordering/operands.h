/* Arrays as the packed memory that the passes take. */
#pragma once
#include "array/array.h"
#include "core/backend.h"

static inline const mc_ordering_passes *mc_ordering_of(const mc_array *a) {
    return mc_backend_of(a->view->device)->ordering;
}

mc_status mc_array_check_axis(const mc_array *a, int axis);
/* The elements of `a` in whatever order spares a copy. `holder` keeps them alive. */
mc_status mc_array_unordered(const mc_array *a, mc_array *holder, const void **data);
/* A new array on the device of `a`, and its address. */
mc_status mc_array_beside(const mc_array *a, const mc_shape *shape, const mc_order *order, mc_dtype dtype,
                          mc_array *out, void **data);
