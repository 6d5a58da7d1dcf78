/* Four floats that are loaded, added and multiplied together, and indexed from 0. */
#pragma once
#include "kernels/common/core/vector.h"

#ifdef __CUDACC_RTC__
struct alignas(16) mc_float4 {
    float lanes[4];
    __device__ __forceinline__ float &operator[](int n) { return lanes[n]; }
    __device__ __forceinline__ float operator[](int n) const { return lanes[n]; }
};
#define MC_FLOAT4_OPERATOR(op)                                           \
    MC_INLINE mc_float4 operator op(mc_float4 a, mc_float4 b) {          \
        return {a[0] op b[0], a[1] op b[1], a[2] op b[2], a[3] op b[3]}; \
    }                                                                    \
    MC_INLINE mc_float4 operator op(mc_float4 a, float b) { return a op mc_float4{b, b, b, b}; }
MC_FLOAT4_OPERATOR(+)
MC_FLOAT4_OPERATOR(-)
MC_FLOAT4_OPERATOR(*)
typedef mc_float4 mc_packed_float4;
#else
typedef float mc_float4 __attribute__((vector_size(16)));
typedef mc_float4 mc_packed_float4 __attribute__((aligned(sizeof(float))));
#endif

MC_INLINE mc_float4 mc_float4_of(float x, float y, float z, float w) {
    mc_float4 made = {x, y, z, w};
    return made;
}

MC_INLINE mc_float4 mc_float4_at(const float *triples, int64_t row) {
    return mc_float4_of(triples[3 * row], triples[3 * row + 1], triples[3 * row + 2], 0);
}

MC_INLINE mc_float4 mc_float4_from(mc_vector a, float w) {
    return mc_float4_of((float)a.x, (float)a.y, (float)a.z, w);
}

/* Each gives `b` where either is NaN. */
#if defined(__SSE2__) && !defined(__CUDACC_RTC__)
MC_INLINE mc_float4 mc_float4_min(mc_float4 a, mc_float4 b) { return __builtin_ia32_minps(a, b); }
MC_INLINE mc_float4 mc_float4_max(mc_float4 a, mc_float4 b) { return __builtin_ia32_maxps(a, b); }
#else
MC_INLINE mc_float4 mc_float4_min(mc_float4 a, mc_float4 b) {
    return mc_float4_of(MC_MIN(a[0], b[0]), MC_MIN(a[1], b[1]), MC_MIN(a[2], b[2]), MC_MIN(a[3], b[3]));
}
MC_INLINE mc_float4 mc_float4_max(mc_float4 a, mc_float4 b) {
    return mc_float4_of(MC_MAX(a[0], b[0]), MC_MAX(a[1], b[1]), MC_MAX(a[2], b[2]), MC_MAX(a[3], b[3]));
}
#endif

MC_INLINE mc_float4 mc_float4_abs(mc_float4 a) { return mc_float4_max(a, a * -1.0F); }

/* The rest are of the first three lanes. */
MC_INLINE float mc_float4_greatest(mc_float4 a) { return MC_MAX(MC_MAX(a[0], a[1]), a[2]); }

MC_INLINE float mc_float4_sum(mc_float4 a) { return a[0] + a[1] + a[2]; }

MC_INLINE float mc_float4_dot(mc_float4 a, mc_float4 b) { return mc_float4_sum(a * b); }

MC_INLINE mc_vector mc_float4_vector(mc_float4 a) { return mc_vector_of(a[0], a[1], a[2]); }

MC_INLINE mc_float4 mc_float4_turned(mc_float4 a) { return mc_float4_of(a[1], a[2], a[0], a[3]); }

MC_INLINE mc_float4 mc_float4_cross(mc_float4 a, mc_float4 b) {
    return mc_float4_turned(a * mc_float4_turned(b) - mc_float4_turned(a) * b);
}
