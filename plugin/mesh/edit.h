/* The frame of every operation that makes one mesh from another: it owns the memory, so a step may just fail.
 */
#pragma once
#include "core/scratch.h"
#include "mesh/host_mesh.h"

typedef struct {
    mc_host_mesh source, made;
    float *vertices, *normals; /* of `made`, to write to; normals may be NULL */
    void *faces;
    bool wants_map;
    int64_t *
        vertex_map; /* if wanted; a vertex comes from the same row unless mc_edit_map_vertex says otherwise */
    mc_array map_holder;
    mc_scratch scratch;
} mc_edit;

/* Calls mc_edit_allocate once, and fills the arrays. */
typedef mc_status (*mc_editor)(mc_edit *edit, void *context);

/* Refuses a source whose vertices are not finite. */
mc_status mc_edit_mesh(const mc_mesh *mesh, const mc_mesh_result *result, mc_editor editor, void *context);
mc_status mc_edit_allocate(mc_edit *edit, int64_t vertex_count, int64_t face_count);
/* Allocates a mesh of the source's size, with its faces, perhaps turned over. */
mc_status mc_edit_keep_faces(mc_edit *edit, bool reversed);

/* `vertex` counts from 0. */
static inline void mc_edit_set_corner(mc_edit *edit, int64_t face, int corner, int64_t vertex) {
    int64_t number = vertex + edit->made.index_base;
    if (edit->made.wide_faces)
        ((int64_t *)edit->faces)[3 * face + corner] = number;
    else
        ((int32_t *)edit->faces)[3 * face + corner] = (int32_t)number;
}

static inline void mc_edit_map_vertex(mc_edit *edit, int64_t to, int64_t from) {
    if (edit->vertex_map) edit->vertex_map[to] = from;
}

/* With its normal. */
static inline void mc_edit_copy_vertex(mc_edit *edit, int64_t to, int64_t from) {
    mc_edit_map_vertex(edit, to, from);
    memcpy(edit->vertices + 3 * to, edit->source.vertices + 3 * from, 3 * sizeof(float));
    if (edit->normals) memcpy(edit->normals + 3 * to, edit->source.normals + 3 * from, 3 * sizeof(float));
}
