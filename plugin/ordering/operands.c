#include "ordering/operands.h"

mc_status mc_array_check_axis(const mc_array *a, int axis) {
    MC_TRY(mc_array_check(a));
    if (axis >= 0 && axis < mc_array_shape(a)->ndim) return MC_OK;
    return mc_fail(MC_ERR_INDEX, "the %s has no axis %d", mc_show_array(a).text, axis);
}

mc_status mc_array_unordered(const mc_array *a, mc_array *holder, const void **data) {
    mc_layout layout = a->view->layout;
    for (int axis = 0; axis < layout.shape.ndim; axis++) {
        if (layout.strides[axis] >= 0) continue;
        layout.offset += layout.strides[axis] * (layout.shape.extent[axis] - 1);
        layout.strides[axis] = -layout.strides[axis];
    }
    mc_order order = mc_layout_order(&layout);
    layout = mc_layout_permuted(&layout, &order);
    mc_array walked = {0};
    MC_TRY(mc_array_view(a, &layout, &walked));
    mc_status status = mc_array_packed(&walked, a->view->dtype, a->view->device, holder, data);
    mc_array_release(&walked);
    return status;
}

mc_status mc_array_beside(const mc_array *a, const mc_shape *shape, const mc_order *order, mc_dtype dtype,
                          mc_array *out, void **data) {
    MC_TRY(mc_array_allocate(shape, order, dtype, a->view->device, out));
    return mc_array_writable_data(out, data);
}
