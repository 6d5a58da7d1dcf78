#pragma once
#include "core/scratch.h"
#include "kernels/common/mesh/ray_tree.h"

/* Builds a tree on the host, and reorders its `count` rays, of which there is at least one. The grid's cells
 * are about `cell_side` wide, unless there would then be far more than `most_cells`. */
mc_status mc_build_ray_tree(mc_scratch *host, mc_cavity_ray *rays, int64_t count, int axis, double cell_side,
                            int64_t most_cells, mc_ray_tree *tree);

static inline void mc_swap_rays(mc_cavity_ray *a, mc_cavity_ray *b) {
    mc_cavity_ray kept = *a;
    *a = *b;
    *b = kept;
}
