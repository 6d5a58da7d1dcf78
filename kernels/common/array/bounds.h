/* The bounds of each operation in ops.h: an interval that holds what any device computes from operands in
 * given intervals. The functions work in double, and mc_as_type then rounds their ends as the operation
 * would. That is exact for + - * / and sqrt. Library functions are widened by many times their error. */
#pragma once
#include "kernels/common/array/ops.h"
#include "kernels/common/array/rounding.h"
#include "kernels/common/core/intrinsic.h"

typedef struct {
    int op, type;     /* that it works in */
    bool is_repeated; /* a and b are one value */
} mc_operation;

#define MC_VALUE_ARITHMETIC(value) value
#define MC_VALUE_KEEP(value) value
#define MC_VALUE_REAL(value) value
#define MC_VALUE_COMPARE(value) 0
#define MC_VALUE_LOGICAL(value) 0
#define MC_VALUE_BITS(value) 0
#define MC_VALUE_SHIFT(value) 0
#define MC_VALUE_SELECT(value) 0
#define MC_AS_VALUE(id, name, arity, rule, parameters, on_floats, ...) \
    case MC_OP_##id: return MC_VALUE_##rule(on_floats);

/* Of an operation with one or two operands, in double. */
MC_SELDOM double mc_value_of(int op, double a, double b) {
    typedef double T;
    const double c = 0;
    switch (op) {
        MC_OPS(MC_AS_VALUE, )
    default: return 0;
    }
}

MC_INLINE mc_interval mc_with_signed_zero(mc_interval a, bool may_be_negative_zero) {
    a.may_be_negative_zero = may_be_negative_zero;
    return a;
}

MC_INLINE bool mc_may_have_sign(mc_interval a) { return a.low < 0 || a.may_be_negative_zero; }
MC_INLINE bool mc_may_be_infinite(mc_interval a) { return mc_greatest_magnitude(a) == (double)INFINITY; }
MC_INLINE bool mc_is_just(mc_interval a, double value) {
    return a.low == value && a.high == value && !a.may_be_nan;
}

MC_INLINE mc_interval mc_spanning(double p, double q) { return p <= q ? mc_between(p, q) : mc_between(q, p); }

MC_INLINE double mc_function_error(mc_operation o) { return o.type == MC_STORED_FLOAT32 ? 0x1p-18 : 0x1p-42; }

/* By a share of each end, and by `least`, or by what may underflow. */
MC_INLINE mc_interval mc_widened(mc_operation o, mc_interval a, double least) {
    const double huge = 0x1.fffffffffffffp1023;
    double low = MC_MIN(a.low, huge), high = MC_MAX(a.high, -huge), error = mc_function_error(o);
    least += o.type == MC_STORED_FLOAT32 ? 0x1p-124 : 0x1p-1020;
    if (!(a.low <= a.high)) return mc_anything();
    return mc_or_nan(mc_between(low - fabs(low) * error - least, high + fabs(high) * error + least),
                     a.may_be_nan);
}

/* For a function whose error is relative, and so leaves the sign alone. */
MC_INLINE mc_interval mc_with_error(mc_operation o, mc_interval a) {
    mc_interval wide = mc_widened(o, a, 0);
    if (a.low >= 0 && a.low <= a.high) wide.low = MC_MAX(wide.low, 0);
    return wide;
}

/* The part of `a` in a function's domain. The rest gives NaN. */
MC_INLINE mc_interval mc_within(mc_interval a, double first, double last) {
    a.may_be_nan |= a.low < first || a.high > last;
    a.low = mc_confine(a.low, first, last);
    a.high = mc_confine(a.high, first, last);
    return a;
}

MC_INLINE mc_interval mc_at_ends(int op, mc_interval a, double b) {
    mc_interval ends = mc_spanning(mc_value_of(op, a.low, b), mc_value_of(op, a.high, b));
    return a.may_be_nan ? mc_including(ends, mc_value_of(op, NAN, b)) : ends;
}

MC_INLINE mc_interval mc_at_corners(int op, mc_interval a, mc_interval b) {
    return mc_hull(mc_at_ends(op, a, b.low), mc_at_ends(op, a, b.high));
}

#define MC_BOUNDS(name)                                                                          \
    MC_INLINE mc_interval mc_bound_##name(MC_OPTIONAL mc_operation o, MC_OPTIONAL mc_interval a, \
                                          MC_OPTIONAL mc_interval b, MC_OPTIONAL mc_interval c)

