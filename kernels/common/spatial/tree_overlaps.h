/* The items of a tree whose boxes touch a box, one at a time and by rising slot:
 *
 *     mc_box_walk walk;
 *     mc_start_box_walk(tree, &box, &walk);
 *     for (uint32_t slot; mc_next_overlap(tree, kind, &walk, &slot);) ...
 *
 * A walk has no stack, so it stays in registers, and walks may nest. */
#pragma once
#include "kernels/common/core/float4.h"
#include "kernels/common/spatial/tree.h"

typedef struct {
    mc_box box;
    float low[3], high[3];  /* rounded to nearest, which never takes them past a side of a node */
    uint32_t node, pending; /* a bit for each child that is still to visit */
    uint64_t trail[2];      /* those bits for the nodes above */
    uint32_t slot, end;     /* what is left of a leaf */
} mc_box_walk;

MC_INLINE uint32_t mc_touched_children(const mc_tree_node *node, const mc_box_walk *walk) {
#ifdef __SSE2__
    mc_float4 low[3], high[3];
    memcpy(low, node->sides[MC_LOW], sizeof low);
    memcpy(high, node->sides[MC_HIGH], sizeof high);
    return (uint32_t)__builtin_ia32_movmskps(
        (mc_float4)((low[0] <= walk->high[0]) & (high[0] >= walk->low[0]) & (low[1] <= walk->high[1]) &
                    (high[1] >= walk->low[1]) & (low[2] <= walk->high[2]) & (high[2] >= walk->low[2])));
#else
    uint32_t touched = (1U << MC_TREE_WIDTH) - 1;
    MC_UNROLL
    for (int axis = 0; axis < 3; axis++) {
        const mc_sides low = node->sides[MC_LOW][axis], high = node->sides[MC_HIGH][axis];
        MC_UNROLL
        for (int n = 0; n < MC_TREE_WIDTH; n++)
            if ((low.of[n] > walk->high[axis]) | (high.of[n] < walk->low[axis])) touched &= ~(1U << n);
    }
    return touched;
#endif
}

/* The box may be infinite. One that has a NaN, or whose low is above its high, touches nothing. */
MC_INLINE void mc_start_box_walk(const mc_tree_view *tree, const mc_box *box, mc_box_walk *walk) {
    bool is_box = true;
    walk->box = *box;
    MC_UNROLL
    for (int axis = 0; axis < 3; axis++) {
        walk->low[axis] = (float)box->low[axis];
        walk->high[axis] = (float)box->high[axis];
        is_box &= box->low[axis] <= box->high[axis];
    }
    walk->node = walk->slot = walk->end = 0;
    walk->trail[0] = walk->trail[1] = 0;
    walk->pending = is_box ? mc_touched_children(tree->nodes, walk) & 1 : 0;
}

/* Moves `slot` and `end` to the next leaf whose box may touch. */
MC_INLINE bool mc_next_touched_leaf(const mc_tree_view *tree, mc_box_walk *walk) {
    for (;;) {
        while (!walk->pending) {
            if (!(walk->trail[0] | walk->trail[1])) return false;
            walk->node = tree->nodes[walk->node].parent;
            walk->pending = walk->trail[0] & mc_low_bits(MC_TREE_WIDTH);
            walk->trail[0] = walk->trail[0] >> MC_TREE_WIDTH | walk->trail[1] << (64 - MC_TREE_WIDTH);
            walk->trail[1] >>= MC_TREE_WIDTH;
        }
        uint32_t lowest = walk->pending & -walk->pending;
        uint32_t child = tree->nodes[walk->node].children.of[(lowest >> 1) - (lowest >> 3)];
        walk->pending ^= lowest;
        if (mc_is_leaf(child)) {
            walk->slot = mc_leaf_first(child);
            walk->end = mc_leaf_end(child);
            return true;
        }
        walk->trail[1] = walk->trail[1] << MC_TREE_WIDTH | walk->trail[0] >> (64 - MC_TREE_WIDTH);
        walk->trail[0] = walk->trail[0] << MC_TREE_WIDTH | walk->pending;
        walk->node = child;
        walk->pending = mc_touched_children(&tree->nodes[child], walk);
    }
}

MC_INLINE bool mc_boxes_touch(const mc_box *a, const mc_box *b) {
    bool touch = true;
    MC_UNROLL
    for (int axis = 0; axis < 3; axis++)
        touch &= (a->low[axis] <= b->high[axis]) & (a->high[axis] >= b->low[axis]);
    return touch;
}

/* Once false, it stays so. */
MC_INLINE bool mc_next_overlap(const mc_tree_view *tree, int kind, mc_box_walk *walk, uint32_t *slot) {
    do {
        while (walk->slot < walk->end) {
            *slot = walk->slot++;
            mc_box own = mc_item_box(tree, kind, *slot);
            if (mc_boxes_touch(&own, &walk->box)) return true;
        }
    } while (mc_next_touched_leaf(tree, walk));
    return false;
}
