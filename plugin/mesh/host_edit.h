/* Like edit.h, for an operation that works on the host wherever the mesh is. */
#pragma once
#include "core/scratch.h"
#include "mesh/host_mesh.h"

typedef struct {
    mc_host_mesh source, made;
    float *vertices, *normals; /* of `made`, to write to; normals may be NULL */
    void *faces;
    bool wants_map;
    int64_t *vertex_map; /* if wanted; a vertex comes from the same row unless mc_host_edit_map_vertex says
                            otherwise */
    mc_array map_holder;
    mc_scratch scratch;
} mc_host_edit;

/* Calls mc_host_edit_allocate once, and fills the arrays. */
typedef mc_status (*mc_host_editor)(mc_host_edit *edit, void *context);

/* Refuses a source whose vertices are not finite. */
mc_status mc_edit_on_host(const mc_mesh *mesh, const mc_mesh_result *result, mc_host_editor editor,
                          void *context);
mc_status mc_host_edit_allocate(mc_host_edit *edit, int64_t vertex_count, int64_t face_count);
/* Allocates a mesh of the source's size, with its faces. */
mc_status mc_host_edit_keep_faces(mc_host_edit *edit);

/* `vertex` counts from 0. */
static inline void mc_host_edit_set_corner(mc_host_edit *edit, int64_t face, int corner, int64_t vertex) {
    int64_t number = vertex + edit->made.index_base;
    if (edit->made.wide_faces)
        ((int64_t *)edit->faces)[3 * face + corner] = number;
    else
        ((int32_t *)edit->faces)[3 * face + corner] = (int32_t)number;
}

static inline void mc_host_edit_map_vertex(mc_host_edit *edit, int64_t to, int64_t from) {
    if (edit->vertex_map) edit->vertex_map[to] = from;
}

/* With its normal. */
static inline void mc_host_edit_copy_vertex(mc_host_edit *edit, int64_t to, int64_t from) {
    mc_host_edit_map_vertex(edit, to, from);
    memcpy(edit->vertices + 3 * to, edit->source.vertices + 3 * from, 3 * sizeof(float));
    if (edit->normals) memcpy(edit->normals + 3 * to, edit->source.normals + 3 * from, 3 * sizeof(float));
}