MC_BOUNDS(same) { return a; }
MC_BOUNDS(negation) { return mc_or_nan(mc_between(-a.high, -a.low), a.may_be_nan); }

MC_BOUNDS(sum) {
    bool cancels = (a.high == INFINITY && b.low == -INFINITY) || (a.low == -INFINITY && b.high == INFINITY);
    mc_interval sum = {a.low + b.low, a.high + b.high, a.may_be_nan || b.may_be_nan || cancels,
                       a.may_be_negative_zero && b.may_be_negative_zero};
    return sum;
}

MC_BOUNDS(difference) { return mc_bound_sum(o, a, mc_bound_negation(o, b, b, b), c); }

MC_BOUNDS(magnitude) {
    mc_interval size = {a.low > 0    ? a.low
                        : a.high < 0 ? -a.high
                                     : 0,
                        mc_greatest_magnitude(a), a.may_be_nan, false};
    return size;
}

MC_BOUNDS(product) {
    if (o.is_repeated) {
        mc_interval size = mc_bound_magnitude(o, a, a, a);
        size.low *= size.low;
        size.high *= size.high;
        return size;
    }
    if ((mc_may_be_infinite(a) && mc_holds_zero(b)) || (mc_may_be_infinite(b) && mc_holds_zero(a)))
        return mc_anything();
    mc_interval product =
        mc_hull(mc_spanning(a.low * b.low, a.high * b.low), mc_spanning(a.low * b.high, a.high * b.high));
    return mc_with_signed_zero(mc_or_nan(product, a.may_be_nan || b.may_be_nan),
                               mc_may_have_sign(a) || mc_may_have_sign(b));
}

MC_BOUNDS(product_or_zero) {
    mc_interval zero = mc_including(mc_no_values(), 0), product = mc_bound_product(o, a, b, c);
    return !mc_may_be_true(a) ? zero : mc_holds_zero(a) ? mc_hull(product, zero) : product;
}

MC_BOUNDS(quotient) {
    if (mc_holds_zero(b) || (mc_may_be_infinite(a) && mc_may_be_infinite(b))) return mc_anything();
    mc_interval ratio =
        mc_hull(mc_spanning(a.low / b.low, a.high / b.low), mc_spanning(a.low / b.high, a.high / b.high));
    return mc_with_signed_zero(mc_or_nan(ratio, a.may_be_nan || b.may_be_nan),
                               mc_may_have_sign(a) || mc_may_have_sign(b));
}

MC_BOUNDS(root) {
    a = mc_within(a, 0, INFINITY);
    a.low = sqrt(a.low);
    a.high = sqrt(a.high);
    return a;
}

MC_BOUNDS(minimum) {
    mc_interval least = mc_hull(a, b);
    least.high = MC_MIN(a.high, b.high);
    return least;
}

MC_BOUNDS(maximum) {
    mc_interval most = mc_hull(a, b);
    most.low = MC_MAX(a.low, b.low);
    return most;
}

MC_BOUNDS(clamp) { return mc_bound_minimum(o, mc_bound_maximum(o, a, b, b), c, c); }

MC_BOUNDS(monotone) {
    if (o.op != MC_OP_RELU) return mc_at_ends(o.op, a, 0);
    mc_interval positive = {MC_MAX(a.low, 0), MC_MAX(a.high, 0), a.may_be_nan, false};
    return positive;
}

MC_BOUNDS(monotone_function) { return mc_with_error(o, mc_at_ends(o.op, a, 0)); }
MC_BOUNDS(even_function) { return mc_bound_monotone_function(o, mc_bound_magnitude(o, a, a, a), b, c); }
MC_BOUNDS(logarithm) { return mc_bound_monotone_function(o, mc_within(a, 0, INFINITY), b, c); }

MC_BOUNDS(inverse_erf) {
    double first = o.op == MC_OP_ERFINV ? -1 : 0;
    return mc_bound_monotone_function(o, mc_within(a, first, first + 2), b, c);
}

MC_BOUNDS(power) {
    if (a.may_be_nan || b.may_be_nan) return mc_anything();
    bool is_whole = b.low == b.high && b.low == floor(b.low) && fabs(b.low) < 0x1p20;
    if (is_whole && (b.low > 0 || !mc_holds_zero(a)))
        return mc_with_error(o,
                             mc_at_ends(o.op, ((int)b.low & 1) ? a : mc_bound_magnitude(o, a, a, a), b.low));
    bool has_no_integer = floor(b.low) == floor(b.high) && b.low > floor(b.low);
    if (a.low < 0 && a.low > -INFINITY && has_no_integer) a = mc_within(a, 0, INFINITY);
    if (a.low < 0 || (a.low == 0 && b.low <= 0)) return mc_anything();
    return mc_with_error(o, mc_at_corners(o.op, a, b));
}

