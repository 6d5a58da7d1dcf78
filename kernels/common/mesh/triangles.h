/* A checked mesh, as passes read it. plugin/mesh/device_mesh.h makes one. */
#pragma once
#include "kernels/common/core/vector.h"

typedef struct {
    const float *vertices;
    const uint32_t *faces; /* they number the vertices from `base` */
    int64_t vertex_count, face_count;
    uint32_t base;
} mc_triangles;

/* The vertex, from 0, at one of a face's three corners. */
MC_INLINE uint32_t mc_triangle_vertex(const mc_triangles *mesh, int64_t face, int corner) {
    return mesh->faces[3 * face + corner] - mesh->base;
}

MC_INLINE mc_vector mc_triangle_position(const mc_triangles *mesh, int64_t face, int corner) {
    return mc_vector_at(mesh->vertices, mc_triangle_vertex(mesh, face, corner));
}

/* Points out of the triangle, and is as long as twice its area. */
MC_INLINE mc_vector mc_triangle_cross(const mc_triangles *mesh, int64_t face) {
    return mc_vector_across(mc_triangle_position(mesh, face, 0), mc_triangle_position(mesh, face, 1),
                            mc_triangle_position(mesh, face, 2));
}

MC_INLINE double mc_twice_triangle_area(const mc_triangles *mesh, int64_t face) {
    mc_vector cross = mc_triangle_cross(mesh, face);
    return sqrt(mc_vector_dot(cross, cross));
}
