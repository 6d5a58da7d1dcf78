/* Trees from the inside. One never changes once it is made, so any number of handles and threads may share
 * it. */
#pragma once
#include "array/array.h"
#include "kernels/common/spatial/tree.h"

typedef struct mc_tree {
    _Atomic int references;
    int kind;
    mc_device device;
    int64_t count;        /* of items */
    int64_t vertex_count; /* that its triangles were made from */
    int levels;           /* of nodes, with node 0 as the first */
    uint32_t level_starts[MC_TREE_LEVELS + 2];
    mc_array nodes, items; /* rows of 32-bit words */
    mc_array faces;        /* of triangles: (count, 3) int32, numbered from 0 */
    mc_tree_view view;     /* on the device */
} mc_tree;

/* Memory on the device, which need not outlive the call. Numbers must be finite and within float32's range,
 * and faces must name vertices. */
typedef struct {
    int kind;
    mc_device device;
    int64_t count, vertex_count;
    const float *vertices;    /* these two for triangles */
    const int32_t *faces;     /* numbered from 0 */
    const double *low, *high; /* for boxes; for points, both are the points */
} mc_tree_source;

/* Sets `tree` only on success. */
mc_status mc_tree_build(const mc_tree_source *source, mc_tree **tree);
/* A tree with the same branches around new positions. The source has the old counts, and needs no faces. */
mc_status mc_tree_refit(const mc_tree *old, const mc_tree_source *source, mc_tree **tree);
mc_tree *mc_tree_retain(mc_tree *tree);
/* Accepts NULL. */
void mc_tree_release(mc_tree *tree);
