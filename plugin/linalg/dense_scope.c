#include "linalg/dense_scope.h"

mc_status mc_scope_close(mc_scope *s) {
    while (s->count)
        mc_array_release(&s->arrays[--s->count]);
    return s->status;
}

mc_array *mc_scope_handle(mc_scope *s) {
    if (s->count == MC_SCOPE_ARRAYS)
        MC_STEP(s, mc_fail(MC_ERR_MEMORY, "a matrix routine has too many steps"));
    return s->status == MC_OK ? &s->arrays[s->count++] : NULL;
}

mc_argument mc_scope_apply(mc_scope *s, mc_op op, const mc_argument *terms, int count) {
    mc_array *out = mc_scope_handle(s);
    MC_STEP(s, mc_apply(op, terms, count, out));
    return (mc_argument){out};
}

mc_argument mc_scope_reduce(mc_scope *s, mc_argument x, mc_reduction reduction, unsigned axes) {
    mc_array *out = mc_scope_handle(s);
    MC_STEP(s, mc_reduce(x.array, reduction, axes, true, out));
    return (mc_argument){out};
}

mc_argument mc_scope_copy(mc_scope *s, mc_argument x, const mc_order *order, mc_dtype dtype) {
    mc_array *out = mc_scope_handle(s);
    MC_STEP(s, mc_array_copy_in_order(x.array, order, dtype, out));
    const void *data;
    MC_STEP(s, mc_array_data(out, &data));
    return (mc_argument){out};
}

mc_argument mc_scope_transpose(mc_scope *s, mc_argument x) {
    mc_array *out = mc_scope_handle(s);
    if (!out) return (mc_argument){0};
    int axes[MC_MAX_AXES], rows = mc_array_shape(x.array)->ndim - 2;
    for (int axis = 0; axis < MC_MAX_AXES; axis++)
        axes[axis] = axis == rows ? rows + 1 : axis == rows + 1 ? rows : axis;
    MC_STEP(s, mc_permute(x.array, axes, out));
    return (mc_argument){out};
}

mc_argument mc_scope_corner(mc_scope *s, mc_argument x, int rows, int columns) {
    mc_array *out = mc_scope_handle(s);
    if (!out) return (mc_argument){0};
    mc_layout layout = x.array->view->layout;
    layout.shape.extent[1] = rows;
    layout.shape.extent[2] = columns;
    s->status = mc_array_view(x.array, &layout, out);
    return (mc_argument){out};
}

mc_argument mc_scope_diagonal(mc_scope *s, mc_argument x) {
    mc_array *out = mc_scope_handle(s);
    if (!out) return (mc_argument){0};
    mc_layout layout = x.array->view->layout;
    layout.shape.extent[1] = MC_MIN(layout.shape.extent[1], layout.shape.extent[2]);
    layout.shape.extent[2] = 1;
    layout.strides[1] += layout.strides[2];
    s->status = mc_array_view(x.array, &layout, out);
    return (mc_argument){out};
}
