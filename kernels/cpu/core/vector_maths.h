/* Tells the compiler which functions glibc's libmvec has vector versions of. glibc's own header does so only
 * under -ffast-math. */
#pragma once
#include <math.h>

#if defined(MC_HAVE_LIBMVEC) && !defined(__clang__)
#define MC_VECTOR __attribute__((simd("notinbranch"), const))
#define MC_UNARY(name)              \
    MC_VECTOR float name##f(float); \
    MC_VECTOR double name(double);
#define MC_BINARY(name)                    \
    MC_VECTOR float name##f(float, float); \
    MC_VECTOR double name(double, double);
// clang-format off
MC_UNARY(sin) MC_UNARY(cos) MC_UNARY(tan) MC_UNARY(asin) MC_UNARY(acos) MC_UNARY(atan) MC_BINARY(atan2)
MC_UNARY(sinh) MC_UNARY(cosh) MC_UNARY(tanh) MC_UNARY(exp) MC_BINARY(pow) MC_UNARY(cbrt)
MC_UNARY(log) MC_UNARY(log2) MC_UNARY(log10) MC_UNARY(log1p) MC_UNARY(erf) MC_UNARY(erfc)
// clang-format on
#endif
