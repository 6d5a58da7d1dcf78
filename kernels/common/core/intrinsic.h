/* An intrinsic is a function that reads arrays of its own at each element of an expression, or in each thread
 * of a Lua kernel. It is written once for every device:
 *
 *     typedef struct { const float *table; int64_t size; } mc_numbers;
 *     MC_INTRINSIC(mc_look_up, mc_numbers) { out[0].real = context->table[(int64_t)in[0] % context->size]; }
 *
 * The context starts with the addresses of those arrays. `variant` is a constant in generated source, for
 * choices such as an array's type. */
#pragma once
#include "kernels/common/core/base.h"

typedef union {
    double real;
    int64_t integer;
} mc_result;

enum {
    MC_INTRINSIC_ARRAYS = 4,
    MC_INTRINSIC_WORDS = 32,
    MC_INTRINSIC_OPERANDS = 3,
    MC_INTRINSIC_RESULTS = 8
};

#ifdef __CUDACC_RTC__
#define MC_INTRINSIC_ENTRY(name)
#else
/* The operands of a block of elements: those of element n are data[operand][n * step[operand]]. */
typedef struct {
    const double *data[MC_INTRINSIC_OPERANDS];
    int step[MC_INTRINSIC_OPERANDS];
} mc_operand_lists;

/* What an expression needs of one. */
typedef struct {
    const char *name, *file;
    int words; /* of the context */
    void (*on_cpu)(const void *context, int variant, int result, const mc_operand_lists *operands,
                   mc_result *results, int count);
} mc_intrinsic;

#define MC_INTRINSIC_ENTRY(name)                                                                            \
    _Static_assert(sizeof(name##_context) % 8 == 0 && sizeof(name##_context) / 8 <= MC_INTRINSIC_WORDS,     \
                   "a context is a few whole words");                                                       \
    __attribute__((unused)) static void name##_on_cpu(const void *context, int variant, int result,         \
                                                      const mc_operand_lists *operands, mc_result *results, \
                                                      int count) {                                          \
        name##_context own;                                                                                 \
        memcpy(&own, context, sizeof own);                                                                  \
        for (int64_t n = 0; n < count; n++) {                                                               \
            double in[MC_INTRINSIC_OPERANDS];                                                               \
            mc_result out[MC_INTRINSIC_RESULTS];                                                            \
            MC_UNROLL                                                                                       \
            for (int operand = 0; operand < MC_INTRINSIC_OPERANDS; operand++)                               \
                in[operand] = operands->data[operand][n * operands->step[operand]];                         \
            name(&own, variant, in, out);                                                                   \
            results[n] = out[result];                                                                       \
        }                                                                                                   \
    }                                                                                                       \
    __attribute__((unused)) static const mc_intrinsic name##_intrinsic = {                                  \
        #name, __FILE__, sizeof(name##_context) / 8, name##_on_cpu};
#endif

#define MC_INTRINSIC(name, type)                                                                       \
    typedef type name##_context;                                                                       \
    MC_INLINE void name(const name##_context *context, int variant, const double *in, mc_result *out); \
    MC_INTRINSIC_ENTRY(name)                                                                           \
    MC_INLINE void name(const name##_context *context, int variant, const double *in, mc_result *out)
