/* Four doubles at a time. Where narrower numbers take part, compilers would take eight, and spend most of
 * their time on changing widths. */
#pragma once
#include "kernels/common/core/double4.h"
#include "kernels/common/core/float4.h"

#ifdef __AVX2__
#include <immintrin.h>
#endif

#ifdef __AVX2__
MC_INLINE mc_double4 widen_floats(mc_float4 of) { return _mm256_cvtps_pd(of); }
MC_INLINE mc_double4 widen_ints(int a, int b, int c, int d) {
    return _mm256_cvtepi32_pd(_mm_setr_epi32(a, b, c, d));
}
#else
MC_INLINE mc_double4 widen_floats(mc_float4 of) { return (mc_double4){of[0], of[1], of[2], of[3]}; }
MC_INLINE mc_double4 widen_ints(int a, int b, int c, int d) { return (mc_double4){a, b, c, d}; }
#endif

/* Of samples of type T. Narrow integers are promoted to int. */
#define WIDEN_FOUR(T, a, b, c, d)                         \
    _Generic(+(T)0, float                                 \
             : widen_floats((mc_float4){a, b, c, d}), int \
             : widen_ints(a, b, c, d), default            \
             : (mc_double4){a, b, c, d})
