/* The memory of a mesh that passes are making. */
#pragma once
#include "kernels/common/core/indices.h"

typedef struct {
    float *vertices, *normals; /* all but the vertices and faces may be NULL */
    uint8_t *colors;
    int64_t *vertex_map;
    void *faces;
    int64_t index_base;
    int color_channels;
    bool narrow_faces;
} mc_made_mesh;

/* `vertex` counts from 0. */
MC_INLINE void mc_set_corner(const mc_made_mesh *made, int64_t face, int corner, int64_t vertex) {
    mc_store_index(made->faces, made->narrow_faces, 3 * face + corner, vertex + made->index_base);
}
