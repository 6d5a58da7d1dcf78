/* Running products and extremes along the middle axis of (outer, length, inner). An index takes a run of one
 * line. Lines of several runs first get each run's total, and the running results of those. */
#pragma once
#include "kernels/common/core/maths.h"
#include "kernels/common/core/pass.h"
#include "kernels/common/core/wide.h"

typedef enum {
    MC_FLOAT_PRODUCT,
    MC_FLOAT_LEAST,
    MC_FLOAT_MOST,
    MC_INTEGER_PRODUCT,
    MC_INTEGER_EXTREME
} mc_running_step;

/* A wide element. A float product keeps a power of two apart, so that only a result can overflow: a run whose
 * own product were infinite would turn an earlier zero into NaN. */
typedef struct {
    uint64_t word;
    int64_t exponent;
} mc_running;

enum { MC_STORED_RUNNING = MC_STORED_TYPES };

typedef struct {
    const void *from;
    void *out;          /* may be `from` */
    int type, out_type; /* MC_STORED_ numbers */
    mc_running *totals;
    int64_t length, inner, runs;
    mc_running_step step;
    uint64_t flips; /* the bits that, once inverted, make the wanted integer the greater as unsigned */
} mc_accumulation;

MC_SELDOM mc_running mc_rescaled_product(double first, double second, int64_t exponent) {
    int of_first = 0, of_second = 0;
    double product = frexp(first, &of_first) * frexp(second, &of_second);
    mc_running result = {mc_word_of_float64(product), exponent + of_first + of_second};
    return result;
}

MC_INLINE mc_running mc_run_on(const mc_accumulation *a, mc_running so_far, mc_running next) {
    double first = mc_float64_of_word(so_far.word), second = mc_float64_of_word(next.word);
    switch (a->step) {
    case MC_FLOAT_PRODUCT: {
        double product = first * second;
        so_far.exponent += next.exponent;
        if ((fabs(product) < 0x1p-1022 && first != 0 && second != 0) || fabs(product) == INFINITY)
            return mc_rescaled_product(first, second, so_far.exponent);
        so_far.word = mc_word_of_float64(product);
        break;
    }
    case MC_FLOAT_LEAST: so_far.word = mc_word_of_float64(mc_minimum(first, second)); break;
    case MC_FLOAT_MOST: so_far.word = mc_word_of_float64(mc_maximum(first, second)); break;
    case MC_INTEGER_PRODUCT: so_far.word *= next.word; break;
    case MC_INTEGER_EXTREME: so_far.word = MC_MAX(so_far.word ^ a->flips, next.word ^ a->flips) ^ a->flips;
    }
    return so_far;
}

MC_INLINE double mc_running_number(mc_running value) {
    enum { BEYOND = 2200 }; /* takes any float64 out of range */
    double number = mc_float64_of_word(value.word);
    if (value.exponent == 0) return number;
    if (value.exponent < -BEYOND && fabs(number) < INFINITY) return number * 0;
    return ldexp(number, (int)MC_MIN(MC_MAX(value.exponent, -BEYOND), BEYOND));
}

MC_INLINE mc_running mc_read_running(const mc_accumulation *a, int64_t at) {
    if (a->type == MC_STORED_RUNNING) return ((const mc_running *)a->from)[at];
    mc_running value = {mc_wide_element(a->type, a->from, at), 0};
    return value;
}

MC_INLINE void mc_write_running(const mc_accumulation *a, int64_t at, mc_running value) {
    switch (a->out_type) {
    case MC_STORED_RUNNING: ((mc_running *)a->out)[at] = value; break;
    case MC_STORED_FLOAT64: ((double *)a->out)[at] = mc_running_number(value); break;
    case MC_STORED_FLOAT32: ((float *)a->out)[at] = (float)mc_running_number(value); break;
    case MC_STORED_FLOAT16: ((uint16_t *)a->out)[at] = mc_double_to_half(mc_running_number(value)); break;
    case MC_STORED_INT64:
    case MC_STORED_UINT64: ((uint64_t *)a->out)[at] = value.word; break;
    case MC_STORED_INT32:
    case MC_STORED_UINT32: ((uint32_t *)a->out)[at] = (uint32_t)value.word; break;
    case MC_STORED_INT16:
    case MC_STORED_UINT16: ((uint16_t *)a->out)[at] = (uint16_t)value.word; break;
    default: ((uint8_t *)a->out)[at] = (uint8_t)value.word;
    }
}

MC_INLINE mc_running mc_walk_run(const mc_accumulation *a, int64_t index, bool writes) {
    int64_t slab = index / a->inner, start = slab % a->runs * MC_RUN;
    int64_t at = (slab / a->runs * a->length + start) * a->inner + index % a->inner;
    mc_running so_far = mc_read_running(a, at);
    if (writes && start > 0) so_far = mc_run_on(a, a->totals[index - a->inner], so_far);
    for (int left = (int)MC_MIN(a->length - start, MC_RUN);;) {
        if (writes) mc_write_running(a, at, so_far);
        if (--left == 0) return so_far;
        at += a->inner;
        so_far = mc_run_on(a, so_far, mc_read_running(a, at));
    }
}

MC_PASS(mc_total_run, mc_accumulation, 2 * MC_RUN) { a->totals[index] = mc_walk_run(a, index, false); }

MC_PASS(mc_write_run, mc_accumulation, 2 * MC_RUN) { mc_walk_run(a, index, true); }
