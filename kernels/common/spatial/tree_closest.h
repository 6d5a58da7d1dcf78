/* The item of a tree that is nearest to a point. */
#pragma once
#include "kernels/common/spatial/bounded_search.h"
#include "kernels/common/spatial/nearest_item.h"
#include "kernels/common/spatial/tree_search.h"

/* A triangle in each lane. Those past `end` repeat the last. */
MC_INLINE void mc_consider_triangles(const mc_tree_view *tree, uint32_t first, uint32_t end,
                                     const double p[3], mc_nearest_item *best) {
    const mc_doubles point[3] = {mc_doubles_all(p[0]), mc_doubles_all(p[1]), mc_doubles_all(p[2])};
    const mc_tree_triangle *own[MC_DOUBLES];
    mc_doubles_prepared_triangle triangles;
    MC_UNROLL
    for (int n = 0; n < MC_DOUBLES; n++)
        own[n] = mc_triangle_in(tree, MC_MIN(first + n, end - 1));
    MC_UNROLL
    for (int k = 0; k < 9; k++) {
        float column[MC_DOUBLES];
        MC_UNROLL
        for (int n = 0; n < MC_DOUBLES; n++)
            column[n] = own[n]->corners[k / 3][k % 3];
        triangles.corners[k / 3][k % 3] = mc_doubles_of(column);
    }
    mc_doubles nearest[3];
    mc_doubles_complete_triangle(&triangles);
    mc_doubles_locate_on_triangle(&triangles, point, nearest);
    mc_doubles together = mc_doubles_square_of_gap(point, nearest);
    double squares[MC_DOUBLES];
    memcpy(squares, &together, sizeof squares);
    MC_UNROLL
    for (int n = 0; n < MC_DOUBLES; n++)
        mc_offer_item(squares[n], first + n, own[n]->index, best); /* a repeat cannot win */
}

MC_INLINE void mc_consider_leaf(const mc_tree_view *tree, int kind, uint32_t leaf, const double p[3],
                                mc_nearest_item *best) {
    bool in_lanes = MC_DOUBLES > 1 && kind == MC_TREE_OF_TRIANGLES;
    for (uint32_t slot = mc_leaf_first(leaf); slot < mc_leaf_end(leaf); slot += in_lanes ? MC_DOUBLES : 1) {
        if (in_lanes)
            mc_consider_triangles(tree, slot, mc_leaf_end(leaf), p, best);
        else
            mc_consider_item(tree, kind, slot, p, best);
    }
}

MC_INLINE void mc_leads_to_point(const mc_tree_node *node, const double p[3], double to_tree,
                                 mc_doubles *leads) {
    const mc_doubles zero = mc_doubles_all(0.0);
    MC_UNROLL
    for (int axis = 0; axis < 3; axis++) {
        const mc_sides low = node->sides[MC_LOW][axis], high = node->sides[MC_HIGH][axis];
        MC_UNROLL
        for (int64_t n = 0; n < MC_TREE_WIDTH / MC_DOUBLES; n++) {
            mc_doubles raised =
                mc_doubles_greater(mc_doubles_of(low.of + n * MC_DOUBLES), mc_doubles_all(p[axis]));
            mc_doubles gap = p[axis] - mc_doubles_lesser(mc_doubles_of(high.of + n * MC_DOUBLES), raised);
            leads[n] = axis == 0 ? gap * gap : leads[n] + gap * gap;
            if (axis == 2) leads[n] = mc_doubles_greater(leads[n] - to_tree, zero);
        }
    }
}

