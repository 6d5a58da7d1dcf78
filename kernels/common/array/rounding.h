/* Bounds through rounding and casts. All are monotone, so the ends of an interval go through them too. */
#pragma once
#include "kernels/common/core/interval.h"
#include "kernels/common/core/types.h"

/* Below this, a double holds every integer. */
#define MC_EXACT_INTEGERS 0x1p53

MC_INLINE bool mc_is_real_type(int type) {
    return type == MC_STORED_FLOAT32 || type == MC_STORED_FLOAT64 || type == MC_STORED_FLOAT16;
}

/* What an integer type holds. Ends that a double would round are infinite. A bool may be any byte. */
#define MC_RANGE_OF_INTEGER(ID, name, T, ...)                                                          \
    case MC_STORED_##ID:                                                                               \
        range.low = sizeof(T) == 8 && MC_IS_SIGNED(T) ? -(double)INFINITY : (double)MC_INTEGER_MIN(T); \
        range.high = sizeof(T) == 8 ? (double)INFINITY : (double)MC_INTEGER_MAX(T);                    \
        break;
MC_INLINE mc_interval mc_integers_of(int type) {
    mc_interval range = {0, 255, false, false};
    switch (type) {
        MC_INTEGER_TYPES(MC_RANGE_OF_INTEGER, )
    default: break;
    }
    return range;
}

/* Integers that may have wrapped around may be any. */
MC_SELDOM mc_interval mc_as_integers(int type, double low, double high) {
    mc_interval all = mc_integers_of(type), own = {low, high, false, false};
    bool fits =
        low <= high && low >= all.low && high <= all.high && mc_greatest_magnitude(own) < MC_EXACT_INTEGERS;
    return fits ? own : all;
}

/* The bounds of exact results, as those of results in `type`. Ends that are NaN or out of order say nothing.
 */
MC_INLINE mc_interval mc_as_type(int type, mc_interval a) {
    if (!mc_is_real_type(type)) return mc_as_integers(type, a.low, a.high);
    if (!(a.low <= a.high)) return mc_anything();
    a.may_be_negative_zero |= a.high < 0;
    if (type == MC_STORED_FLOAT32) {
        /* GCC 12 drops the rounding if it can take both ends through it in one vector. */
        volatile float low = (float)a.low;
        a.low = low;
        a.high = (float)a.high;
    } else if (type == MC_STORED_FLOAT16) {
        a.low = mc_half_to_float(mc_double_to_half(a.low));
        a.high = mc_half_to_float(mc_double_to_half(a.high));
    }
    a.may_be_negative_zero &= mc_holds_zero(a);
    return a;
}

MC_INLINE mc_interval mc_truths(bool may_be_false, bool may_be_true) {
    mc_interval truths = {may_be_false ? 0.0 : 1.0, may_be_true ? 1.0 : 0.0, false, false};
    return truths;
}

MC_INLINE bool mc_may_be_true(mc_interval a) { return a.low != 0 || a.high != 0 || a.may_be_nan; }

MC_INLINE mc_interval mc_bound_cast(int from, int to, mc_interval a) {
    if (to == MC_STORED_BOOL || from == MC_STORED_BOOL) return mc_truths(mc_holds_zero(a), mc_may_be_true(a));
    if (mc_is_real_type(from) && mc_is_real_type(to)) {
        a.may_be_negative_zero |= a.low < 0 && to != MC_STORED_FLOAT64;
    } else if (mc_is_real_type(from)) {
        mc_interval all = mc_integers_of(to);
        a.low = trunc(MC_MIN(MC_MAX(a.low, all.low), all.high));
        a.high = trunc(MC_MIN(MC_MAX(a.high, all.low), all.high));
        if (a.may_be_nan) a = mc_including(a, 0);
    }
    return mc_as_type(to, a);
}

/* A stored element, rounded if it is a 64-bit integer. A bool is its byte. */
#define MC_STORED_AS_DOUBLE(ID, name, T, kind, ...)                                             \
    case MC_STORED_##ID: {                                                                      \
        T element;                                                                              \
        memcpy(&element, (const T *)data + offset, sizeof element);                             \
        return type == MC_STORED_BOOL ? (double)element : (double)MC_NUMBER_OF_##kind(element); \
    }
MC_INLINE double mc_stored_as_double(int type, const void *data, int64_t offset) {
    switch (type) {
        MC_TYPES(MC_STORED_AS_DOUBLE, )
    default: return 0;
    }
}

/* The floats of one sign are in the order of their bits, up to those that are NaN. */
MC_SELDOM mc_interval mc_bound_bitcast(int from, int to, mc_interval a) {
    if (from == to || (!mc_is_real_type(from) && !mc_is_real_type(to))) return mc_as_type(to, a);
    if (mc_is_real_type(from) || a.low < 0 || a.high >= MC_EXACT_INTEGERS)
        return mc_as_type(to, mc_anything());
    const uint64_t bits[2] = {(uint64_t)a.low, (uint64_t)a.high};
    double first = mc_stored_as_double(to, &bits[0], 0), last = mc_stored_as_double(to, &bits[1], 0);
    if (first != first && a.low == a.high) return mc_or_nan(mc_between(0, 0), true);
    if (first != first || last != last || copysign(1.0, first) != copysign(1.0, last)) return mc_anything();
    return mc_including(mc_including(mc_no_values(), first), last);
}
