#include "array/tiny.h"

#include <stdatomic.h>

#include "array/devices.h"
#include "array/kept_formula.h"
#include "array/records.h"
#include "core/threads.h"

enum { COORDINATE_AXES = 3 };

static _Atomic bool is_wanted = true;

void mc_compute_tiny_at_once(bool at_once) { is_wanted = at_once; }

static bool is_at_hand(const mc_value *value) { return !value->expression && !value->is_probe; }

/* A formula is made of coordinates, which have three axes or more and vary along only some, and of
 * other formulas. */
static bool may_be_in_formula(const mc_operand *operand, int ndim) {
    for (int axis = 0; ndim >= COORDINATE_AXES && operand->value->count > 1 && axis < ndim; axis++)
        if (!operand->strides[axis]) return true;
    return ndim >= COORDINATE_AXES && mc_kept_formula(operand->value);
}

bool mc_is_tiny_work(const mc_expression *expression, mc_device device) {
    int64_t count = mc_shape_size(&expression->shape);
    if (device != MC_CPU || count == 0 || count > MC_TINY_ELEMENTS || expression->op < MC_NO_OP) return false;
    for (int n = 0; n < expression->arity; n++) {
        const mc_operand *operand = &expression->operands[n];
        if (operand->kind == MC_STEP_CONSTANT) continue;
        if (!operand->value || !is_at_hand(operand->value) ||
            may_be_in_formula(operand, expression->shape.ndim))
            return false;
    }
    return atomic_load_explicit(&is_wanted, memory_order_relaxed);
}

mc_status mc_compute_tiny(const mc_expression *expression, const mc_layout *layout, mc_dtype dtype,
                          mc_array *out) {
    MC_TRY(mc_check_interrupt());
    mc_array result = {0}; /* `out` may hold an operand */
    void *data;
    MC_TRY(mc_array_of_layout(layout, dtype, MC_CPU, &result, &data));
    mc_cpu_array.compute_tiny(expression, dtype, data);
    mc_array_move(&result, out);
    return MC_OK;
}

bool mc_is_short_run(const mc_array *a) {
    const mc_view *view = a->view;
    int64_t count = mc_array_size(a);
    return view->device == MC_CPU && mc_dtypes[view->dtype].kind == MC_KIND_FLOAT && count > 0 &&
           count <= MC_LONGEST_SHORT_RUN && is_at_hand(view->storage->value) &&
           mc_layout_is_row_major(&view->layout) && atomic_load_explicit(&is_wanted, memory_order_relaxed);
}

const mc_array *mc_plain_tiny_operand(const mc_term *terms, int arity, mc_dtype dtype) {
    const mc_array *like = NULL;
    for (int n = 0; n < arity; n++) {
        const mc_array *a = terms[n].array;
        if (terms[n].as != dtype) return NULL;
        if (!a) continue;
        if (a->view->dtype != dtype || !mc_is_short_run(a)) return NULL;
        if (like && !mc_shape_equal(mc_array_shape(like), mc_array_shape(a))) return NULL;
        like = a;
    }
    bool is_tiny =
        like && mc_array_shape(like)->ndim < COORDINATE_AXES && mc_array_size(like) <= MC_TINY_ELEMENTS;
    return is_tiny ? like : NULL;
}

/* It sets only the members that are read: clearing the others would take longer than the work. */
mc_status mc_compute_plain_tiny(int op, const mc_term *terms, int arity, const mc_array *like,
                                mc_array *out) {
    mc_dtype dtype = like->view->dtype;
    mc_operand operands[MC_MAX_OPERANDS];
    for (int n = 0; n < arity; n++) {
        const mc_array *a = terms[n].array;
        operands[n].dtype = operands[n].as = dtype;
        operands[n].constant = terms[n].constant;
        operands[n].value = a ? a->view->storage->value : NULL;
        operands[n].offset = a ? a->view->layout.offset : 0;
        operands[n].strides[0] = 1;
    }
    mc_expression row;
    row.op = op;
    row.result = dtype;
    row.arity = arity;
    row.shape.ndim = 1;
    row.shape.extent[0] = mc_array_size(like);
    row.operands = operands;
    mc_layout layout = mc_layout_dense(mc_array_shape(like), &mc_row_major);
    return mc_compute_tiny(&row, &layout, dtype, out);
}

mc_status mc_sum_short_run(const mc_array *a, const mc_array *factor, double divisor, int ndim,
                           mc_array *out) {
    MC_TRY(mc_check_interrupt());
    mc_dtype dtype = a->view->dtype;
    const void *elements, *factors = NULL;
    MC_TRY(mc_array_data(a, &elements));
    if (factor) MC_TRY(mc_array_data(factor, &factors));
    double sum = mc_cpu_array.sum_short_run(dtype, elements, factors, (int)mc_array_size(a));
    mc_layout layout = {{ndim}};
    for (int axis = 0; axis < ndim; axis++)
        layout.shape.extent[axis] = layout.strides[axis] = 1;
    void *data;
    MC_TRY(mc_array_of_layout(&layout, dtype, MC_CPU, out, &data));
    if (dtype == MC_FLOAT64)
        *(double *)data = sum / divisor;
    else
        *(float *)data = (float)(sum / divisor);
    return MC_OK;
}
