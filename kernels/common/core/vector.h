/* Points and directions in float64. */
#pragma once
#include "kernels/common/core/base.h"

/* Defines `name`, with its dot, minus and cross. A `real` may be a CPU's vector of several. */
#define MC_DEFINE_VECTOR(name, real)                                                         \
    typedef struct {                                                                         \
        real x, y, z;                                                                        \
    } name;                                                                                  \
    MC_INLINE real name##_dot(name u, name v) { return u.x * v.x + u.y * v.y + u.z * v.z; }  \
    MC_INLINE name name##_minus(name u, name v) {                                            \
        name less = {u.x - v.x, u.y - v.y, u.z - v.z};                                       \
        return less;                                                                         \
    }                                                                                        \
    MC_INLINE name name##_cross(name u, name v) {                                            \
        name across = {u.y * v.z - u.z * v.y, u.z * v.x - u.x * v.z, u.x * v.y - u.y * v.x}; \
        return across;                                                                       \
    }

MC_DEFINE_VECTOR(mc_vector, double)

MC_INLINE mc_vector mc_vector_of(double x, double y, double z) {
    mc_vector made = {x, y, z};
    return made;
}

MC_INLINE mc_vector mc_vector_at(const float *triples, int64_t row) {
    return mc_vector_of(triples[3 * row], triples[3 * row + 1], triples[3 * row + 2]);
}

MC_INLINE void mc_vector_store(float *triples, int64_t row, mc_vector a) {
    triples[3 * row] = (float)a.x;
    triples[3 * row + 1] = (float)a.y;
    triples[3 * row + 2] = (float)a.z;
}

/* a + scale b */
MC_INLINE mc_vector mc_vector_add(mc_vector a, double scale, mc_vector b) {
    return mc_vector_of(a.x + scale * b.x, a.y + scale * b.y, a.z + scale * b.z);
}

MC_INLINE mc_vector mc_vector_scale(mc_vector a, double scale) {
    return mc_vector_of(scale * a.x, scale * a.y, scale * a.z);
}

/* Zero for a vector that has no direction. */
MC_INLINE mc_vector mc_vector_unit(mc_vector a) {
    double length = sqrt(mc_vector_dot(a, a));
    return length > 0 && length < INFINITY ? mc_vector_scale(a, 1 / length) : mc_vector_of(0, 0, 0);
}

/* Points out of the triangle, and is as long as twice its area. */
MC_INLINE mc_vector mc_vector_across(mc_vector a, mc_vector b, mc_vector c) {
    return mc_vector_cross(mc_vector_minus(b, a), mc_vector_minus(c, a));
}
