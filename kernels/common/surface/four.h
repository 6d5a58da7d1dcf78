/* Four floats with +, - and * lane by lane, or by a float, and with []. The CPU holds them in one register.
 */
#pragma once
#include "kernels/common/core/vector.h"

#ifdef __CUDACC_RTC__
struct alignas(16) mc_four {
    float lanes[4];
    __device__ __forceinline__ float &operator[](int lane) { return lanes[lane]; }
    __device__ __forceinline__ float operator[](int lane) const { return lanes[lane]; }
};
#define MC_LANEWISE(sign)                                                          \
    MC_INLINE mc_four operator sign(mc_four a, mc_four b) {                        \
        return {{a[0] sign b[0], a[1] sign b[1], a[2] sign b[2], a[3] sign b[3]}}; \
    }
MC_LANEWISE(+)
MC_LANEWISE(-)
MC_LANEWISE(*)
MC_INLINE mc_four operator*(mc_four a, float b) { return a * mc_four{{b, b, b, b}}; }
typedef mc_four mc_packed_four;
#else
typedef float mc_four __attribute__((vector_size(4 * sizeof(float))));
typedef mc_four mc_packed_four __attribute__((aligned(sizeof(float))));
#endif

/* These two leave the fourth lane out. */
MC_INLINE float mc_sum_of_three(mc_four a) { return a[0] + a[1] + a[2]; }
MC_INLINE mc_vector mc_first_three(mc_four a) { return mc_vector_of(a[0], a[1], a[2]); }

MC_INLINE mc_four mc_four_of(mc_vector a, float fourth) {
    mc_four made = {(float)a.x, (float)a.y, (float)a.z, fourth};
    return made;
}
