/* Four doubles at a time. Where narrower numbers take part, compilers would take eight, and spend most of
 * their time on changing widths. */
#pragma once
#include "kernels/common/surface/four.h"

#ifdef __AVX2__
#include <immintrin.h>
#endif

typedef double four_doubles __attribute__((vector_size(4 * sizeof(double)), aligned(sizeof(double))));

#ifdef __AVX2__
MC_INLINE four_doubles widen_floats(mc_four of) { return _mm256_cvtps_pd(of); }
MC_INLINE four_doubles widen_ints(int a, int b, int c, int d) {
    return _mm256_cvtepi32_pd(_mm_setr_epi32(a, b, c, d));
}
#else
MC_INLINE four_doubles widen_floats(mc_four of) { return (four_doubles){of[0], of[1], of[2], of[3]}; }
MC_INLINE four_doubles widen_ints(int a, int b, int c, int d) { return (four_doubles){a, b, c, d}; }
#endif

/* Of samples of type T. Narrow integers are promoted to int. */
#define WIDEN_FOUR(T, a, b, c, d)                       \
    _Generic(+(T)0, float                               \
             : widen_floats((mc_four){a, b, c, d}), int \
             : widen_ints(a, b, c, d), default          \
             : (four_doubles){a, b, c, d})
