/* A float32 tanh without branches or tables, within 3 ulp. Vectorised in place, it takes half the time of
 * libmvec's. Its speed is set by its longest chain of operations, not by their number. */
#pragma once
#include "kernels/common/core/base.h"

MC_INLINE float mc_multiply_add(float a, float b, float c) {
#ifdef __FMA__
    return fmaf(a, b, c);
#else
    return a * b + c;
#endif
}

/* e^x - 1 for |x| <= ln 2 / 2. The coefficients are fitted for the least relative error. */
MC_INLINE float mc_small_expm1(float x) {
    float square = x * x, low = mc_multiply_add(x, 0.166665435F, 0.49999997F);
    float high = mc_multiply_add(square, 0.00138825097F, mc_multiply_add(x, 0.00836658012F, 0.0416672006F));
    return mc_multiply_add(mc_multiply_add(high, square, low), square, x);
}

/* (e^2x - 1) / (e^2x + 1), with e^2x as a power of two times 1 + excess. */
MC_INLINE float mc_tanhf(float x) {
    const float rounder =
        0x1.8p23F + 127; /* a sum with it ends in the nearest whole number, as an exponent */
    float size = fabsf(x), sum = mc_multiply_add(size, (float)(2 / M_LN2), rounder);
    float power = mc_float_from_bits(mc_float_bits(sum) << 23);
    float excess = mc_small_expm1(mc_multiply_add(sum - rounder, (float)-M_LN2, 2 * size));
    float ratio = mc_multiply_add(excess, power, power - 1) / mc_multiply_add(excess, power, power + 1);
    return copysignf(size > 10 ? 1 : ratio, x);
}
