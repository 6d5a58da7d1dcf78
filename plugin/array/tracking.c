#include "array/value.h"

mc_status mc_storage_describe(const mc_array *a, mc_storage_info *info) {
    MC_TRY(mc_array_check_alive(a));
    const mc_storage *storage = a->view->storage;
    *info = (mc_storage_info){storage->tag,           (intptr_t)storage, storage->value->count,
                              a->view->layout.offset, storage->pinned,   storage->copied};
    return MC_OK;
}

mc_status mc_set_tag(mc_array *a, int64_t tag) {
    MC_TRY(mc_array_check_alive(a));
    a->view->storage->tag = tag;
    return MC_OK;
}

mc_status mc_snapshot(const mc_array *a, mc_array *out) {
    MC_TRY(mc_array_check_alive(a));
    const mc_view *view = a->view;
    if (view->storage->pinned) return mc_copy(a, out);
    mc_array own = {0};
    MC_TRY(mc_array_of_value(mc_value_retain(view->storage->value), &view->layout, &own));
    own.view->dtype = view->dtype;
    own.view->readonly = view->readonly;
    mc_status status = mc_named(&own, view->label, out);
    mc_array_release(&own);
    return status;
}

mc_status mc_restride(const mc_array *line, const mc_shape *shape, const int64_t *strides, int64_t offset,
                      mc_array *out) {
    MC_TRY(mc_array_check_alive(line));
    MC_TRY(mc_shape_check(shape));
    const mc_layout *old = &line->view->layout;
    mc_layout layout = {*shape, .offset = old->offset + offset * old->strides[0]};
    int64_t lowest = offset, highest = offset;
    for (int axis = 0; axis < shape->ndim; axis++) {
        *(strides[axis] < 0 ? &lowest : &highest) += strides[axis] * (shape->extent[axis] - 1);
        layout.strides[axis] = strides[axis] * old->strides[0];
    }
    if (old->shape.ndim != 1 || (mc_shape_size(shape) > 0 && (lowest < 0 || highest >= old->shape.extent[0])))
        return mc_fail(MC_ERR_INDEX, "the view does not fit the %s", mc_show_array(line).text);
    return mc_array_view(line, &layout, out);
}
