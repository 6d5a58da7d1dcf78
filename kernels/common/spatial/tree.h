/* A tree of boxes over triangles, points or boxes, as both devices read it.
 *
 *     node 0 -- child 0 --> the root --> up to four children each --> leaves of up to four items
 *
 * Node 0 only holds the box around everything, so every tree has it. Nodes follow level by level. Items are
 * copies in the order of the leaves; a place in that order is a *slot*, and an item's `index` is its row in
 * what the tree was made from, from 0. */
#pragma once
#include "kernels/common/core/base.h"

enum { MC_TREE_OF_TRIANGLES, MC_TREE_OF_POINTS, MC_TREE_OF_BOXES }; /* kinds */

enum {
    MC_TREE_WIDTH = 4,
    MC_LEAF_ITEMS = 4,
    MC_TREE_LEVELS = 21, /* at most, below node 0 */
    MC_TREE_STACK = (MC_TREE_WIDTH - 1) * MC_TREE_LEVELS + 1,
    MC_TREE_MOST_ITEMS = (1 << 28) - 1
};

#define MC_NO_SLOT (~0U)

enum { MC_LOW, MC_HIGH };

/* One side of each child's box. */
typedef struct __attribute__((aligned(16))) {
    float of[MC_TREE_WIDTH];
} mc_sides;

/* A child is a node's number or a leaf:  | 1 | first slot: 28 bits | count: 3 bits | */
typedef struct __attribute__((aligned(16))) {
    uint32_t of[MC_TREE_WIDTH];
} mc_children;

/* An unused child is a leaf with no items, whose box runs from infinity to its negative. Boxes are exact for
 * triangles, and rounded outwards for the rest. */
typedef struct {
    mc_sides sides[2][3]; /* MC_LOW or MC_HIGH, then the axis */
    mc_children children;
    uint32_t first, end; /* the slots below it */
    uint32_t parent, padding;
} mc_tree_node;

MC_INLINE uint32_t mc_leaf(uint32_t first, uint32_t count) { return 1U << 31 | first << 3 | count; }
MC_INLINE bool mc_is_leaf(uint32_t child) { return child >> 31; }
MC_INLINE uint32_t mc_leaf_first(uint32_t leaf) { return leaf << 1 >> 4; }
MC_INLINE uint32_t mc_leaf_end(uint32_t leaf) { return mc_leaf_first(leaf) + (leaf & 7); }

typedef struct __attribute__((aligned(8))) {
    float corners[3][3];
    uint32_t index;
} mc_tree_triangle;

typedef struct {
    double at[3];
    uint32_t index, padding;
} mc_tree_point;

typedef struct {
    double low[3], high[3];
} mc_box;

typedef struct {
    mc_box box;
    uint32_t index, padding;
} mc_tree_box;

/* Functions take the kind apart from this, so that it can be a constant. */
typedef struct {
    const mc_tree_node *nodes;
    const void *items;
} mc_tree_view;

MC_INLINE const mc_tree_triangle *mc_triangle_in(const mc_tree_view *tree, uint32_t slot) {
    return (const mc_tree_triangle *)tree->items + slot;
}

MC_INLINE uint32_t mc_item_index(const mc_tree_view *tree, int kind, uint32_t slot) {
    return kind == MC_TREE_OF_TRIANGLES ? mc_triangle_in(tree, slot)->index
           : kind == MC_TREE_OF_POINTS  ? ((const mc_tree_point *)tree->items)[slot].index
                                        : ((const mc_tree_box *)tree->items)[slot].index;
}

/* Of finite numbers. A GPU has an instruction for these, and a CPU one for the comparisons. */
#ifdef __CUDACC_RTC__
MC_INLINE float mc_least_of(float a, float b, float c) { return fminf(fminf(a, b), c); }
MC_INLINE float mc_most_of(float a, float b, float c) { return fmaxf(fmaxf(a, b), c); }
#else
MC_INLINE float mc_least_of(float a, float b, float c) { return MC_MIN(MC_MIN(a, b), c); }
MC_INLINE float mc_most_of(float a, float b, float c) { return MC_MAX(MC_MAX(a, b), c); }
#endif

MC_INLINE mc_box mc_triangle_box(const float corners[3][3]) {
    mc_box box;
    MC_UNROLL
    for (int axis = 0; axis < 3; axis++) {
        box.low[axis] = mc_least_of(corners[0][axis], corners[1][axis], corners[2][axis]);
        box.high[axis] = mc_most_of(corners[0][axis], corners[1][axis], corners[2][axis]);
    }
    return box;
}

MC_INLINE mc_box mc_item_box(const mc_tree_view *tree, int kind, uint32_t slot) {
    if (kind == MC_TREE_OF_TRIANGLES) return mc_triangle_box(mc_triangle_in(tree, slot)->corners);
    if (kind == MC_TREE_OF_BOXES) return ((const mc_tree_box *)tree->items)[slot].box;
    const double *at = ((const mc_tree_point *)tree->items)[slot].at;
    mc_box box = {{at[0], at[1], at[2]}, {at[0], at[1], at[2]}};
    return box;
}

MC_INLINE uint32_t mc_tree_root(const mc_tree_view *tree) { return tree->nodes->children.of[0]; }
MC_INLINE bool mc_tree_is_empty(const mc_tree_view *tree) { return tree->nodes->end == 0; }

MC_INLINE mc_box mc_tree_bounds(const mc_tree_view *tree) {
    mc_box box;
    MC_UNROLL
    for (int axis = 0; axis < 3; axis++) {
        box.low[axis] = tree->nodes->sides[MC_LOW][axis].of[0];
        box.high[axis] = tree->nodes->sides[MC_HIGH][axis].of[0];
    }
    return box;
}

/* The point of the box that is nearest to p. */
MC_INLINE void mc_clamp_to_box(const mc_box *box, const double p[3], double nearest[3]) {
    MC_UNROLL
    for (int axis = 0; axis < 3; axis++) {
        double raised = MC_MAX(p[axis], box->low[axis]);
        nearest[axis] = MC_MIN(raised, box->high[axis]);
    }
}

/* Every distance in a tree is this sum in this order. Rounding is monotone, so a box is then never further
 * than a point inside it, and needs no margin. */
MC_INLINE double mc_square_between(const double p[3], const double q[3]) {
    double x = p[0] - q[0], y = p[1] - q[1], z = p[2] - q[2];
    return x * x + y * y + z * z;
}

MC_INLINE double mc_square_to_box(const mc_box *box, const double p[3]) {
    double nearest[3];
    mc_clamp_to_box(box, p, nearest);
    return mc_square_between(p, nearest);
}
