/* Points and directions in float64. */
#pragma once
#include "kernels/common/core/base.h"

typedef struct {
    double x, y, z;
} mc_vector;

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

MC_INLINE double mc_vector_dot(mc_vector a, mc_vector b) { return a.x * b.x + a.y * b.y + a.z * b.z; }

/* a + scale b */
MC_INLINE mc_vector mc_vector_add(mc_vector a, double scale, mc_vector b) {
    return mc_vector_of(a.x + scale * b.x, a.y + scale * b.y, a.z + scale * b.z);
}

MC_INLINE mc_vector mc_vector_scale(mc_vector a, double scale) {
    return mc_vector_of(scale * a.x, scale * a.y, scale * a.z);
}

MC_INLINE mc_vector mc_vector_cross(mc_vector u, mc_vector v) {
    return mc_vector_of(u.y * v.z - u.z * v.y, u.z * v.x - u.x * v.z, u.x * v.y - u.y * v.x);
}

/* Zero for a vector that has no direction. */
MC_INLINE mc_vector mc_vector_unit(mc_vector a) {
    double length = sqrt(mc_vector_dot(a, a));
    return length > 0 && length < INFINITY ? mc_vector_scale(a, 1 / length) : mc_vector_of(0, 0, 0);
}

/* Points out of the triangle, and is as long as twice its area. */
MC_INLINE mc_vector mc_vector_across(mc_vector a, mc_vector b, mc_vector c) {
    return mc_vector_cross(mc_vector_add(b, -1, a), mc_vector_add(c, -1, a));
}
