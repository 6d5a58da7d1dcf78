/* The derivatives of running products along the middle axis of (outer, length, inner). They are made of sums
 * s[n] = terms[n] + factors[n - 1] * s[n - 1], taken forwards or backwards, in numbers that cannot overflow.
 * A derivative along several directions has such sums for each subset of them, which is a set of bits. */
#pragma once
#include "kernels/common/core/pass.h"

/* fraction * 2^(512 * steps). A finite fraction is 0, or lies within 2^256 of 1. */
typedef struct {
    double fraction;
    int64_t steps;
} mc_unbounded;

MC_INLINE mc_unbounded mc_rebalanced(double fraction, int64_t steps) {
    bool is_large = fabs(fraction) >= 0x1p256, is_small = fabs(fraction) < 0x1p-256 && fraction != 0;
    mc_unbounded number = {fraction * (is_large   ? 0x1p-512
                                       : is_small ? 0x1p512
                                                  : 1),
                           steps + is_large - is_small};
    return number;
}

MC_INLINE mc_unbounded mc_unbounded_of(double value) {
    mc_unbounded once = mc_rebalanced(value, 0);
    return mc_rebalanced(once.fraction, once.steps);
}

MC_INLINE double mc_unbounded_as_double(mc_unbounded number) {
    MC_UNROLL
    for (int n = 1; n <= 3; n++) /* three steps take any fraction out of range */
        number.fraction *= number.steps >= n ? 0x1p512 : number.steps <= -n ? 0x1p-512 : 1;
    return number.fraction;
}

/* A zero outweighs an infinity and NaN, so that a result which has no gradient passes none on. */
MC_INLINE mc_unbounded mc_unbounded_product(mc_unbounded a, mc_unbounded b) {
    return mc_rebalanced(a.fraction == 0 || b.fraction == 0 ? 0 : a.fraction * b.fraction, a.steps + b.steps);
}

MC_INLINE mc_unbounded mc_unbounded_sum(mc_unbounded a, mc_unbounded b) {
    if (a.fraction == 0 || b.fraction == 0) return a.fraction == 0 ? b : a;
    mc_unbounded upper = a.steps >= b.steps ? a : b, lower = a.steps >= b.steps ? b : a;
    int64_t gap = upper.steps - lower.steps;
    double scale = gap == 0   ? 1
                   : gap == 1 ? 0x1p-512
                              : 0x1p-700; /* only an infinity or NaN survives the last */
    return mc_rebalanced(upper.fraction + lower.fraction * scale, upper.steps);
}

/* s becomes term + factor * s. */
typedef struct {
    mc_unbounded factor, term;
} mc_sum_step;

MC_INLINE mc_sum_step mc_joined_steps(mc_sum_step first, mc_sum_step next) {
    mc_sum_step both = {mc_unbounded_product(next.factor, first.factor),
                        mc_unbounded_sum(next.term, mc_unbounded_product(next.factor, first.term))};
    return both;
}

typedef struct {
    const double *factors, *directions;
    const double *weights; /* the terms of the empty subset; NULL for a 1 and then zeros */
    int64_t size, length, inner;
    int32_t direction_count, subset;
    bool is_backwards;
    mc_unbounded *sums; /* `size` for each subset; those of its own subsets come first */

    /* An index takes a run of one line. Lines of several runs first get each run's steps joined, and those
     * are the steps of shorter lines. */
    int64_t runs;
    mc_sum_step *steps, *totals;
} mc_product_sums;

/* What a place's factor and directions make of its sums, but for the subset's own. */
MC_INLINE mc_unbounded mc_along_directions(const mc_product_sums *a, int64_t at) {
    mc_unbounded total = {0, 0};
    for (int n = 0; n < a->direction_count; n++)
        if (a->subset >> n & 1)
            total =
                mc_unbounded_sum(total, mc_unbounded_product(mc_unbounded_of(a->directions[n * a->size + at]),
                                                             a->sums[(a->subset ^ 1 << n) * a->size + at]));
    return total;
}

MC_INLINE mc_sum_step mc_sum_step_at(const mc_product_sums *a, int64_t at, int64_t stride, bool is_first) {
    if (a->steps) return a->steps[at];
    mc_sum_step step = {mc_unbounded_of(is_first ? 0 : a->factors[at - stride]), {0, 0}};
    if (!a->subset)
        step.term = mc_unbounded_of(a->weights ? a->weights[at] : (double)is_first);
    else if (!is_first)
        step.term = mc_along_directions(a, at - stride);
    return step;
}

MC_INLINE mc_sum_step mc_walk_sum_run(const mc_product_sums *a, int64_t index, bool writes) {
    int64_t slab = index / a->inner, start = slab % a->runs * MC_RUN;
    int64_t place = a->is_backwards ? a->length - 1 - start : start;
    int64_t at = (slab / a->runs * a->length + place) * a->inner + index % a->inner;
    int64_t stride = a->is_backwards ? -a->inner : a->inner;
    mc_sum_step so_far = {{1, 0}, {0, 0}};
    if (writes && start > 0) so_far = a->totals[index - a->inner];
    for (int n = 0, count = (int)MC_MIN(a->length - start, MC_RUN); n < count; n++, at += stride) {
        so_far = mc_joined_steps(so_far, mc_sum_step_at(a, at, stride, start + n == 0));
        if (writes && a->steps) a->steps[at].term = so_far.term;
        if (writes && !a->steps) a->sums[a->subset * a->size + at] = so_far.term;
    }
    return so_far;
}

MC_PASS(mc_join_sum_run, mc_product_sums, 8 * MC_RUN) { a->totals[index] = mc_walk_sum_run(a, index, false); }

MC_PASS(mc_write_sum_run, mc_product_sums, 8 * MC_RUN) { mc_walk_sum_run(a, index, true); }

typedef struct {
    mc_product_sums before;    /* the products before each place; its subset is that of all directions */
    const mc_unbounded *after; /* the weighted products after it, or NULL */
    double *out;
} mc_product_slopes;

MC_PASS(mc_write_product_slope, mc_product_slopes, 8) {
    const mc_product_sums *before = &a->before;
    mc_unbounded total = {0, 0};
    if (a->after) {
        for (int subset = 0; subset <= before->subset; subset++)
            total = mc_unbounded_sum(
                total, mc_unbounded_product(before->sums[subset * before->size + index],
                                            a->after[(before->subset ^ subset) * before->size + index]));
    } else {
        total = mc_unbounded_sum(mc_along_directions(before, index),
                                 mc_unbounded_product(mc_unbounded_of(before->factors[index]),
                                                      before->sums[before->subset * before->size + index]));
    }
    a->out[index] = mc_unbounded_as_double(total);
}
