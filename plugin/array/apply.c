#include "array/apply.h"

#include "array/devices.h"
#include "array/promote.h"
#include "array/tiny.h"

static mc_status check(int op, const mc_argument *arguments, int count) {
    const mc_op_info *info = mc_op_describe(op);
    if (!info) return mc_fail(MC_ERR_ARGUMENT, "unknown operation %d", op);
    if (count != info->arity)
        return mc_fail(MC_ERR_ARGUMENT, "expected %d arguments (%s), got %d", info->arity, info->parameters,
                       count);
    for (int n = 0; n < count; n++)
        MC_TRY(arguments[n].array ? mc_array_check(arguments[n].array)
                                  : mc_scalar_check(&arguments[n].scalar));
    return MC_OK;
}

mc_status mc_apply_to_scalars(int op, const mc_argument *arguments, int count, mc_scalar *out) {
    MC_TRY(check(op, arguments, count));
    MC_TRY(mc_device_check(MC_CPU));
    for (int n = 0; n < count; n++)
        if (arguments[n].array) return mc_fail(MC_ERR_ARGUMENT, "expected scalars, got an array");
    mc_typed_call call;
    MC_TRY(mc_resolve_types((mc_op)op, arguments, &call));
    mc_element operands[MC_MAX_OPERANDS];
    mc_dtype dtypes[MC_MAX_OPERANDS];
    for (int n = 0; n < count; n++) {
        operands[n] = call.terms[n].constant;
        dtypes[n] = call.terms[n].as;
    }
    mc_element result = mc_cpu_array.apply_once(call.op, operands, dtypes, count);
    *out = mc_scalar_of_element(&result, call.result);
    return MC_OK;
}

/* Which operand is the signed one, where the other is uint64; else -1. */
static int signed_beside_uint64(const mc_argument *arguments) {
    for (int n = 0; n < 2 && arguments[0].array && arguments[1].array; n++)
        if (mc_dtypes[arguments[n].array->view->dtype].kind == MC_KIND_SIGNED &&
            arguments[1 - n].array->view->dtype == MC_UINT64)
            return n;
    return -1;
}

/* No type holds both, so they are compared as uint64, and negative values apart. */
static mc_status compare_across_signs(mc_op op, const mc_argument *arguments, int with_sign, mc_array *out) {
    mc_argument ordered[2] = {{NULL, mc_integer(0)}, {NULL, mc_integer(0)}};
    ordered[with_sign].scalar.i = -1;
    mc_scalar if_negative;
    MC_TRY(mc_apply_to_scalars(op, ordered, 2, &if_negative));

    mc_array negative = {0}, otherwise = {0};
    mc_term terms[2] = {{arguments[0].array, .as = MC_UINT64}, {arguments[1].array, .as = MC_UINT64}};
    mc_status status = mc_express(op, terms, 2, MC_BOOL, MC_BOOL, &otherwise);
    if (status == MC_OK)
        status =
            mc_with_number(if_negative.i ? MC_OP_LT : MC_OP_GE, arguments[with_sign].array, 0, &negative);
    if (status == MC_OK)
        status = mc_binary(if_negative.i ? MC_OP_LOGICAL_OR : MC_OP_LOGICAL_AND, &otherwise, &negative, out);
    mc_array_release(&negative);
    mc_array_release(&otherwise);
    return status;
}

mc_status mc_apply(int op, const mc_argument *arguments, int count, mc_array *out) {
    MC_TRY(check(op, arguments, count));
    int with_sign =
        mc_op_table[op].rule == MC_RULE_COMPARE && count == 2 ? signed_beside_uint64(arguments) : -1;
    if (with_sign >= 0) return compare_across_signs((mc_op)op, arguments, with_sign, out);

    mc_typed_call call;
    MC_TRY(mc_resolve_types((mc_op)op, arguments, &call));
    if (op == MC_OP_POW && !arguments[1].array && mc_scalar_to_double(&arguments[1].scalar) == 2) {
        call.op = MC_OP_MUL; /* exact, and many times faster */
        call.terms[1] = call.terms[0];
    }
    const mc_array *like =
        call.result == call.dtype ? mc_plain_tiny_operand(call.terms, count, call.dtype) : NULL;
    if (like) return mc_compute_plain_tiny(call.op, call.terms, count, like, out);
    return mc_express(call.op, call.terms, count, call.result, call.dtype, out);
}
