/* The tree of nodes that a glTF file shows. */
#pragma once
#include "formats/mesh/gltf/accessor.h"

typedef struct {
    mc_affine world; /* from its own coordinates to the scene's */
    int depth;       /* from 1; 0 for a node that is not shown */
} mc_gltf_node;

typedef struct {
    mc_gltf_node *nodes; /* one for each of the file's */
    int64_t *shown;      /* each before its children */
    int64_t shown_count;
} mc_gltf_tree;

/* Of the default scene or, where there are no scenes, of all nodes. It lasts as long as `gltf`. */
mc_status mc_gltf_read_tree(mc_gltf *gltf, mc_gltf_tree *tree);

/* The copies that EXT_mesh_gpu_instancing makes of a node's mesh; one where it is not used. */
typedef struct {
    const mc_gltf_accessor *translations, *rotations, *scales;
    int64_t count;
} mc_gltf_copies;

mc_status mc_gltf_find_copies(mc_gltf *gltf, const mc_json *node, mc_gltf_copies *copies);
mc_affine mc_gltf_place_copy(const mc_gltf_copies *copies, int64_t index, const mc_affine *world);

/* Gives each joint's motion from the coordinates of the skin's meshes to the scene's. */
mc_status mc_gltf_read_skin(mc_gltf *gltf, const mc_gltf_tree *tree, int64_t skin, mc_affine **joints,
                            int64_t *count);
