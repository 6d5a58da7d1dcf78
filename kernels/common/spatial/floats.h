/* As many float32 as a CPU's vector holds, up to eight; on a GPU, one. Operators work on either.
 *
 * These are for bounds, whose bits never reach a result. So each device rounds them as it likes, within a few
 * units of the last place. `lesser` and `greater` ignore a NaN in their first operand. */
#pragma once
#include "kernels/common/core/base.h"

#ifdef __CUDACC_RTC__
enum { MC_FLOATS = 1 };
typedef float mc_floats;
typedef bool mc_flags;
#define mc_floats_all(value) (value)
#define mc_floats_choose(condition, a, b) ((condition) ? (a) : (b))
#define mc_floats_lesser fminf
#define mc_floats_greater fmaxf
#define mc_floats_magnitude fabsf
#define mc_floats_fma fmaf
#define mc_floats_within_one __saturatef
#define mc_floats_reciprocal(value) __fdividef(1, value)
#define mc_floats_reciprocal_root rsqrtf
MC_INLINE float mc_floats_root(float positive) { return positive * rsqrtf(positive); }
#else
#ifdef __AVX2__
enum { MC_FLOATS = 8 };
#else
enum { MC_FLOATS = 4 };
#endif
typedef float mc_floats __attribute__((vector_size(MC_FLOATS * sizeof(float))));
typedef int32_t mc_flags __attribute__((vector_size(MC_FLOATS * sizeof(float))));

MC_INLINE mc_floats mc_floats_all(float value) { return value - (mc_floats){0}; }
MC_INLINE mc_floats mc_floats_magnitude(mc_floats value) { return (mc_floats)((mc_flags)value & INT32_MAX); }

MC_INLINE mc_floats mc_floats_choose(mc_flags condition, mc_floats a, mc_floats b) {
#ifdef __AVX2__
    return __builtin_ia32_blendvps256(b, a, (mc_floats)condition);
#else
    return (mc_floats)((condition & (mc_flags)a) | (~condition & (mc_flags)b));
#endif
}

#if defined(__AVX2__)
#include <immintrin.h>
#define mc_floats_lesser _mm256_min_ps
#define mc_floats_greater _mm256_max_ps
#define mc_floats_root _mm256_sqrt_ps
#define mc_flag_bits(flags) _mm256_movemask_ps((mc_floats)(flags))
#elif defined(__SSE2__)
#include <xmmintrin.h>
#define mc_floats_lesser _mm_min_ps
#define mc_floats_greater _mm_max_ps
#define mc_floats_root _mm_sqrt_ps
#define mc_flag_bits(flags) _mm_movemask_ps((mc_floats)(flags))
#else
MC_INLINE mc_floats mc_floats_lesser(mc_floats a, mc_floats b) { return mc_floats_choose(a < b, a, b); }
MC_INLINE mc_floats mc_floats_greater(mc_floats a, mc_floats b) { return mc_floats_choose(a > b, a, b); }
MC_INLINE int mc_flag_bits(mc_flags set) { return (set[0] & 1) | (set[1] & 2) | (set[2] & 4) | (set[3] & 8); }

MC_INLINE mc_floats mc_floats_root(mc_floats a) {
    return (mc_floats){sqrtf(a[0]), sqrtf(a[1]), sqrtf(a[2]), sqrtf(a[3])};
}
#endif

#if defined(__AVX2__) && defined(__FMA__)
#define mc_floats_fma _mm256_fmadd_ps
#else
#define mc_floats_fma(a, b, c) ((a) * (b) + (c))
#endif

#define mc_floats_reciprocal(value) (1 / (value))
#define mc_floats_reciprocal_root(value) (1 / mc_floats_root(value))

MC_INLINE mc_floats mc_floats_within_one(mc_floats value) {
    return mc_floats_lesser(mc_floats_greater(value, mc_floats_all(0)), mc_floats_all(1));
}
#endif

MC_INLINE mc_floats mc_floats_dot(const mc_floats a[3], const mc_floats b[3]) {
    return mc_floats_fma(a[2], b[2], mc_floats_fma(a[1], b[1], a[0] * b[0]));
}
