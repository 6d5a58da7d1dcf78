/* Working along one axis. */
#pragma once
#include "array/array.h"

static inline mc_status mc_axis_check(int axis, int ndim) {
    if (axis >= 0 && axis < ndim) return MC_OK;
    return mc_fail(MC_ERR_ARGUMENT, "there is no axis %d among %d", axis, ndim);
}

static inline mc_status mc_base_check(int base) {
    if (base == 0 || base == 1) return MC_OK;
    return mc_fail(MC_ERR_ARGUMENT, "indices start at 0 or 1, not at %d", base);
}

/* A view of `count` places along `axis`, which must be there. */
static inline mc_status mc_narrow(const mc_array *a, int axis, int64_t first, int64_t count, mc_array *out) {
    mc_layout layout = a->view->layout;
    layout.offset += first * layout.strides[axis];
    layout.shape.extent[axis] = count;
    return mc_array_view(a, &layout, out);
}

/* Assigns `source` to such a view of `a`. */
static inline mc_status mc_assign_along(const mc_array *a, int axis, int64_t first, int64_t count,
                                        const mc_array *source) {
    mc_array part = {0};
    MC_TRY(mc_narrow(a, axis, first, count, &part));
    mc_status status = mc_assign(&part, source);
    mc_array_release(&part);
    return status;
}
