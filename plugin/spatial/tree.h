/* Trees from the inside. One never changes once it is made, so any number of handles and threads may share
 * it. */
#pragma once
#include "array/array.h"
#include "kernels/common/spatial/tree_input.h"

/* The arrays that an mc_solid adds to its tree, and the number of edges. */
typedef struct {
    mc_array cells, edges, clusters;
    int64_t count;
} mc_tree_boundary;

typedef struct mc_tree {
    _Atomic int references;
    int kind;
    mc_device device;
    int64_t count;        /* of items */
    int64_t vertex_count; /* that its triangles were made from */
    int levels;           /* of nodes, with node 0 as the first */
    uint32_t level_starts[MC_TREE_LEVELS + 2];
    mc_array nodes, items;              /* rows of int32 words */
    mc_array faces;                     /* (count, 3) int32, numbered from 0; no rows but for triangles */
    mc_tree_view view;                  /* on the device */
    mc_tree_boundary *_Atomic boundary; /* NULL until spatial/boundary.h finds it */
} mc_tree;

/* `input` points to the device's memory, which need not outlive the call. Its faces must name vertices; its
 * numbers are checked. Sets `tree` only on success. */
mc_status mc_tree_build(mc_device device, const mc_tree_input *input, mc_tree **tree);
/* The same branches around as many other items. With no faces, the triangles have the old ones. */
mc_status mc_tree_refit(const mc_tree *old, const mc_tree_input *input, mc_tree **tree);
/* Refuses more items than a tree can hold. */
mc_status mc_tree_check_count(int kind, int64_t count);

/* A tree with the plain fields of `model`, and no arrays yet. NULL, with the message set, if there is no
 * memory. */
mc_tree *mc_tree_like(const mc_tree *model);
mc_tree *mc_tree_retain(mc_tree *tree);
/* Accepts NULL. */
void mc_tree_release(mc_tree *tree);
void mc_tree_boundary_free(mc_tree_boundary *boundary);
/* One of a tree's arrays, as a read-only array of the caller's own. */
mc_status mc_tree_share(const mc_array *own, mc_array *out);

/* Refuses arrays on another device. */
mc_status mc_tree_check_device(const mc_tree *tree, mc_device device);
/* Refuses NULL and an empty handle. */
mc_status mc_bvh_check(const mc_bvh *bvh);
/* Gives `tree` to `out` if `status` is MC_OK, else releases it. Gives `status`. */
mc_status mc_bvh_deliver(mc_status status, mc_tree *tree, mc_bvh *out);

/* Whether to take stored queries in the order of their places. Few, or a tree that fits in the cache, gain
 * nothing. */
static inline bool mc_tree_repays_sorting(const mc_tree *tree, int64_t queries) {
    return queries >= 1 << 13 && queries <= UINT32_MAX && tree->count >= 1 << 8;
}
