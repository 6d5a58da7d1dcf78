/* Counter-based random bits, and uniform and normal numbers from them. Only + - * / and square roots are
 * used, so every device gives the same bits. Changing any of it changes what users' seeds mean. */
#pragma once
#include "kernels/common/core/base.h"

typedef struct {
    uint32_t word[4];
} mc_random_bits;

/* Philox4x32-10 (Salmon, Moraes, Dror and Shaw, 2011) of the counter (block, attempt, stream). */
MC_INLINE mc_random_bits mc_philox(uint64_t seed, uint64_t block, uint32_t attempt, uint32_t stream) {
    uint32_t a = (uint32_t)block, b = (uint32_t)(block >> 32), c = attempt, d = stream;
    MC_UNROLL
    for (uint32_t pass = 0; pass < 10; pass++) {
        uint64_t first = (uint64_t)a * 0xD2511F53U, second = (uint64_t)c * 0xCD9E8D57U;
        a = (uint32_t)(second >> 32) ^ b ^ ((uint32_t)seed + pass * 0x9E3779B9U);
        c = (uint32_t)(first >> 32) ^ d ^ ((uint32_t)(seed >> 32) + pass * 0xBB67AE85U);
        b = (uint32_t)second;
        d = (uint32_t)first;
    }
    mc_random_bits bits = {{a, b, c, d}};
    return bits;
}

/* From 0 up to 1, which is left out. They go through int32_t, which every vector unit converts. */
MC_INLINE float mc_unit_float(uint32_t word) { return (float)(int32_t)(word >> 8) * 0x1p-24F; }
MC_INLINE double mc_unit_double(uint32_t low, uint32_t high) {
    return (double)(int32_t)(high >> 5) * 0x1p-27 + (double)(int32_t)(low >> 6) * 0x1p-53;
}

/* Box and Muller's two normal numbers, from `u` in (0, 1], `v` in [0, 1) and the low two bits of `quadrant`.
 * The logarithm, sine and cosine are series, long enough for T on the ranges that they are reduced to. */
#define MC_NORMAL_PAIR(T, Bits, FRACTION_BITS, LOG_TERMS, ANGLE_TERMS, root)                        \
    MC_INLINE T mc_series_log_##T(T u) {                                                            \
        T least = (T)0.70710678118654752, fraction, sum = 0;                                        \
        Bits bits, least_bits;                                                                      \
        memcpy(&bits, &u, sizeof bits);                                                             \
        memcpy(&least_bits, &least, sizeof bits);                                                   \
        Bits doublings = (least_bits + ((Bits)1 << (FRACTION_BITS)) - 1 - bits) >> (FRACTION_BITS); \
        bits += doublings << (FRACTION_BITS);                                                       \
        memcpy(&fraction, &bits, sizeof bits);                                                      \
        T s = (fraction - 1) / (fraction + 1);                                                      \
        MC_UNROLL                                                                                   \
        for (int k = (LOG_TERMS)-1; k >= 0; k--)                                                    \
            sum = sum * (s * s) + (T)(2.0 / (2 * k + 1));                                           \
        return s * sum - (T)(int32_t)doublings * (T)0.69314718055994531;                            \
    }                                                                                               \
                                                                                                    \
    MC_INLINE void mc_normal_pair_##T(T u, T v, uint32_t quadrant, T pair[2]) {                     \
        T angle = (v - (T)0.5) * (T)1.5707963267948966, sine = 1, cosine = 1;                       \
        MC_UNROLL                                                                                   \
        for (int k = 2 * (ANGLE_TERMS); k > 0; k -= 2) {                                            \
            sine = 1 - angle * angle * (T)(1.0 / (k * (k + 1))) * sine;                             \
            cosine = 1 - angle * angle * (T)(1.0 / (k * (k - 1))) * cosine;                         \
        }                                                                                           \
        sine *= angle;                                                                              \
        T radius = root(-2 * mc_series_log_##T(u)) * (T)(1 - (int32_t)(quadrant & 2));              \
        pair[0] = radius * (quadrant & 1 ? sine : cosine);                                          \
        pair[1] = radius * (quadrant & 1 ? cosine : sine);                                          \
    }

MC_NORMAL_PAIR(float, uint32_t, 23, 5, 4, sqrtf)
MC_NORMAL_PAIR(double, uint64_t, 52, 10, 8, sqrt)

MC_INLINE void mc_normal_floats(uint32_t first, uint32_t second, float pair[2]) {
    mc_normal_pair_float((float)(int32_t)(first >> 1 | 1) * 0x1p-31F, mc_unit_float(second), second, pair);
}

MC_INLINE void mc_normal_doubles(mc_random_bits bits, double pair[2]) {
    mc_normal_pair_double(1 - mc_unit_double(bits.word[0], bits.word[1]),
                          mc_unit_double(bits.word[2], bits.word[3]), bits.word[2], pair);
}
