/* Opens a lazy array's expression, one operation at a time. */
#include "array/evaluate.h"
#include "array/fuse.h"

enum { MANY_REPEATS = 8 };

static bool keeps_to_type(const mc_value *value, mc_dtype dtype) {
    const mc_expression *expression = value->expression;
    bool keeps = (dtype == MC_FLOAT32 || dtype == MC_FLOAT64) && value->dtype == dtype &&
                 expression->op >= MC_NO_OP && expression->result == dtype;
    for (int n = 0; keeps && n < expression->arity; n++) {
        const mc_operand *operand = &expression->operands[n];
        keeps = operand->kind != MC_STEP_INDEX && operand->dtype == dtype && operand->as == dtype &&
                (!operand->value || operand->value->dtype == dtype);
    }
    return keeps;
}

mc_status mc_find_last_step(const mc_array *a, mc_last_step *step, mc_array *const *operands) {
    MC_TRY(mc_array_check(a));
    const mc_value *value = a->view->storage->value;
    const mc_expression *expression = value->expression;
    bool is_constant = expression && expression->op == MC_NO_OP && !expression->operands[0].value;
    bool is_at_hand = !expression || value->count <= mc_array_size(a) / MANY_REPEATS;
    *step = (mc_last_step){is_at_hand ? MC_MADE_ALREADY : MC_MADE_OTHERWISE};
    if ((is_at_hand && !is_constant) || !keeps_to_type(value, a->view->dtype)) return MC_OK;

    mc_operand self = mc_operand_of(a, &a->view->layout, &mc_row_major), seen[MC_MAX_ARITY];
    if (!mc_look_through(mc_array_shape(a), &self, seen)) return MC_OK;
    *step = (mc_last_step){MC_MADE_BY_OPERATION, expression->op, expression->arity};
    for (int n = 0; n < step->arity; n++) {
        step->is_number[n] = seen[n].kind == MC_STEP_CONSTANT;
        if (step->is_number[n]) {
            mc_scalar number = mc_scalar_of_element(&seen[n].constant, seen[n].dtype);
            step->numbers[n] = mc_scalar_to_double(&number);
            continue;
        }
        mc_layout layout = {*mc_array_shape(a), .offset = seen[n].offset};
        memcpy(layout.strides, seen[n].strides, sizeof layout.strides);
        MC_TRY(mc_array_of_value(mc_value_retain(seen[n].value), &layout, operands[n]));
    }
    return MC_OK;
}