/* The first and last n for which (n + shift) pi may lie in `a`. */
MC_INLINE mc_interval mc_half_turns(mc_interval a, double shift) {
    if (mc_greatest_magnitude(a) > 0x1p30) return mc_between(0, 1);
    return mc_between(ceil(a.low / MC_PI - shift - 0x1p-20), floor(a.high / MC_PI - shift + 0x1p-20));
}

MC_BOUNDS(wave) {
    mc_interval turns = mc_half_turns(a, o.op == MC_OP_SIN ? 0.5 : 0);
    mc_interval wave = turns.low < turns.high ? mc_between(-1, 1) : mc_at_ends(o.op, a, 0);
    if (turns.low == turns.high) wave = mc_including(wave, ((int64_t)turns.low & 1) ? -1 : 1);
    return mc_or_nan(mc_widened(o, wave, mc_function_error(o)), !mc_is_bounded(a));
}

MC_BOUNDS(tangent) {
    mc_interval poles = mc_half_turns(a, 0.5);
    if (poles.low <= poles.high) return mc_anything();
    return mc_widened(o, mc_at_ends(o.op, a, 0), mc_function_error(o));
}

/* It is monotone in each operand, away from the cut along the negative axis. */
MC_BOUNDS(angle) {
    bool is_smooth = mc_is_bounded(a) && mc_is_bounded(b) && (b.low > 0 || !mc_holds_zero(a));
    mc_interval angle = is_smooth ? mc_at_corners(o.op, a, b) : mc_between(-MC_PI, MC_PI);
    return mc_or_nan(mc_widened(o, angle, 0), a.may_be_nan || b.may_be_nan);
}

MC_BOUNDS(remainder) {
    if (!mc_is_bounded(a) || !mc_is_bounded(b) || mc_holds_zero(b)) return mc_anything();
    double period = mc_greatest_magnitude(b);
    if (b.low == b.high && a.high - a.low < 0.999 * period) {
        mc_interval rising = mc_between(mc_value_of(o.op, a.low, b.low), mc_value_of(o.op, a.high, b.low));
        if (rising.low <= rising.high) return rising; /* it did not wrap around */
    }
    mc_interval sign = o.op == MC_OP_MOD ? b : a;
    return mc_between(sign.low < 0 ? -period : 0, sign.high > 0 ? period : 0);
}

MC_BOUNDS(whole_quotient) {
    if (!mc_is_bounded(a) || !mc_is_bounded(b) || mc_holds_zero(b)) return mc_anything();
    mc_interval ratio = mc_widened(o, mc_bound_quotient(o, a, b, c), 0);
    return mc_at_ends(o.op == MC_OP_FLOORDIV ? MC_OP_FLOOR : MC_OP_TRUNC, ratio, 0);
}

MC_BOUNDS(fraction) {
    if (!mc_may_be_infinite(a) && trunc(a.low) == trunc(a.high)) return mc_at_ends(o.op, a, 0);
    return mc_or_nan(mc_between(a.low < 0 ? -1 : 0, a.high > 0 ? 1 : 0), !mc_is_bounded(a));
}

MC_BOUNDS(heaviside) {
    mc_interval step = mc_holds_zero(a) ? b : mc_no_values();
    if (a.low < 0) step = mc_including(step, 0);
    if (a.high > 0) step = mc_including(step, 1);
    return mc_or_nan(step, a.may_be_nan);
}

MC_BOUNDS(lerp) {
    o.is_repeated = false;
    mc_interval rest = mc_as_type(o.type, mc_bound_difference(o, mc_between(1, 1), c, c));
    return mc_bound_sum(o, mc_as_type(o.type, mc_bound_product(o, a, rest, c)),
                        mc_as_type(o.type, mc_bound_product(o, b, c, c)), c);
}

