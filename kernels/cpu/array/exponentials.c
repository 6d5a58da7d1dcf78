/* Loops for float32 exp and tanh, within 1.2 and 2.6 ulp, in about half the time of libmvec's. Each step is
 * taken for several vectors in turn: one vector's chain of operations is longer than a core looks ahead. */
#ifndef __clang__
#pragma GCC optimize("no-tree-ter") /* which would put each vector's steps back in a row */
#endif
#include "kernels/cpu/array/exponentials.h"

#include "kernels/cpu/core/vector_arithmetic.h"

enum { FLOATS = VECTOR_BYTES / sizeof(float), TOGETHER = MC_MIN(4, MC_LANES / FLOATS) };

#define IN_TURN(v) EACH(v, TOGETHER)

/* A sum with this ends in the bits of the nearest whole number. */
#define ROUNDER 0x1.8p23F
enum { EXPONENT_BIAS = 127, FRACTION_BITS = 23 };

/* e^x is `fraction` times 2 to the whole number that `sums` ends in. The coefficients, here and below, are
 * fitted for the least relative error. */
MC_INLINE void split_exp(const vector *x, float rounder, vector *fraction, vector *sums) {
    static const float terms[] = {0.00836871006F, 0.041668389F, 0.166665211F, 0.49999994F, 1, 1};
    const float ln2_head = 0x1.62e4p-1F, ln2_tail = (float)(M_LN2 - ln2_head);
    vector rest[TOGETHER];
    IN_TURN(v) sums[v] = multiply_add(x[v], all((float)M_LOG2E), all(rounder));
    IN_TURN(v) rest[v] = multiply_add(sums[v] - rounder, all(-ln2_head), x[v]);
    IN_TURN(v) rest[v] = multiply_add(sums[v] - rounder, all(-ln2_tail), rest[v]);
    IN_TURN(v) fraction[v] = all(0.00138146128F);
    EACH(n, 6) IN_TURN(v) fraction[v] = multiply_add(fraction[v], rest[v], all(terms[n]));
}

/* The power of two comes in halves, so that the last product overflows or underflows as the result should. */
MC_INLINE void exp_of_any(vector *x) {
    vector sums[TOGETHER];
    IN_TURN(v) x[v] = -at_most(-at_most(x[v], 128), 128);
    split_exp(x, ROUNDER + 2 * EXPONENT_BIAS, x, sums);
    IN_TURN(v) {
        vector_bits half = (vector_bits)sums[v] >> 1 << FRACTION_BITS;
        x[v] = x[v] * (vector)half * (vector)(((vector_bits)sums[v] << FRACTION_BITS) - half);
    }
}

/* The same bits in fewer steps, where every result is a normal number. */
MC_INLINE void exp_of_moderate(vector *x) {
    vector sums[TOGETHER];
    split_exp(x, ROUNDER, x, sums);
    IN_TURN(v) x[v] = (vector)((vector_bits)x[v] + ((vector_bits)sums[v] << FRACTION_BITS));
}

MC_INLINE void exp_in_place(vector *x) {
    vector_bits has_sign_if_large = {0};
    IN_TURN(v) has_sign_if_large |= mc_float_bits(86) - (vector_bits)magnitude(x[v]);
    if (has_any_sign((vector)has_sign_if_large))
        exp_of_any(x);
    else
        exp_of_moderate(x);
}

/* |x| is n ln 2 / 2 + rest. With p = 2^-n the first term's tanh is (1 - p) / (1 + p), that of the rest is a
 * short series, and the addition theorem joins them. */
MC_INLINE void tanh_in_place(vector *x) {
    const float rounder = ROUNDER + EXPONENT_BIAS;
    vector rest[TOGETHER], sums[TOGETHER];
    IN_TURN(v) rest[v] = at_most(magnitude(x[v]), 10);
    IN_TURN(v) sums[v] = multiply_add(rest[v], all((float)(-2 / M_LN2)), all(rounder));
    IN_TURN(v) rest[v] = multiply_add(sums[v] - rounder, all((float)(M_LN2 / 2)), rest[v]);
    IN_TURN(v) {
        vector square = rest[v] * rest[v],
               series = multiply_add(square, all(0.131106734F), all(-0.33331272F));
        rest[v] = multiply_add(series, square * rest[v], rest[v]);
    }
    IN_TURN(v) {
        vector power = (vector)((vector_bits)sums[v] << FRACTION_BITS), above = 1 - power, below = 1 + power;
        vector size = multiply_add(below, rest[v], above) / multiply_add(above, rest[v], below);
        x[v] = (vector)((vector_bits)size | ((vector_bits)x[v] & (vector_bits)all(-0.0F)));
    }
}

#define VECTOR_LOOP(name)                                                                 \
    void MC_FOR_ISA(mc_##name##_float32)(void *result, const mc_lanes *args, int count) { \
        const float *in = args[0].data;                                                   \
        int advance = args[0].advance;                                                    \
        for (float *out = result; count > 0; count -= MC_LANES, in += advance)            \
            for (int64_t lane = 0; lane < MC_LANES; lane += (int64_t)TOGETHER * FLOATS) { \
                vector x[TOGETHER];                                                       \
                IN_TURN(v) memcpy(&x[v], in + lane + v * FLOATS, sizeof x[v]);            \
                name##_in_place(x);                                                       \
                IN_TURN(v) memcpy(out + v * FLOATS, &x[v], sizeof x[v]);                  \
                out += (int64_t)TOGETHER * FLOATS;                                        \
            }                                                                             \
    }
VECTOR_LOOP(exp)
VECTOR_LOOP(tanh)
