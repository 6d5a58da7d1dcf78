/* What every call asks of a mesh. */
#pragma once
#include "array/array.h"

/* Which of its arrays a call reads. */
enum { MC_MESH_VERTICES = 1, MC_MESH_FACES = 2, MC_MESH_NORMALS = 4, MC_MESH_COLORS = 8 };

/* That `a` is (n, 3) numbers. */
mc_status mc_check_triples(const char *what, const mc_array *a);
/* Checks shapes, devices and fields, without reading an element. */
mc_status mc_mesh_check_shapes(const mc_mesh *mesh);
mc_status mc_frame_check(mc_frame frame);
mc_status mc_check_face_type(const mc_mesh *mesh);

/* These three read packed triples on `device`, and wait for it. */
mc_status mc_check_corners(mc_device device, const mc_mesh *mesh, const void *faces);
mc_status mc_check_integral_corners(mc_device device, const double *faces, int64_t count);
mc_status mc_check_finite_vertices(mc_device device, const float *vertices, int64_t count,
                                   int64_t index_base);

static inline int64_t mc_row_count(const mc_array *a) { return mc_array_shape(a)->extent[0]; }
static inline int mc_color_channels(const mc_array *colors) { return (int)mc_array_shape(colors)->extent[1]; }
static inline mc_device mc_device_of_mesh(const mc_mesh *mesh) { return mesh->vertices->view->device; }

/* A frame implies mm. NULL for none. */
static inline const char *mc_unit_of_mesh(const mc_mesh *mesh) {
    return mesh->unit && *mesh->unit ? mesh->unit : mesh->frame != MC_FRAME_NONE ? "mm" : NULL;
}

static inline bool mc_needs_wide_faces(int64_t vertex_count, int64_t index_base) {
    return vertex_count - 1 > INT32_MAX - index_base;
}
