/* A mesh as plain, checked host memory: what measures and writers work on. */
#pragma once
#include "array/array.h"

typedef struct {
    int64_t vertex_count, face_count, index_base;
    const float *vertices, *normals; /* normals may be NULL */
    const void *faces;
    bool wide_faces; /* int64, not int32 */
    mc_array vertex_holder, face_holder, normal_holder;
} mc_host_mesh;

/* Which arrays to fetch. */
enum { MC_MESH_VERTICES = 1, MC_MESH_FACES = 2, MC_MESH_NORMALS = 4, MC_MESH_ALL = 7 };

/* Checks shapes, devices and fields, without reading an element. */
mc_status mc_mesh_check_shapes(const mc_mesh *mesh);
mc_status mc_frame_check(mc_frame frame);
static inline int64_t mc_row_count(const mc_array *a) { return mc_array_shape(a)->extent[0]; }

/* On success every corner of every face is a vertex, and the caller ends with mc_host_mesh_close. */
mc_status mc_host_mesh_open(const mc_mesh *mesh, int parts, mc_host_mesh *host);
void mc_host_mesh_close(mc_host_mesh *host);
/* Refuses a vertex that is NaN or infinite. */
mc_status mc_host_mesh_check_finite(const mc_host_mesh *host);
mc_status mc_host_mesh_is_closed(const mc_host_mesh *mesh, bool *closed);
mc_status mc_host_mesh_bounds(const mc_host_mesh *mesh, mc_bounds *bounds);

/* The number stored at a flat position in the faces. */
static inline int64_t mc_stored_corner(const mc_host_mesh *mesh, int64_t position) {
    return mesh->wide_faces ? ((const int64_t *)mesh->faces)[position]
                            : ((const int32_t *)mesh->faces)[position];
}

/* The vertex, from 0, at one of a face's three corners. */
static inline int64_t mc_corner(const mc_host_mesh *mesh, int64_t face, int corner) {
    return mc_stored_corner(mesh, 3 * face + corner) - mesh->index_base;
}

typedef struct {
    double x, y, z;
} mc_vector;

MC_INLINE mc_vector mc_vector_at(const float *triples, int64_t row) {
    return (mc_vector){triples[3 * row], triples[3 * row + 1], triples[3 * row + 2]};
}

MC_INLINE void mc_vector_store(float *triples, int64_t row, mc_vector a) {
    triples[3 * row] = (float)a.x;
    triples[3 * row + 1] = (float)a.y;
    triples[3 * row + 2] = (float)a.z;
}

MC_INLINE mc_vector mc_corner_position(const mc_host_mesh *mesh, int64_t face, int corner) {
    return mc_vector_at(mesh->vertices, mc_corner(mesh, face, corner));
}

static inline double mc_vector_dot(mc_vector a, mc_vector b) { return a.x * b.x + a.y * b.y + a.z * b.z; }

/* a + scale b */
MC_INLINE mc_vector mc_vector_add(mc_vector a, double scale, mc_vector b) {
    return (mc_vector){a.x + scale * b.x, a.y + scale * b.y, a.z + scale * b.z};
}

MC_INLINE mc_vector mc_vector_scale(mc_vector a, double scale) {
    return (mc_vector){scale * a.x, scale * a.y, scale * a.z};
}

MC_INLINE mc_vector mc_vector_cross(mc_vector u, mc_vector v) {
    return (mc_vector){u.y * v.z - u.z * v.y, u.z * v.x - u.x * v.z, u.x * v.y - u.y * v.x};
}

/* Zero for a vector that has no direction. */
MC_INLINE mc_vector mc_vector_unit(mc_vector a) {
    double length = sqrt(mc_vector_dot(a, a));
    return length > 0 && length < INFINITY ? mc_vector_scale(a, 1 / length) : (mc_vector){0, 0, 0};
}

/* Points out of the triangle, and is as long as twice its area. */
MC_INLINE mc_vector mc_face_cross(const mc_host_mesh *mesh, int64_t face) {
    mc_vector a = mc_corner_position(mesh, face, 0);
    mc_vector b = mc_corner_position(mesh, face, 1);
    mc_vector c = mc_corner_position(mesh, face, 2);
    return mc_vector_cross(mc_vector_add(b, -1, a), mc_vector_add(c, -1, a));
}
