/* As many float64 as a CPU's vector holds, up to four; on a GPU, one. Operators work on either. */
#pragma once
#include "kernels/common/core/base.h"

/* These two give `b` unless `a` beats it, so a NaN in `a` is ignored. */
MC_INLINE double mc_lesser(double a, double b) { return MC_MIN(a, b); }
MC_INLINE double mc_greater(double a, double b) { return MC_MAX(a, b); }
MC_INLINE double mc_choose(bool condition, double a, double b) { return condition ? a : b; }

#if defined(__AVX__)
enum { MC_DOUBLES = 4 };
typedef double mc_doubles __attribute__((vector_size(32)));
#define mc_doubles_of(floats) ((mc_doubles){(floats)[0], (floats)[1], (floats)[2], (floats)[3]})
#define mc_doubles_all(value) ((mc_doubles){value, value, value, value})
#define mc_doubles_lesser __builtin_ia32_minpd256
#define mc_doubles_greater __builtin_ia32_maxpd256
#define mc_doubles_choose(condition, a, b) __builtin_ia32_blendvpd256(b, a, (mc_doubles)(condition))
#elif defined(__SSE2__)
enum { MC_DOUBLES = 2 };
typedef double mc_doubles __attribute__((vector_size(16)));
typedef int64_t mc_double_bits __attribute__((vector_size(16)));
#define mc_doubles_of(floats) ((mc_doubles){(floats)[0], (floats)[1]})
#define mc_doubles_all(value) ((mc_doubles){value, value})
#define mc_doubles_lesser __builtin_ia32_minpd
#define mc_doubles_greater __builtin_ia32_maxpd
#define mc_doubles_choose(condition, a, b) mc_doubles_blend((mc_double_bits)(condition), a, b)
MC_INLINE mc_doubles mc_doubles_blend(mc_double_bits mask, mc_doubles a, mc_doubles b) {
    __asm__("" : "+x"(mask)); /* or gcc, which has no blend here, takes the lanes apart */
    return (mc_doubles)((mask & (mc_double_bits)a) | (~mask & (mc_double_bits)b));
}
#else
enum { MC_DOUBLES = 1 };
typedef double mc_doubles;
#define mc_doubles_of(floats) ((double)(floats)[0])
#define mc_doubles_all(value) (value)
#define mc_doubles_lesser mc_lesser
#define mc_doubles_greater mc_greater
#define mc_doubles_choose mc_choose
#endif

/* `value`, or a NaN where it is above `limit`. */
MC_INLINE mc_doubles mc_doubles_unless_above(mc_doubles value, mc_doubles limit) {
#ifdef __SSE2__
    return (mc_doubles)((__typeof__(value > limit))value | (value > limit));
#else
    return value > limit ? NAN : value;
#endif
}