/* Improves on `best`. The square of p's distance must be finite. */
MC_INLINE void mc_find_nearest(const mc_tree_view *tree, int kind, const double p[3], mc_nearest_item *best) {
    mc_box bounds = mc_tree_bounds(tree);
    double to_tree = mc_square_to_box(&bounds, p);
    if (!(to_tree <= best->square)) return;
    uint64_t stack[MC_TREE_STACK], limit = mc_search_limit(best->square - to_tree);
#ifdef __CUDACC_RTC__
    const mc_box query = {{p[0], p[1], p[2]}, {p[0], p[1], p[2]}};
    if (kind == MC_TREE_OF_TRIANGLES && mc_suits_float32(tree, &query))
        return mc_search_by_bounds(tree, p, stack, best);
#endif
    int top = 0;
    for (uint32_t child = mc_tree_root(tree);; child = mc_search_pop(stack, &top, limit)) {
        while (!mc_is_leaf(child)) {
            mc_doubles leads[MC_TREE_WIDTH / MC_DOUBLES];
            mc_leads_to_point(&tree->nodes[child], p, to_tree, leads);
            child = mc_search_descend(&tree->nodes[child], leads, stack, &top, limit);
        }
        if (child == MC_SEARCH_OVER) return;
        mc_consider_leaf(tree, kind, child, p, best);
        limit = mc_search_limit(best->square - to_tree);
    }
}

/* From 2^24 times the tree's size away, squares hardly tell its items apart, and a search would visit them
 * all. The query then comes in to that distance, which changes only the last bits of the least distance.
 * Gives how far outside the tree's box it was on any axis, if it has moved, and otherwise 0. */
MC_INLINE double mc_bring_near(const mc_tree_view *tree, const double p[3], double brought[3]) {
    mc_box bounds = mc_tree_bounds(tree);
    double border[3], size = 0, away = 0;
    mc_clamp_to_box(&bounds, p, border);
    MC_UNROLL
    for (int axis = 0; axis < 3; axis++) {
        size = MC_MAX(size, bounds.high[axis] - bounds.low[axis]);
        away = MC_MAX(away, fabs(p[axis] - border[axis]));
        brought[axis] = p[axis];
    }
    if (away <= 0x1p24 * size) return 0;
    MC_UNROLL
    for (int axis = 0; axis < 3; axis++)
        brought[axis] = border[axis] + (p[axis] - border[axis]) / away * (0x1p24 * size);
    return away;
}

/* A miss is infinitely far, at NaN, with MC_NO_SLOT for its slot and index. */
typedef struct {
    double distance, at[3];
    uint32_t slot, index;
    int feature; /* of a triangle */
} mc_closest;

/* Among the items that are at most `max` away. p and `max` may be any numbers. */
MC_INLINE mc_closest mc_tree_closest(const mc_tree_view *tree, int kind, const double p[3], double max) {
    const mc_closest miss = {INFINITY, {NAN, NAN, NAN}, MC_NO_SLOT, MC_NO_SLOT, 0};
    bool is_finite = fabs(p[0]) < INFINITY && fabs(p[1]) < INFINITY && fabs(p[2]) < INFINITY;
    if (!is_finite || !(max >= 0) || mc_tree_is_empty(tree)) return miss;
    double query[3], away = mc_bring_near(tree, p, query);
    mc_nearest_item best = {max * max * (1 + 0x1p-50), MC_NO_SLOT, MC_NO_SLOT};
    mc_find_nearest(tree, kind, query, &best);
    if (best.slot == MC_NO_SLOT) return miss;

    mc_closest found = {0, {0, 0, 0}, best.slot, best.index, 0};
    if (kind == MC_TREE_OF_TRIANGLES) {
        mc_prepared_triangle triangle;
        mc_prepare_triangle(mc_triangle_in(tree, best.slot)->corners, &triangle);
        found.feature = (int)mc_locate_on_triangle(&triangle, query, found.at);
    } else {
        mc_box box = mc_item_box(tree, kind, best.slot);
        mc_clamp_to_box(&box, query, found.at);
    }
    double scale = away > 0x1p500 ? 0x1p-600 : 1, gap[3]; /* or the square would overflow */
    MC_UNROLL
    for (int axis = 0; axis < 3; axis++)
        gap[axis] = (p[axis] - found.at[axis]) * scale;
    found.distance = sqrt(mc_dot3(gap, gap)) * (away > 0x1p500 ? 0x1p600 : 1);
    return found.distance <= max ? found : miss;
}
