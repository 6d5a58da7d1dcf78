/* A tree's queries, for expressions and Lua kernels. The variant is the tree's kind. */
#pragma once
#include "kernels/common/core/intrinsic.h"
#include "kernels/common/spatial/tree_closest.h"
#include "kernels/common/spatial/tree_overlaps.h"
#include "kernels/common/spatial/tree_ray.h"

typedef struct {
    mc_tree_view tree;
    int64_t index_base;
} mc_tree_context;

/* A miss is one before the first. */
MC_INLINE int64_t mc_shown_index(const mc_tree_context *context, uint32_t index) {
    return (int32_t)index + context->index_base;
}

/* From x, y, z and the most distance, to the distance, the index, the position and the feature. */
MC_INTRINSIC(mc_closest_in_tree, mc_tree_context, 4, 6) {
    mc_closest found = mc_tree_closest(&context->tree, variant, in, in[3]);
    out[0].real = found.distance;
    out[1].integer = mc_shown_index(context, found.index);
    MC_UNROLL
    for (int axis = 0; axis < 3; axis++)
        out[2 + axis].real = found.at[axis];
    out[5].integer = found.feature;
}

/* From the origin, the direction, the least and most t and whether any hit will do, to t, the index, u and v.
 */
MC_INTRINSIC(mc_ray_in_tree, mc_tree_context, 9, 4) {
    const mc_ray ray = {{in[0], in[1], in[2]}, {in[3], in[4], in[5]}, in[6], in[7]};
    mc_hit hit = mc_tree_ray(&context->tree, variant, &ray, in[8] != 0);
    out[0].real = hit.t;
    out[1].integer = mc_shown_index(context, hit.index);
    out[2].real = hit.u;
    out[3].real = hit.v;
}

/* From a box's low and high corners, to indices. */
MC_ITERATOR_START(mc_overlaps_in_tree, mc_tree_context, mc_box_walk) {
    const mc_box box = {{in[0], in[1], in[2]}, {in[3], in[4], in[5]}};
    mc_start_box_walk(&context->tree, &box, cursor);
}

MC_ITERATOR_NEXT(mc_overlaps_in_tree) {
    uint32_t slot = 0;
    bool found = mc_next_overlap(&context->tree, variant, cursor, &slot);
    out[0].integer =
        mc_shown_index(context, found ? mc_item_index(&context->tree, variant, slot) : MC_NO_SLOT);
    return found;
}
