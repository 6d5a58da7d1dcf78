/* The element types, and the casts between them. */
#pragma once
#include "kernels/common/core/base.h"

/* X(id, name, C type, kind, ...). Extra arguments pass through to X. */
#define MC_SIGNED_TYPES(X, ...)                   \
    X(INT8, int8, int8_t, SIGNED, __VA_ARGS__)    \
    X(INT16, int16, int16_t, SIGNED, __VA_ARGS__) \
    X(INT32, int32, int32_t, SIGNED, __VA_ARGS__) \
    X(INT64, int64, int64_t, SIGNED, __VA_ARGS__)
#define MC_UNSIGNED_TYPES(X, ...)                      \
    X(UINT8, uint8, uint8_t, UNSIGNED, __VA_ARGS__)    \
    X(UINT16, uint16, uint16_t, UNSIGNED, __VA_ARGS__) \
    X(UINT32, uint32, uint32_t, UNSIGNED, __VA_ARGS__) \
    X(UINT64, uint64, uint64_t, UNSIGNED, __VA_ARGS__)
#define MC_INTEGER_TYPES(X, ...) MC_SIGNED_TYPES(X, __VA_ARGS__) MC_UNSIGNED_TYPES(X, __VA_ARGS__)
#define MC_FLOAT_TYPES(X, ...)                     \
    X(FLOAT32, float32, float, FLOAT, __VA_ARGS__) \
    X(FLOAT64, float64, double, FLOAT, __VA_ARGS__)
/* The types that arithmetic is done in: bool borrows uint8's, and float16 float32's. */
#define MC_NUMBER_TYPES(X, ...) MC_INTEGER_TYPES(X, __VA_ARGS__) MC_FLOAT_TYPES(X, __VA_ARGS__)
#define MC_TYPES(X, ...)                             \
    X(BOOL, boolean, uint8_t, BOOL, __VA_ARGS__)     \
    X(FLOAT16, float16, uint16_t, HALF, __VA_ARGS__) \
    MC_NUMBER_TYPES(X, __VA_ARGS__)

/* The types by number, for kernels, which cannot see mc_dtype. */
#define MC_AS_STORED(ID, ...) MC_STORED_##ID,
enum { MC_TYPES(MC_AS_STORED, ) MC_STORED_TYPES };

#define MC_IS_SIGNED(T) ((T)-1 < (T)1)
#define MC_INTEGER_MAX(T) ((T)(~0ULL >> (64 - 8 * sizeof(T) + MC_IS_SIGNED(T))))
#define MC_INTEGER_MIN(T) ((T)~MC_INTEGER_MAX(T))

#ifdef __CUDACC_RTC__
MC_INLINE float mc_half_to_float(uint16_t half) {
    float value;
    asm("cvt.f32.f16 %0, %1;" : "=f"(value) : "h"(half));
    return value;
}

MC_INLINE uint16_t mc_float_to_half(float value) {
    uint16_t half;
    asm("cvt.rn.f16.f32 %0, %1;" : "=h"(half) : "f"(value));
    return half;
}
#else
/* Both are free of branches, so that loops over them vectorise. */
MC_INLINE float mc_half_to_float(uint16_t half) {
    uint32_t magnitude = half & 0x7fffU;
    uint32_t normal = (magnitude << 13) + (magnitude >= 0x7c00 ? 224U << 23 : 112U << 23);
    uint32_t subnormal = mc_float_bits((float)(int32_t)magnitude * 0x1p-24F);
    return mc_float_from_bits((magnitude < 0x400 ? subnormal : normal) | (half & 0x8000U) << 16);
}

MC_INLINE uint16_t mc_float_to_half(float value) {
    uint32_t bits = mc_float_bits(value), magnitude = bits & 0x7fffffff;
    /* Floats next to 0.5 are as far apart as subnormal halves, so the addition does the rounding. */
    uint32_t subnormal = mc_float_bits(mc_float_from_bits(magnitude) + 0.5F) - mc_float_bits(0.5F);
    uint32_t normal = (magnitude - (112U << 23) + 0xfff + (magnitude >> 13 & 1)) >> 13;
    uint32_t beyond = magnitude > 0x7f800000 ? 0x7e00 : 0x7c00;
    uint32_t half = magnitude < 113U << 23 ? subnormal : magnitude < 143U << 23 ? normal : beyond;
    return (uint16_t)(half | (bits >> 16 & 0x8000));
}
#endif

/* Goes through a float rounded to odd, because rounding to nearest twice can land on the wrong side. */
MC_INLINE uint16_t mc_double_to_half(double value) {
    float nearest = (float)value;
    uint32_t toward_zero = mc_float_bits(nearest) - (fabs((double)nearest) > fabs(value));
    return mc_float_to_half(mc_float_from_bits(toward_zero | ((double)nearest != value)));
}

/* A stored value as a plain C number. */
#define MC_NUMBER_OF_BOOL(value) ((uint8_t)((value) != 0))
#define MC_NUMBER_OF_HALF(value) mc_half_to_float(value)
#define MC_NUMBER_OF_SIGNED(value) (value)
#define MC_NUMBER_OF_UNSIGNED(value) (value)
#define MC_NUMBER_OF_FLOAT(value) (value)

/* Conversions from a plain C number, by the kind of the target and whether the number is an integer. */
#define MC_TO_BOOL(T, number, from) ((T)((number) != 0))
#define MC_TO_FLOAT(T, number, from) ((T)(number))
#define MC_TO_HALF(T, number, from) \
    (sizeof(number) == 8 ? mc_double_to_half((double)(number)) : mc_float_to_half((float)(number)))
#define MC_TO_SIGNED(T, number, from) MC_INTEGER_FROM_##from(T, number)
#define MC_TO_UNSIGNED(T, number, from) MC_INTEGER_FROM_##from(T, number)
#define MC_INTEGER_FROM_BOOL(T, number) ((T)(number))
#define MC_INTEGER_FROM_SIGNED(T, number) ((T)(number))
#define MC_INTEGER_FROM_UNSIGNED(T, number) ((T)(number))
#ifdef __CUDACC_RTC__
#define MC_LIKE(model, value) ((decltype(+(model)))(value))
#else
#define MC_LIKE(model, value) ((__typeof__(model))(value))
#endif
#define MC_INTEGER_FROM_HALF MC_INTEGER_FROM_FLOAT
#define MC_INTEGER_FROM_FLOAT(T, number)                                    \
    ((T)((number) >= MC_LIKE(number, MC_INTEGER_MAX(T)) ? MC_INTEGER_MAX(T) \
         : (number) > MC_INTEGER_MIN(T)                 ? (T)(number)       \
         : (number) <= MC_INTEGER_MIN(T)                ? MC_INTEGER_MIN(T) \
                                                        : (T)0))

/* Casts `value`, stored as kind `from`, to C type T of kind `to`. */
#define MC_CAST(T, to, from, value) MC_TO_##to(T, MC_NUMBER_OF_##from(value), from)
