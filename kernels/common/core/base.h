/* What lets one source compile as C11 and, with no toolkit header, under NVRTC. */
#pragma once

#ifdef __CUDACC_RTC__
typedef signed char int8_t;
typedef short int16_t;
typedef int int32_t;
typedef long long int64_t;
typedef unsigned char uint8_t;
typedef unsigned short uint16_t;
typedef unsigned uint32_t;
typedef unsigned long long uint64_t;
#define MC_INLINE static __device__ __forceinline__
#define MC_SELDOM static __device__ __noinline__
#define MC_UNROLL _Pragma("unroll")
#define INFINITY __int_as_float(0x7f800000)
#define NAN __int_as_float(0x7fc00000)
#define mc_popcount __popcll
#else
#include <math.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>
#ifdef MC_SHORT_BUILD /* a sanitizer's checks would be compiled again in every inlined copy */
#define MC_INLINE static inline __attribute__((unused))
#define MC_UNROLL
#else
#define MC_INLINE static inline __attribute__((always_inline))
#define MC_UNROLL _Pragma("GCC unroll 16")
#endif
/* For what is too long to inline. */
#define MC_SELDOM static __attribute__((noinline, unused))
/* No pass of the loop depends on another. */
#ifdef __clang__
#define MC_INDEPENDENT _Pragma("clang loop vectorize(assume_safety)")
#else
#define MC_INDEPENDENT _Pragma("GCC ivdep")
#endif
#define mc_popcount __builtin_popcountll
#endif

enum { MC_WARP = 32, MC_CACHE_LINE = 64 };

#define MC_MIN(a, b) ((a) < (b) ? (a) : (b))
#define MC_MAX(a, b) ((a) > (b) ? (a) : (b))

MC_INLINE int64_t mc_ceil_div(int64_t count, int64_t unit) { return (count + unit - 1) / unit; }

/* The lowest `count` bits, for any count. */
MC_INLINE uint64_t mc_low_bits(int64_t count) {
    return count >= 64 ? ~0ULL : count <= 0 ? 0 : (1ULL << count) - 1;
}

MC_INLINE uint32_t mc_float_bits(float value) {
    uint32_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

MC_INLINE float mc_float_from_bits(uint32_t bits) {
    float value;
    memcpy(&value, &bits, sizeof value);
    return value;
}
