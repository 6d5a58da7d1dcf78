/* An intrinsic is a function that reads arrays of its own at each element of an expression, or in each thread
 * of a Lua kernel. It is written once for every device, with the numbers of its operands and results:
 *
 *     typedef struct { const float *table; int64_t size; } mc_numbers;
 *     MC_INTRINSIC(mc_first_times, mc_numbers, 1, 1) { out[0].real = context->table[0] * in[0]; }
 *
 * The context starts with the addresses of those arrays. `variant` is a constant in generated source, for
 * choices such as an array's type. An operand may be any number, NaN included.
 *
 * A formula that calls it is pruned if it has bounds, in the same header, and its `bound` is set to
 * name_bounds_on_cpu. They hold every result that it computes for operands in the intervals `in`. Each of
 * `out` starts as mc_anything():
 *
 *     MC_INTRINSIC_BOUNDS(mc_first_times) { if (context->table[0] == 1) out[0] = in[0]; }
 *
 * An iterator serves the `for` loops of kernels. Its cursor is a struct on the thread's stack:
 *
 *     MC_ITERATOR_START(mc_upwards, mc_numbers, int64_t) { *cursor = 0; }
 *     MC_ITERATOR_NEXT(mc_upwards) { out[0].integer = ++*cursor; return *cursor <= context->size; } */
#pragma once
#include "kernels/common/core/interval.h"

typedef union {
    double real;
    int64_t integer;
} mc_result;

enum {
    MC_INTRINSIC_ARRAYS = 8,
    MC_INTRINSIC_WORDS = 40,
    MC_INTRINSIC_OPERANDS = 10,
    MC_INTRINSIC_RESULTS = 8
};

#ifdef __CUDACC_RTC__
#define MC_INTRINSIC_ENTRY(name, operand_count, result_count)
#define MC_BOUNDS_ENTRY(name)
#else
/* A block of elements. The operands of element n are operands[operand][n * steps[operand]], where a step is 0
 * or 1. Its results go to results[result][n], unless that list is NULL. */
typedef struct {
    const double *operands[MC_INTRINSIC_OPERANDS];
    int steps[MC_INTRINSIC_OPERANDS];
    mc_result *results[MC_INTRINSIC_RESULTS];
    int count;
} mc_intrinsic_block;

typedef void (*mc_intrinsic_loop)(const void *context, int variant, const mc_intrinsic_block *block);

/* What an expression needs of one. A copy may have another `on_cpu`, which gives the same bits. */
typedef struct {
    const char *name, *file;
    int words; /* of the context */
    int operands, results;
    mc_intrinsic_loop on_cpu;
    bool prefers_bricks; /* it is faster where a block's elements are neighbours along every axis */
    void (*bound)(const void *context, int variant, const mc_interval *in, mc_interval *out); /* or NULL */
} mc_intrinsic;

#define MC_BOUNDS_ENTRY(name)                                                                           \
    __attribute__((unused)) static void name##_bounds_on_cpu(const void *context, int variant,          \
                                                             const mc_interval *in, mc_interval *out) { \
        name##_context own;                                                                             \
        memcpy(&own, context, sizeof own);                                                              \
        name##_bounds(&own, variant, in, out);                                                          \
    }

/* The loop has its own copies of the context and the block, which no store can change. */
#define MC_INTRINSIC_ENTRY(name, operand_count, result_count)                                           \
    _Static_assert(sizeof(name##_context) % 8 == 0 && sizeof(name##_context) / 8 <= MC_INTRINSIC_WORDS, \
                   "a context is a few whole words");                                                   \
    _Static_assert((operand_count) <= MC_INTRINSIC_OPERANDS && (result_count) <= MC_INTRINSIC_RESULTS,  \
                   "too many operands or results");                                                     \
    __attribute__((unused)) static void name##_on_cpu(const void *context, int variant,                 \
                                                      const mc_intrinsic_block *given) {                \
        const mc_intrinsic_block block = *given;                                                        \
        name##_context own;                                                                             \
        memcpy(&own, context, sizeof own);                                                              \
        for (int64_t n = 0; n < block.count; n++) {                                                     \
            double in[operand_count];                                                                   \
            mc_result out[result_count];                                                                \
            MC_UNROLL                                                                                   \
            for (int operand = 0; operand < (operand_count); operand++)                                 \
                in[operand] = block.operands[operand][n * block.steps[operand]];                        \
            name(&own, variant, in, out);                                                               \
            MC_UNROLL                                                                                   \
            for (int result = 0; result < (result_count); result++)                                     \
                if (block.results[result]) block.results[result][n] = out[result];                      \
        }                                                                                               \
    }                                                                                                   \
    __attribute__((unused)) static const mc_intrinsic name##_intrinsic = {                              \
        #name, __FILE__, sizeof(name##_context) / 8, operand_count, result_count, name##_on_cpu};
#endif

#ifdef __CUDACC_RTC__
#define MC_OPTIONAL
#else
#define MC_OPTIONAL __attribute__((unused))
#endif

#define MC_INTRINSIC(name, Context, operand_count, result_count)                                       \
    typedef Context name##_context;                                                                    \
    MC_INLINE void name(const name##_context *context, int variant, const double *in, mc_result *out); \
    MC_INTRINSIC_ENTRY(name, operand_count, result_count)                                              \
    MC_INLINE void name(const name##_context *context, MC_OPTIONAL int variant, const double *in,      \
                        mc_result *out)

#define MC_INTRINSIC_BOUNDS(name)                                                                    \
    MC_INLINE void name##_bounds(const name##_context *context, int variant, const mc_interval *in,  \
                                 mc_interval *out);                                                  \
    MC_BOUNDS_ENTRY(name)                                                                            \
    MC_INLINE void name##_bounds(MC_OPTIONAL const name##_context *context, MC_OPTIONAL int variant, \
                                 MC_OPTIONAL const mc_interval *in, mc_interval *out)

#define MC_ITERATOR_START(name, Context, Cursor)                                                    \
    typedef Context name##_context;                                                                 \
    typedef Cursor name##_cursor;                                                                   \
    MC_INLINE void name##_start(MC_OPTIONAL const name##_context *context, MC_OPTIONAL int variant, \
                                MC_OPTIONAL const double *in, name##_cursor *cursor)

/* Gives whether it has found another item. After the last one it always gives false. */
#define MC_ITERATOR_NEXT(name)                                                                     \
    MC_INLINE bool name##_next(MC_OPTIONAL const name##_context *context, MC_OPTIONAL int variant, \
                               name##_cursor *cursor, mc_result *out)
