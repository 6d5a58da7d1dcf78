#include "array/isolate.h"

#include "array/graph_size.h"
#include "array/kept_formula.h"
#include "array/lists.h"
#include "core/devices.h"
#include "mooncube_private.h"

/* What stands for a value that keeps a formula. */
typedef enum { OWN_TWIN, TWIN_OF_FORMULA, FORMULA_ITSELF } stand_in;

static mc_status copy_bytes(const mc_value *value, mc_value **copy) {
    mc_buffer buffer;
    MC_TRY(mc_buffer_allocate(value->device, value->buffer.bytes, &buffer));
    mc_status status =
        mc_copy_bytes(value->device, buffer.data, value->device, value->buffer.data, buffer.bytes);
    if (status != MC_OK) {
        mc_buffer_free(&buffer);
        return status;
    }
    *copy = mc_value_of_buffer(&buffer, value->dtype);
    return *copy ? MC_OK : MC_ERR_MEMORY;
}

/* The twin of an expression still has the original's operands. */
static mc_status make_twin(mc_value *value, mc_value **twin) {
    mc_value_note_read(value);
    if (value->expression) {
        *twin = mc_value_of_expression(value->expression, value->dtype, value->device);
        if (!*twin) return MC_ERR_MEMORY;
        if (mc_kept_formula(value)) mc_give_formula(*twin, mc_kept_formula(value));
        return MC_OK;
    }
    if (value->pinned || value->is_probe) return copy_bytes(value, twin);
    value->lent = true;
    *twin = mc_value_retain(value);
    return MC_OK;
}

/* The twin is borrowed. `known` has a new one in the row of its original. */
static mc_status twin_of(mc_table *known, mc_value *value, stand_in wanted, mc_value **twin) {
    if (wanted != OWN_TWIN && mc_kept_formula(value)) {
        *twin = value = mc_kept_formula(value);
        if (wanted == FORMULA_ITSELF) return MC_OK;
    }
    MC_TRY(mc_table_reserve(known, 1));
    mc_table_row *row = mc_table_at(known, value, 0);
    *twin = row->pointer;
    if (!*twin) MC_TRY(make_twin(value, twin));
    row->pointer = *twin;
    return MC_OK;
}

/* What an intrinsic holds has to stay stored. */
static mc_status replace_operands(mc_table *known, stand_in wanted) {
    for (int at = 0; at < known->count; at++) {
        mc_expression *expression = ((mc_value *)known->rows[at].pointer)->expression;
        for (int n = 0; expression && n < mc_held_count(expression); n++) {
            mc_value *original = *mc_held(expression, n), *twin = NULL;
            if (!original) continue;
            MC_TRY(twin_of(known, original, n < expression->arity ? wanted : OWN_TWIN, &twin));
            mc_replace_held(expression, n, twin);
        }
    }
    return MC_OK;
}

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

static mc_status view_twin(mc_table *known, const mc_array *a, stand_in wanted, mc_array *twin) {
    mc_value *value = NULL;
    MC_TRY(twin_of(known, a->view->storage->value, wanted, &value));
    MC_TRY(mc_array_of_value(mc_value_retain(value), &a->view->layout, twin));
    twin->view->dtype = a->view->dtype;
    return MC_OK;
}

static mc_status make_twins(mc_table *known, const mc_array *const *arrays, int count, stand_in wanted,
                            mc_array *twins) {
    for (int n = 0; n < count; n++) {
        if (!arrays[n]) continue;
        MC_TRY(arrays[n]->view->storage->pinned ? copy_view(arrays[n], &twins[n])
                                                : view_twin(known, arrays[n], wanted, &twins[n]));
        MC_TRY(mc_named(&twins[n], arrays[n]->view->label, &twins[n]));
    }
    return replace_operands(known, wanted);
}

static void release_twins(mc_table *known) {
    for (int at = 0; at < known->count; at++)
        mc_value_release(known->rows[at].pointer);
    mc_table_free(known);
}

static mc_status isolate(const mc_array *const *arrays, int count, stand_in wanted, mc_array *twins) {
    for (int n = 0; n < count; n++)
        if (arrays[n]) MC_TRY(mc_array_check(arrays[n]));
    mc_table known = {0};
    mc_status status = make_twins(&known, arrays, count, wanted, twins);
    release_twins(&known);
    return status;
}

mc_status mc_isolate(const mc_array *const *arrays, int count, mc_array *twins) {
    return isolate(arrays, count, OWN_TWIN, twins);
}

mc_status mc_restore_formulas(const mc_array *a, mc_array *twin) {
    const mc_value *value = a->view->storage->value;
    if (!mc_kept_formula(value) && !value->expression) return mc_array_view(a, &a->view->layout, twin);
    MC_TRY(isolate(&a, 1, TWIN_OF_FORMULA, twin));
    mc_expression *restored = twin->view->storage->value->expression;
    return restored ? mc_size_up_again(restored) : MC_OK;
}

static mc_status keep_formula(mc_value *value, bool needs_source) {
    if (mc_value_is_compact(value) || mc_kept_formula(value)) return MC_OK;
    mc_formula_outlook outlook;
    MC_TRY(mc_foresee_formula(value->expression, &outlook));
    if (!outlook.may_be_kept || (needs_source && !outlook.has_source)) return MC_OK;
    mc_table known = {0};
    mc_value *twin = NULL;
    mc_status status = twin_of(&known, value, FORMULA_ITSELF, &twin);
    if (status == MC_OK) status = replace_operands(&known, FORMULA_ITSELF);
    if (status == MC_OK) {
        twin->expression->stores = outlook.stores;
        twin->expression->held_since_stored = outlook.held_since_stored;
        mc_give_formula(value, twin);
    }
    release_twins(&known);
    return status;
}

mc_status mc_inherit_formula(mc_value *value) {
    return value->expression->extends_formula ? keep_formula(value, true) : MC_OK;
}

mc_status mc_keep_formula(const mc_array *a) {
    MC_TRY(mc_array_check_alive(a));
    mc_value *value = a->view->storage->value;
    return a->view->storage->tag || !value->expression ? MC_OK : keep_formula(value, false);
}
