/* Random points on a mesh. Areas become integers, whose running sums are the same in any order. */
#pragma once
#include "kernels/common/array/philox.h"
#include "kernels/common/core/pass.h"
#include "kernels/common/mesh/triangles.h"

enum { MC_SHARE_BITS = 52 };

typedef struct {
    mc_triangles mesh;
    double scale;   /* from twice an area to a share; the shares add up to just under 2^MC_SHARE_BITS */
    uint64_t *ends; /* each face's share; then their running sums */
    int64_t *guide; /* the face at each multiple of 2^shift, which keeps searches short */
    int shift;
    uint64_t seed;
    float *points, *weights; /* weights and triangles may be NULL */
    int64_t *triangles;
} mc_surface_sampling;

MC_PASS(mc_share_out_area, mc_surface_sampling, 4) {
    a->ends[index] = (uint64_t)(int64_t)(mc_twice_triangle_area(&a->mesh, index) * a->scale);
}

/* The first face that ends after `place`, or else the last. */
MC_INLINE int64_t mc_face_at(const uint64_t *ends, uint64_t place, int64_t first, int64_t last) {
    for (int64_t left = last - first + 1; left > 1; left -= left / 2)
        first += ends[first + left / 2 - 1] <= place ? left / 2 : 0;
    return first;
}

MC_PASS(mc_write_guide, mc_surface_sampling, 32) {
    a->guide[index] = mc_face_at(a->ends, (uint64_t)index << a->shift, 0, a->mesh.face_count - 1);
}

MC_PASS(mc_draw_surface_point, mc_surface_sampling, 64) {
    enum { STREAM = 0x6d657368 }; /* so that a seed gives nothing like the random arrays of that seed */
    mc_random_bits bits = mc_philox(a->seed, index, 0, STREAM);
    uint64_t total = a->ends[a->mesh.face_count - 1];
    uint64_t place = (uint64_t)(mc_unit_double(bits.word[0], bits.word[1]) * (double)total);
    int64_t face = mc_face_at(a->ends, place, a->guide[place >> a->shift], a->guide[(place >> a->shift) + 1]);

    /* A point of the parallelogram's other half is folded back. */
    float u = mc_unit_float(bits.word[2]), v = mc_unit_float(bits.word[3]);
    if (u > 1 - v) u = 1 - u, v = 1 - v;
    mc_vector first = mc_triangle_position(&a->mesh, face, 0);
    mc_vector point =
        mc_vector_add(first, u, mc_vector_add(mc_triangle_position(&a->mesh, face, 1), -1, first));
    mc_vector_store(
        a->points, index,
        mc_vector_add(point, v, mc_vector_add(mc_triangle_position(&a->mesh, face, 2), -1, first)));
    if (a->triangles) a->triangles[index] = face;
    if (a->weights) mc_vector_store(a->weights, index, mc_vector_of(1 - u - v, u, v));
}
