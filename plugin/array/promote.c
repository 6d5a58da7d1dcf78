#include "array/promote.h"

static mc_dtype signed_of_size(int size) {
    return size <= 2 ? MC_INT16 : size == 4 ? MC_INT32 : size == 8 ? MC_INT64 : MC_FLOAT64;
}

mc_dtype mc_promote(mc_dtype a, mc_dtype b) {
    if (a == b || b == MC_BOOL) return a;
    if (a == MC_BOOL) return b;
    if (mc_is_float(a) != mc_is_float(b)) {
        int integer_size = mc_dtypes[mc_is_float(a) ? b : a].size;
        mc_dtype holder = integer_size == 1 ? MC_FLOAT16 : integer_size == 2 ? MC_FLOAT32 : MC_FLOAT64;
        return MC_MAX(holder, mc_is_float(a) ? a : b);
    }
    if (mc_is_float(a) || mc_dtypes[a].kind == mc_dtypes[b].kind) return MC_MAX(a, b);
    mc_dtype with_sign = MC_MIN(a, b), without = MC_MAX(a, b);
    return mc_dtypes[with_sign].size > mc_dtypes[without].size ? with_sign
                                                               : signed_of_size(2 * mc_dtypes[without].size);
}

static bool is_whole(const mc_scalar *number) {
    return number->dtype != MC_FLOAT64 || (isfinite(number->f) && number->f == floor(number->f));
}

static bool fits(const mc_scalar *number, mc_dtype dtype) {
    __int128_t least, most, value = mc_scalar_ceiling(number);
    mc_integer_range(dtype, &least, &most);
    return value >= least && value <= most;
}

/* The type that an integer or bool array needs in order to meet a number. */
static mc_dtype widened_for(mc_dtype dtype, const mc_scalar *number) {
    if (!is_whole(number)) return MC_FLOAT64;
    if (fits(number, MC_INT64))
        return dtype == MC_UINT64 ? dtype : mc_promote(dtype, fits(number, MC_INT32) ? MC_INT32 : MC_INT64);
    return fits(number, MC_UINT64) ? mc_promote(dtype, MC_UINT64) : MC_FLOAT64;
}

/* Numbers alone are float64, unless all are whole and one is a 64-bit integer or the operation needs that. */
static mc_dtype type_of_scalars(mc_rule rule, const mc_argument *arguments, int count) {
    mc_dtype dtype = MC_BOOL;
    bool all_whole = true, any_bare = false;
    for (int n = 0; n < count; n++) {
        const mc_scalar *scalar = &arguments[n].scalar;
        all_whole &= is_whole(scalar) && (fits(scalar, MC_INT64) || fits(scalar, MC_UINT64));
        any_bare |= scalar->dtype == MC_FLOAT64;
        if (scalar->dtype != MC_FLOAT64) dtype = MC_MAX(dtype, scalar->dtype);
    }
    if (!all_whole) return MC_FLOAT64;
    if (dtype != MC_BOOL || !any_bare) return dtype;
    return rule == MC_RULE_BITS || rule == MC_RULE_SHIFT ? MC_INT64 : MC_FLOAT64;
}

static mc_dtype common_type(mc_rule rule, const mc_argument *arguments, int count) {
    mc_dtype dtype = MC_BOOL;
    bool any_array = false;
    for (int n = 0; n < count; n++) {
        any_array |= arguments[n].array != NULL;
        if (arguments[n].array) dtype = mc_promote(dtype, arguments[n].array->view->dtype);
    }
    if (!any_array) return type_of_scalars(rule, arguments, count);

    for (int n = 0; n < count && !mc_is_float(dtype); n++) {
        const mc_scalar *number = &arguments[n].scalar;
        if (arguments[n].array || number->dtype == MC_BOOL) continue;
        bool keeps = rule == MC_RULE_BITS || rule == MC_RULE_SHIFT;
        if (rule == MC_RULE_COMPARE)
            dtype = is_whole(number) && fits(number, dtype) ? dtype : MC_FLOAT64;
        else if (!keeps || dtype == MC_BOOL || !is_whole(number))
            dtype = widened_for(dtype, number);
    }
    return dtype;
}

/* A number as the operation should see it, before it is cast to `dtype`. */
static mc_scalar prepared(mc_rule rule, const mc_argument *arguments, int n, mc_dtype dtype) {
    mc_scalar number = arguments[n].scalar;
    if (!mc_is_float(dtype) && dtype != MC_BOOL) {
        __int128_t whole = mc_scalar_ceiling(&number);
        bool is_count = rule == MC_RULE_SHIFT && n == 1;
        return mc_integer((int64_t)(is_count && (whole < 0 || whole > 64) ? 64 : whole)); /* it wraps */
    }
    /* Beyond an integer array's range, a number compares as an infinity does, and that cannot round. */
    const mc_array *other = rule == MC_RULE_COMPARE && dtype == MC_FLOAT64 ? arguments[1 - n].array : NULL;
    if (other && !mc_is_float(other->view->dtype) && is_whole(&number))
        return mc_real(copysign(INFINITY, mc_scalar_to_double(&number)));
    return number;
}

static mc_term constant_term(mc_scalar number, mc_dtype dtype, mc_dtype working) {
    mc_element element = mc_scalar_to_element(&number, dtype);
    if (working != dtype) {
        number = mc_scalar_of_element(&element, dtype);
        element = mc_scalar_to_element(&number, working);
    }
    return (mc_term){NULL, element, working};
}

mc_status mc_resolve_types(mc_op op, const mc_argument *arguments, mc_typed_call *call) {
    mc_rule rule = mc_op_table[op].rule;
    int arity = mc_op_table[op].info.arity, first = rule == MC_RULE_SELECT;
    mc_dtype dtype = rule == MC_RULE_LOGICAL ? MC_BOOL : common_type(rule, arguments + first, arity - first);
    if (rule == MC_RULE_REAL && !mc_is_float(dtype)) dtype = MC_FLOAT64;
    if ((rule == MC_RULE_ARITHMETIC || rule == MC_RULE_SHIFT) && dtype == MC_BOOL) dtype = MC_INT32;
    if ((rule == MC_RULE_BITS || rule == MC_RULE_SHIFT) && mc_is_float(dtype))
        return mc_fail(MC_ERR_TYPE, "bit operations take integers, but these operands combine as %s",
                       mc_dtypes[dtype].name);

    mc_dtype working = dtype == MC_FLOAT16 ? MC_FLOAT32 : dtype;
    call->op = op == MC_OP_BNOT && dtype == MC_BOOL ? MC_OP_LOGICAL_NOT : op;
    call->result = rule == MC_RULE_COMPARE ? MC_BOOL : working;
    call->dtype = rule == MC_RULE_COMPARE ? MC_BOOL : dtype;
    for (int n = 0; n < arity; n++) {
        if (arguments[n].array)
            call->terms[n] = (mc_term){arguments[n].array, .as = n < first ? MC_BOOL : working};
        else if (n < first)
            call->terms[n] = constant_term(arguments[n].scalar, MC_BOOL, MC_BOOL);
        else
            call->terms[n] = constant_term(
                arity > 1 ? prepared(rule, arguments, n, dtype) : arguments[n].scalar, dtype, working);
    }
    return MC_OK;
}