MC_BOUNDS(smoothstep) {
    mc_interval t =
        mc_as_type(o.type, mc_bound_quotient(o, mc_as_type(o.type, mc_bound_difference(o, c, a, a)),
                                             mc_as_type(o.type, mc_bound_difference(o, b, a, a)), c));
    double low = mc_confine(t.low, 0, 1), high = mc_confine(t.high, 0, 1);
    mc_interval cubic = {low * low * (3 - 2 * low), high * high * (3 - 2 * high), t.may_be_nan, false};
    return low == 1 || high == 0 ? cubic : mc_with_error(o, cubic);
}

MC_BOUNDS(less) { return mc_truths(a.high >= b.low || a.may_be_nan || b.may_be_nan, a.low < b.high); }
MC_BOUNDS(at_most) { return mc_truths(a.high > b.low || a.may_be_nan || b.may_be_nan, a.low <= b.high); }
MC_BOUNDS(greater) { return mc_bound_less(o, b, a, c); }
MC_BOUNDS(at_least) { return mc_bound_at_most(o, b, a, c); }

MC_BOUNDS(equal) {
    return mc_truths(!(mc_is_just(a, b.low) && mc_is_just(b, b.low)), a.low <= b.high && b.low <= a.high);
}

MC_BOUNDS(truth) { return mc_truths(mc_holds_zero(a), mc_may_be_true(a)); }
MC_BOUNDS(falsehood) { return mc_truths(mc_may_be_true(a), mc_holds_zero(a)); }
MC_BOUNDS(unequal) { return mc_bound_falsehood(o, mc_bound_equal(o, a, b, c), b, c); }
MC_BOUNDS(is_nan) { return mc_truths(true, a.may_be_nan); }
MC_BOUNDS(is_infinite) { return mc_truths(true, mc_may_be_infinite(a)); }
MC_BOUNDS(is_finite) { return mc_truths(!mc_is_bounded(a), true); }
MC_BOUNDS(both) {
    return mc_truths(mc_holds_zero(a) || mc_holds_zero(b), mc_may_be_true(a) && mc_may_be_true(b));
}
MC_BOUNDS(either) {
    return mc_truths(mc_holds_zero(a) && mc_holds_zero(b), mc_may_be_true(a) || mc_may_be_true(b));
}
MC_BOUNDS(choice) { return !mc_holds_zero(a) ? b : !mc_may_be_true(a) ? c : mc_hull(b, c); }

MC_BOUNDS(common_bits) {
    if (a.low < 0 && b.low < 0) return mc_anything();
    return mc_between(0, a.low < 0 ? b.high : b.low < 0 ? a.high : MC_MIN(a.high, b.high));
}

MC_BOUNDS(mixed_bits) { return a.low < 0 || b.low < 0 ? mc_anything() : mc_between(0, a.high + b.high); }

MC_BOUNDS(inverted_bits) {
    mc_interval all = mc_integers_of(o.type);
    double ones = all.low < 0 ? -1 : all.high;
    return mc_between(ones - a.high, ones - a.low);
}

/* A count that is too large gives 0. */
MC_BOUNDS(left_shift) {
    double factor = (double)(1ULL << (int)mc_confine(b.high, 0, 63));
    return mc_between(MC_MIN(a.low, 0) * factor, MC_MAX(a.high, 0) * factor);
}

MC_BOUNDS(right_shift) { return mc_between(MC_MIN(a.low, 0), MC_MAX(a.high, 0)); }

#define MC_AS_BOUNDS(id, name, arity, rule, parameters, on_floats, on_integers, summary, derivatives, \
                     bounds, ...)                                                                     \
    case MC_OP_##id: return mc_bound_##bounds(o, a, b, c);

MC_SELDOM mc_interval mc_bound_any_operation(mc_operation o, mc_interval a, mc_interval b, mc_interval c) {
    switch (o.op) {
        MC_OPS(MC_AS_BOUNDS, )
    default: return mc_anything();
    }
}

/* Before mc_as_type. What distances are made of is worth no call. */
MC_INLINE mc_interval mc_bound_operation(mc_operation o, const mc_interval *a, const mc_interval *b,
                                         const mc_interval *c) {
    switch (o.op) {
    case MC_OP_ADD: return mc_bound_sum(o, *a, *b, *b);
    case MC_OP_SUB: return mc_bound_difference(o, *a, *b, *b);
    case MC_OP_MUL: return mc_bound_product(o, *a, *b, *b);
    case MC_OP_MINIMUM: return mc_bound_minimum(o, *a, *b, *b);
    case MC_OP_SQRT: return mc_bound_root(o, *a, *a, *a);
    default: return mc_bound_any_operation(o, *a, *b, *c);
    }
}
