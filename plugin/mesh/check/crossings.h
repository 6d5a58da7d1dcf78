/* Finds the triangles of a mesh that cross, as kernels/common/mesh/check/crossing.h defines it. */
#pragma once
#include "mesh/device_mesh.h"
#include "spatial/tree.h"

/* What mc_tree_build and mc_tree_refit take. */
static inline mc_tree_input mc_tree_input_of(const mc_triangles *mesh) {
    return (mc_tree_input){MC_TREE_OF_TRIANGLES, mesh->face_count, mesh->vertices,
                           mesh->faces,          mesh->base,       mesh->vertex_count};
}

/* Sets the byte in `crosses` of each face of the tree's mesh to whether it crosses another, and the host's
 * `found` to whether any does. Unless `chosen` is NULL, only pairs count of which one has a byte in it that
 * is not 0; the time then follows their number. Both lists are on the tree's device. */
mc_status mc_flag_crossings(const mc_tree *tree, const uint8_t *chosen, uint8_t *crosses, bool *found);
