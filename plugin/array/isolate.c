#include "array/isolate.h"

#include "array/graph_size.h"
#include "array/kept_formula.h"
#include "array/twins.h"
#include "mooncube_private.h"

/* Copies only the elements that the view shows, and each of them once. */
static mc_status copy_view(const mc_array *a, mc_array *twin) {
    mc_layout distinct = a->view->layout;
    for (int axis = 0; axis < distinct.shape.ndim; axis++)
        if (!distinct.strides[axis]) distinct.shape.extent[axis] = MC_MIN(distinct.shape.extent[axis], 1);
    const void *data;
    MC_TRY(mc_array_view(a, &distinct, twin));
    MC_TRY(mc_copy(twin, twin));
    MC_TRY(mc_array_data(twin, &data));
    return mc_broadcast(twin, mc_array_shape(a), twin);
}

static mc_status view_twin(mc_table *known, const mc_array *a, mc_stand_in_kind wanted, mc_array *twin) {
    mc_value *value = NULL;
    MC_TRY(mc_twin_of(known, a->view->storage->value, wanted, &value));
    MC_TRY(mc_array_of_value(mc_value_retain(value), &a->view->layout, twin));
    twin->view->dtype = a->view->dtype;
    return MC_OK;
}

static mc_status make_twins(mc_table *known, const mc_array *const *arrays, int count,
                            mc_stand_in_kind wanted, mc_array *twins) {
    for (int n = 0; n < count; n++) {
        if (!arrays[n]) continue;
        MC_TRY(arrays[n]->view->storage->pinned ? copy_view(arrays[n], &twins[n])
                                                : view_twin(known, arrays[n], wanted, &twins[n]));
        MC_TRY(mc_named(&twins[n], arrays[n]->view->label, &twins[n]));
    }
    return mc_complete_twins(known, wanted);
}

static mc_status isolate(const mc_array *const *arrays, int count, mc_stand_in_kind wanted, mc_array *twins) {
    for (int n = 0; n < count; n++)
        if (arrays[n]) MC_TRY(mc_array_check(arrays[n]));
    mc_table known = {0};
    mc_status status = make_twins(&known, arrays, count, wanted, twins);
    mc_release_twins(&known);
    return status;
}

mc_status mc_isolate(const mc_array *const *arrays, int count, mc_array *twins) {
    return isolate(arrays, count, MC_OWN_TWIN, twins);
}

mc_status mc_restore_formulas(const mc_array *a, mc_array *twin) {
    const mc_value *value = a->view->storage->value;
    if (!mc_kept_formula(value) && !value->expression) return mc_array_view(a, &a->view->layout, twin);
    MC_TRY(isolate(&a, 1, MC_TWIN_OF_FORMULA, twin));
    mc_expression *restored = twin->view->storage->value->expression;
    return restored ? mc_size_up_again(restored) : MC_OK;
}

mc_status mc_keep_formula(const mc_array *a) {
    MC_TRY(mc_array_check_alive(a));
    mc_value *value = a->view->storage->value;
    return a->view->storage->tag || !value->expression ? MC_OK : mc_try_to_keep_formula(value, false);
}
