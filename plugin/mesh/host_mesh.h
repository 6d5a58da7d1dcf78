/* A mesh as plain, checked host memory: what writers and pictures work on. */
#pragma once
#include "kernels/common/core/vector.h"
#include "mesh/checks.h"

typedef struct {
    int64_t vertex_count, face_count, index_base;
    const float *vertices, *normals; /* normals may be NULL */
    const void *faces;
    bool wide_faces;       /* int64, not int32 */
    const uint8_t *colors; /* may be NULL */
    int color_channels;
    mc_array vertex_holder, face_holder, normal_holder, color_holder;
} mc_host_mesh;

/* On success every corner of every face is a vertex, and the caller ends with mc_host_mesh_close. */
mc_status mc_host_mesh_open(const mc_mesh *mesh, int wanted, mc_host_mesh *host);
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

MC_INLINE mc_vector mc_corner_position(const mc_host_mesh *mesh, int64_t face, int corner) {
    return mc_vector_at(mesh->vertices, mc_corner(mesh, face, corner));
}

MC_INLINE mc_vector mc_face_cross(const mc_host_mesh *mesh, int64_t face) {
    return mc_vector_across(mc_corner_position(mesh, face, 0), mc_corner_position(mesh, face, 1),
                            mc_corner_position(mesh, face, 2));
}
