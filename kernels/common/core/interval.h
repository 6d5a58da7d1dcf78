/* What is known of some computed values of any type. It may include values that never occur. */
#pragma once
#include "kernels/common/core/base.h"

typedef struct {
    double low, high; /* of those that are not NaN; either may be infinite */
    bool may_be_nan, may_be_negative_zero;
} mc_interval;

MC_INLINE mc_interval mc_between(double low, double high) {
    mc_interval between = {low, high, false, low <= 0 && high >= 0};
    return between;
}

MC_INLINE mc_interval mc_or_nan(mc_interval a, bool may_be_nan) {
    a.may_be_nan |= may_be_nan;
    return a;
}

MC_INLINE mc_interval mc_anything(void) { return mc_or_nan(mc_between(-INFINITY, INFINITY), true); }

/* The start of a hull. */
MC_INLINE mc_interval mc_no_values(void) { return mc_between(INFINITY, -INFINITY); }

MC_INLINE mc_interval mc_hull(mc_interval a, mc_interval b) {
    mc_interval hull = {MC_MIN(a.low, b.low), MC_MAX(a.high, b.high), a.may_be_nan || b.may_be_nan,
                        a.may_be_negative_zero || b.may_be_negative_zero};
    return hull;
}

MC_INLINE mc_interval mc_including(mc_interval a, double value) {
    mc_interval more = {MC_MIN(value, a.low), MC_MAX(value, a.high), a.may_be_nan || value != value,
                        a.may_be_negative_zero || (value == 0 && copysign(1.0, value) < 0)};
    return more;
}

MC_INLINE bool mc_holds_zero(mc_interval a) { return a.low <= 0 && a.high >= 0; }

MC_INLINE double mc_greatest_magnitude(mc_interval a) { return MC_MAX(-a.low, a.high); }

/* Whether no value is NaN or infinite. */
MC_INLINE bool mc_is_bounded(mc_interval a) {
    return !a.may_be_nan && mc_greatest_magnitude(a) < (double)INFINITY;
}
