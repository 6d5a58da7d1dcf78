/* The elements of random arrays. Each block of random bits gives a few neighbouring elements. */
#pragma once
#include "kernels/common/array/philox.h"
#include "kernels/common/core/types.h"

/* X(name, element type, elements in a block) */
#define MC_DRAWS(X)                 \
    X(uniform_float16, uint16_t, 4) \
    X(uniform_float32, float, 4)    \
    X(uniform_float64, double, 2)   \
    X(normal_float16, uint16_t, 4)  \
    X(normal_float32, float, 4)     \
    X(normal_float64, double, 2)    \
    X(integers_8, uint8_t, 2)       \
    X(integers_16, uint16_t, 2)     \
    X(integers_32, uint32_t, 2)     \
    X(integers_64, uint64_t, 2)

#define MC_DRAW_ID(name, T, count) MC_DRAW_##name,
typedef enum { MC_DRAWS(MC_DRAW_ID) MC_DRAW_COUNT } mc_draw;

/* So that one seed gives unrelated numbers under each distribution. */
enum { MC_STREAM_INTEGERS, MC_STREAM_UNIFORM, MC_STREAM_NORMAL };

typedef struct {
    uint64_t seed;
    double offset, scale;   /* of a standard uniform or normal number */
    double lowest, highest; /* of uniform numbers, which rounding could take out of their range */
    uint64_t first, span;   /* integers run from first to first + span */
    uint64_t surplus;       /* 2^64 modulo (span + 1): the draws to reject, so that none is favoured */
} mc_distribution;

/* Each mc_draw_NAME(from, block, retry, out) fills `out`. Without `retry` it has no loop, so it vectorises,
 * but it may give 1 for a block that must be drawn again with `retry`. */
#define MC_DRAW(name, T) \
    MC_INLINE uint32_t mc_draw_##name(const mc_distribution *from, uint64_t block, bool retry, T out[])

#define MC_UNIFORM(T, from, unit) \
    MC_MIN(MC_MAX((T)(from)->offset + (unit) * (T)(from)->scale, (T)(from)->lowest), (T)(from)->highest)

MC_DRAW(uniform_float32, float) {
    (void)retry;
    mc_random_bits bits = mc_philox(from->seed, block, 0, MC_STREAM_UNIFORM);
    MC_UNROLL
    for (int n = 0; n < 4; n++)
        out[n] = MC_UNIFORM(float, from, mc_unit_float(bits.word[n]));
    return 0;
}

MC_DRAW(uniform_float64, double) {
    (void)retry;
    mc_random_bits bits = mc_philox(from->seed, block, 0, MC_STREAM_UNIFORM);
    out[0] = MC_UNIFORM(double, from, mc_unit_double(bits.word[0], bits.word[1]));
    out[1] = MC_UNIFORM(double, from, mc_unit_double(bits.word[2], bits.word[3]));
    return 0;
}

MC_DRAW(normal_float32, float) {
    (void)retry;
    mc_random_bits bits = mc_philox(from->seed, block, 0, MC_STREAM_NORMAL);
    mc_normal_floats(bits.word[0], bits.word[1], out);
    mc_normal_floats(bits.word[2], bits.word[3], out + 2);
    MC_UNROLL
    for (int n = 0; n < 4; n++)
        out[n] = (float)from->offset + out[n] * (float)from->scale;
    return 0;
}

MC_DRAW(normal_float64, double) {
    (void)retry;
    mc_normal_doubles(mc_philox(from->seed, block, 0, MC_STREAM_NORMAL), out);
    out[0] = from->offset + out[0] * from->scale;
    out[1] = from->offset + out[1] * from->scale;
    return 0;
}

#define MC_DRAW_HALVES(name)                                   \
    MC_DRAW(name##_float16, uint16_t) {                        \
        float singles[4];                                      \
        mc_draw_##name##_float32(from, block, retry, singles); \
        MC_UNROLL                                              \
        for (int n = 0; n < 4; n++)                            \
            out[n] = mc_float_to_half(singles[n]);             \
        return 0;                                              \
    }
MC_DRAW_HALVES(uniform)
MC_DRAW_HALVES(normal)

/* Lemire's method: the top half of the 128-bit product of the bits and span + 1. Gives 1 to reject it. */
MC_INLINE uint32_t mc_pick_integer(const mc_distribution *from, uint32_t low, uint32_t high, uint64_t *out) {
    uint32_t span_low = (uint32_t)from->span, span_high = (uint32_t)(from->span >> 32);
    uint64_t bottom = (uint64_t)low * span_low + low;
    uint64_t middle = (uint64_t)high * span_low + high + (bottom >> 32);
    uint64_t cross = (uint64_t)low * span_high + (middle & 0xffffffffU);
    *out = from->first + (uint64_t)high * span_high + (middle >> 32) + (cross >> 32);
    return (cross << 32 | (bottom & 0xffffffffU)) < from->surplus;
}

MC_DRAW(integers_64, uint64_t) {
    mc_random_bits bits = mc_philox(from->seed, block, 0, MC_STREAM_INTEGERS);
    uint32_t first_rejected = mc_pick_integer(from, bits.word[0], bits.word[1], out);
    uint32_t second_rejected = mc_pick_integer(from, bits.word[2], bits.word[3], out + 1);
    for (uint32_t attempt = 1; retry && (first_rejected || second_rejected); attempt++) {
        bits = mc_philox(from->seed, block, attempt, MC_STREAM_INTEGERS);
        if (first_rejected) first_rejected = mc_pick_integer(from, bits.word[0], bits.word[1], out);
        if (second_rejected) second_rejected = mc_pick_integer(from, bits.word[2], bits.word[3], out + 1);
    }
    return first_rejected | second_rejected;
}

#define MC_DRAW_NARROW(bits)                                               \
    MC_DRAW(integers_##bits, uint##bits##_t) {                             \
        uint64_t wide[2];                                                  \
        uint32_t rejected = mc_draw_integers_64(from, block, retry, wide); \
        out[0] = (uint##bits##_t)wide[0];                                  \
        out[1] = (uint##bits##_t)wide[1];                                  \
        return rejected;                                                   \
    }
MC_DRAW_NARROW(8)
MC_DRAW_NARROW(16)
MC_DRAW_NARROW(32)
