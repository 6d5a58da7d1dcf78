/* Scalar functions that the C library lacks, for the table in ops.h. */
#pragma once
#include "kernels/common/core/types.h"

#define MC_PI 3.14159265358979323846

/* The float or the double version of a function, whichever T is. */
#ifdef __CUDACC_RTC__
#define MC_F(name, ...) (sizeof(T) == 4 ? (T)name##f(__VA_ARGS__) : (T)name(__VA_ARGS__))
#else
#define MC_F(name, ...) _Generic((T)0, float : name##f, double : name)(__VA_ARGS__)
#endif

/* An integer as one that wraps on overflow and is not promoted to int. */
#define MC_WRAPPING(value) (sizeof(T) == 8 ? (uint64_t)(value) : (uint32_t)(value))
#define MC_IS_NEGATIVE(value) (MC_IS_SIGNED(T) && (value) < 1 && (value) != 0)
/* Division by 0 or -1 can trap, so those two divisors are handled apart. */
#define MC_QUOTIENT(a, b) \
    ((b) == 0 ? 0 : MC_IS_SIGNED(T) && (b) == (T)-1 ? (T)(0 - MC_WRAPPING(a)) : (T)((a) / (b)))
#define MC_REMAINDER(a, b) ((b) == 0 || (MC_IS_SIGNED(T) && (b) == (T)-1) ? 0 : (T)((a) % (b)))
#define MC_ROUNDS_UP(a, b) (MC_REMAINDER(a, b) != 0 && MC_IS_NEGATIVE(a) != MC_IS_NEGATIVE(b))
#define MC_SHIFT_FITS(count) ((uint64_t)(count) < 8 * sizeof(T))

/* Defines each function for one float type, with that type's suffix. Library calls stand outside any
 * condition, so that loops over them vectorise. */
#define MC_REAL_FUNCTIONS(T, Bits, f)                                                                \
    /* The two picks differ only for zeros and NaN, where the union of their bits is -0 or a NaN. */ \
    MC_INLINE T mc_minimum##f(T a, T b) {                                                            \
        T picks[2] = {a < b ? a : b, b < a ? b : a}, least;                                          \
        Bits first, second;                                                                          \
        memcpy(&first, &picks[0], sizeof first);                                                     \
        memcpy(&second, &picks[1], sizeof second);                                                   \
        first |= second;                                                                             \
        memcpy(&least, &first, sizeof least);                                                        \
        return least;                                                                                \
    }                                                                                                \
    MC_INLINE T mc_maximum##f(T a, T b) { return -mc_minimum##f(-a, -b); }                           \
    MC_INLINE T mc_confine##f(T x, T low, T high) { return x < low ? low : x > high ? high : x; }    \
    MC_INLINE T mc_mod##f(T a, T b) {                                                                \
        T rest = fmod##f(a, b);                                                                      \
        return rest == 0 ? copysign##f((T)0, b) : (rest < 0) != (b < 0) ? rest + b : rest;           \
    }                                                                                                \
    MC_INLINE T mc_truncdiv##f(T a, T b) {                                                           \
        T rest = fmod##f(a, b);                                                                      \
        return b == 0 ? a / b : copysign##f(rint##f((a - rest) / b), a / b);                         \
    }                                                                                                \
    MC_INLINE T mc_floordiv##f(T a, T b) {                                                           \
        T rest = fmod##f(a, b), quotient = mc_truncdiv##f(a, b);                                     \
        return rest != 0 && (rest < 0) != (b < 0) ? quotient - 1 : quotient;                         \
    }                                                                                                \
    MC_INLINE T mc_smoothstep##f(T from, T to, T x) {                                                \
        T t = mc_confine##f((x - from) / (to - from), 0, 1);                                         \
        T jump = x < from ? 0 : x >= from ? 1 : x;                                                   \
        return from == to ? jump : t * t * (3 - 2 * t);                                              \
    }                                                                                                \
    MC_INLINE T mc_sigmoid##f(T x) {                                                                 \
        T small = exp##f(-fabs##f(x));                                                               \
        return (x >= 0 ? 1 : small) / (1 + small);                                                   \
    }                                                                                                \
    MC_INLINE T mc_softplus##f(T x) { return log1p##f(exp##f(-fabs##f(x))) + (x > 0 ? x : 0); }

MC_REAL_FUNCTIONS(float, uint32_t, f)
MC_REAL_FUNCTIONS(double, uint64_t, )

#ifndef __CUDACC_RTC__ /* CUDA has these */
/* Newton's method on erf, for |y| <= 1/2. */
static inline double mc_erfinv_near_zero(double y) {
    double half_root_pi = sqrt(MC_PI) / 2, square = MC_PI * y * y;
    double x = half_root_pi * y * (1 + square * (1.0 / 12 + square * 7 / 480));
    for (int round = 0; round < 3; round++)
        x -= (erf(x) - y) * half_root_pi * exp(x * x);
    return copysign(x, y);
}

/* Newton's method on log erfc, for 0 < y <= 1/2, from Winitzki's approximation (2008). */
static inline double mc_erfcinv_in_tail(double y) {
    double shape = 0.147, logarithm = log(y * (2 - y)), middle = 2 / (MC_PI * shape) + logarithm / 2;
    double half_root_pi = sqrt(MC_PI) / 2, x = sqrt(sqrt(middle * middle - logarithm / shape) - middle);
    for (int round = 0; round < 4; round++) {
        bool underflows = y < 1e-290;
        long double tail = underflows ? erfcl(x) : erfc(x),
                    growth = underflows ? expl((long double)x * x) : exp(x * x);
        x += log1p((double)((tail - y) / y)) * (double)(tail * growth) * half_root_pi;
    }
    return x;
}

static inline double erfcinv(double y) {
    if (!(y >= 0 && y <= 2)) return NAN;
    if (y >= 0.5 && y <= 1.5) return mc_erfinv_near_zero(1 - y);
    double tail = y < 1 ? y : 2 - y;
    return copysign(tail == 0 ? INFINITY : mc_erfcinv_in_tail(tail), 1 - y);
}

static inline double erfinv(double y) {
    if (fabs(y) <= 0.5) return mc_erfinv_near_zero(y);
    return fabs(y) <= 1 ? copysign(erfcinv(1 - fabs(y)), y) : NAN;
}

static inline float erfcinvf(float y) { return (float)erfcinv(y); }
static inline float erfinvf(float y) { return (float)erfinv(y); }
#endif
