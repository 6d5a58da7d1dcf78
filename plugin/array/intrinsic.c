#include "array/intrinsic.h"

#include "array/evaluate.h"

static mc_status make_lookup(const mc_intrinsic_call *call, mc_lookup *lookup) {
    *lookup = (mc_lookup){{*call->intrinsic, call->variant}, mc_new_call()};
    memcpy(lookup->use.context, call->context, (size_t)call->intrinsic->words * sizeof(uint64_t));
    for (int n = 0; n < MC_INTRINSIC_ARRAYS && call->arrays[n]; lookup->array_count = ++n) {
        const void *data;
        MC_TRY(mc_array_check(call->arrays[n]));
        MC_TRY(mc_array_data(call->arrays[n], &data));
        const mc_view *view = call->arrays[n]->view;
        lookup->values[n] = view->storage->value;
        lookup->byte_offsets[n] = view->layout.offset * mc_dtypes[view->dtype].size;
    }
    return MC_OK;
}

static mc_status make_terms(const mc_intrinsic_call *call, mc_term *terms) {
    for (int n = 0; n < call->intrinsic->operands; n++) {
        const mc_argument *operand = &call->operands[n];
        MC_TRY(operand->array ? mc_array_check(operand->array) : mc_scalar_check(&operand->scalar));
        terms[n] = (mc_term){operand->array, .as = MC_FLOAT64};
        if (!operand->array) terms[n].constant = mc_scalar_to_element(&operand->scalar, MC_FLOAT64);
        if (operand->array && call->arrays[0])
            MC_TRY(mc_array_check_same_device(call->arrays[0], operand->array));
    }
    for (int n = 1; n < MC_INTRINSIC_ARRAYS && call->arrays[n]; n++)
        MC_TRY(mc_array_check_same_device(call->arrays[0], call->arrays[n]));
    return MC_OK;
}

/* Results that are evaluated one by one would each make the call again. */
static mc_status express_all(const mc_intrinsic_call *call, mc_array *const *wanted, mc_array *results) {
    mc_lookup lookup;
    mc_term terms[MC_INTRINSIC_OPERANDS];
    MC_TRY(make_lookup(call, &lookup));
    MC_TRY(make_terms(call, terms));

    mc_value *values[MC_INTRINSIC_RESULTS];
    int count = 0;
    bool is_due = false;
    for (int n = 0; n < call->intrinsic->results; n++) {
        if (!wanted[n]) continue;
        lookup.result = n;
        mc_expression model = {MC_LOOKUP_OP, mc_is_float(call->dtypes[n]) ? MC_FLOAT64 : MC_INT64,
                               call->intrinsic->operands, .lookup = &lookup};
        MC_TRY(mc_express_like(&model, terms, call->dtypes[n], &is_due, &results[n]));
        values[count++] = results[n].view->storage->value;
        is_due |= count > 1 && !mc_is_implicit(&results[n]);
        for (int array = 0; array < lookup.array_count; array++)
            is_due |= !mc_may_be_held(call->arrays[array], mc_array_shape(&results[n]));
    }
    return is_due ? mc_values_evaluate(values, count) : MC_OK;
}

mc_status mc_express_intrinsic(const mc_intrinsic_call *call, mc_array *const *results) {
    mc_array own[MC_INTRINSIC_RESULTS] = {0};
    mc_status status = express_all(call, results, own);
    for (int n = 0; n < call->intrinsic->results; n++)
        if (results[n]) (void)mc_array_deliver(status, &own[n], results[n]);
    return status;
}

mc_status mc_coordinates(const mc_array *points, mc_array coordinates[3]) {
    MC_TRY(mc_array_check(points));
    mc_layout layout = points->view->layout;
    if (layout.shape.ndim == 0 || layout.shape.extent[--layout.shape.ndim] != 3)
        return mc_fail(MC_ERR_SHAPE, "points have the shape {..., 3}, got an %s", mc_show_array(points).text);
    mc_status status = MC_OK;
    for (int n = 0; n < 3 && status == MC_OK; n++, layout.offset += layout.strides[layout.shape.ndim])
        status = mc_array_view(points, &layout, &coordinates[n]);
    for (int n = 0; n < 3 && status != MC_OK; n++)
        mc_array_release(&coordinates[n]);
    return status;
}
