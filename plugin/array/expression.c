#include "array/expression.h"

#include "array/evaluate.h"
#include "array/graph_size.h"
#include "array/tiny.h"

enum { SMALL_PART = 16, TINY_PART = 256 };

bool mc_is_lazily_joined(const mc_array *a) {
    const mc_expression *expression = a->view->storage->value->expression;
    return expression && expression->components > 1;
}

static mc_status make_lazy(mc_expression *expression, const mc_layout *layout, mc_dtype dtype,
                           mc_device device, bool at_once, bool *is_due, mc_array *out) {
    if (mc_is_tiny_work(expression, device)) return mc_compute_tiny(expression, layout, dtype, out);
    bool is_too_large;
    MC_TRY(mc_size_up(expression, &is_too_large));
    mc_value *value = mc_value_of_expression(expression, dtype, device);
    if (!value) return MC_ERR_MEMORY;
    at_once |= value->count == 0 || is_too_large;
    if (is_due) *is_due |= at_once;
    mc_status status = at_once && !is_due ? mc_value_evaluate(value) : MC_OK;
    if (status == MC_OK) return mc_array_of_value(value, layout, out);
    mc_value_release(value);
    return status;
}

static int varying_axes(const mc_layout *layout) {
    int count = 0;
    for (int axis = 0; axis < layout->shape.ndim; axis++)
        count += layout->shape.extent[axis] > 1 && layout->strides[axis] != 0;
    return count;
}

/* Nothing may hold a value that others can write. Nor should a row hold a matrix that is being updated row
 * by row: each write would copy it all, for the sake of temporaries that Lua has yet to collect. */
static bool must_not_be_held(const mc_view *view) {
    const mc_storage *storage = view->storage;
    if (storage->pinned && !storage->frozen) return true;
    return storage->copied && mc_layout_distinct(&view->layout) <= storage->value->count / SMALL_PART;
}

/* A small result that is kept would keep alive all of the large value that it is cut from. */
static bool outweighs(const mc_view *view, const mc_shape *result, int ratio) {
    const mc_value *value = view->storage->value;
    return !value->expression && value->count > MC_FREELY_RETAINED &&
           mc_shape_size(result) <= value->count / ratio;
}

bool mc_may_be_held(const mc_array *a, const mc_shape *result) {
    return !must_not_be_held(a->view) && !outweighs(a->view, result, TINY_PART);
}

mc_status mc_express_like(const mc_expression *model, const mc_term *terms, mc_dtype dtype, bool *is_due,
                          mc_array *out) {
    int op = model->op, arity = model->arity;
    const mc_array *first = NULL;
    mc_shape shape = {0};
    for (int n = 0; n < arity; n++) {
        const mc_array *a = terms[n].array;
        if (!a) continue;
        if (!first) {
            first = a;
            shape = *mc_array_shape(a);
        }
        MC_TRY(mc_array_check_untracked(a));
        MC_TRY(mc_array_check_same_device(first, a));
        if (!mc_shape_equal(&shape, mc_array_shape(a))) MC_TRY(mc_shape_join(&shape, mc_array_shape(a)));
    }
    if (!first) return mc_fail(MC_ERR_ARGUMENT, "at least one operand must be an array");

    mc_layout spread[MC_MAX_ARITY];
    const mc_layout *layouts[MC_MAX_ARITY];
    mc_order order = mc_row_major;
    int most_varying = 0;
    bool at_once = false;
    for (int n = 0; n < arity; n++) {
        if (!terms[n].array) continue;
        layouts[n] = &terms[n].array->view->layout;
        if (!mc_shape_equal(&shape, &layouts[n]->shape)) {
            MC_TRY(mc_layout_broadcast(layouts[n], &shape, &spread[n]));
            layouts[n] = &spread[n];
        }
        at_once |= must_not_be_held(terms[n].array->view);
        at_once |= outweighs(terms[n].array->view, &shape, op == MC_NO_OP ? SMALL_PART : TINY_PART);
        if (shape.ndim < 2 || varying_axes(layouts[n]) <= most_varying) continue;
        most_varying = varying_axes(layouts[n]);
        order = mc_layout_order(layouts[n]);
    }

    mc_layout layout = mc_layout_dense(&shape, &order);
    mc_operand operands[MC_MAX_ARITY];
    for (int n = 0; n < arity; n++) {
        mc_operand constant = {MC_STEP_CONSTANT, terms[n].as, terms[n].as, .constant = terms[n].constant};
        operands[n] = terms[n].array ? mc_operand_of(terms[n].array, layouts[n], &order) : constant;
        if (terms[n].array) mc_operand_use_as(&operands[n], terms[n].array, terms[n].as);
    }
    mc_expression expression = *model;
    expression.shape = shape.ndim < 2 ? shape : mc_layout_permuted(&layout, &order).shape;
    expression.operands = operands;
    return make_lazy(&expression, &layout, dtype, first->view->device, at_once, is_due, out);
}

mc_status mc_express(int op, const mc_term *terms, int arity, mc_dtype result, mc_dtype dtype,
                     mc_array *out) {
    return mc_express_like(&(mc_expression){op, result, arity}, terms, dtype, NULL, out);
}

static mc_status generate(mc_operand *operand, const mc_shape *shape, mc_device device, mc_array *out) {
    MC_TRY(mc_shape_check(shape));
    MC_TRY(mc_device_check(device));
    mc_expression expression = {MC_NO_OP, operand->as, 1, *shape, operand};
    mc_layout layout = mc_layout_dense(shape, &mc_row_major);
    return make_lazy(&expression, &layout, operand->as, device, false, NULL, out);
}

mc_status mc_full(const mc_shape *shape, const mc_scalar *value, mc_dtype dtype, mc_device device,
                  mc_array *out) {
    MC_TRY(mc_dtype_check(dtype));
    MC_TRY(mc_scalar_check(value));
    mc_operand constant = {MC_STEP_CONSTANT, dtype, dtype, .constant = mc_scalar_to_element(value, dtype)};
    return generate(&constant, shape, device, out);
}

mc_status mc_offsets(const mc_layout *layout, mc_device device, mc_array *out) {
    mc_operand index = {MC_STEP_INDEX, MC_INT64, MC_INT64, .offset = layout->offset};
    memcpy(index.strides, layout->strides, sizeof index.strides);
    return generate(&index, &layout->shape, device, out);
}

mc_status mc_astype(const mc_array *a, mc_dtype dtype, mc_array *out) {
    MC_TRY(mc_array_check(a));
    MC_TRY(mc_dtype_check(dtype));
    return mc_express(MC_NO_OP, &(mc_term){a, .as = dtype}, 1, dtype, dtype, out);
}

mc_status mc_array_copy_in_order(const mc_array *a, const mc_order *order, mc_dtype dtype, mc_array *out) {
    MC_TRY(mc_array_check_untracked(a));
    const mc_view *view = a->view;
    mc_layout layout = mc_layout_dense(&view->layout.shape, order);
    mc_operand operand = mc_operand_of(a, &view->layout, order);
    mc_operand_use_as(&operand, a, dtype);
    mc_expression expression = {MC_NO_OP, dtype, 1, mc_layout_permuted(&layout, order).shape, &operand};
    return make_lazy(&expression, &layout, dtype, view->device, must_not_be_held(view), NULL, out);
}

mc_status mc_copy(const mc_array *a, mc_array *out) {
    MC_TRY(mc_array_check(a));
    return mc_astype(a, a->view->dtype, out);
}
