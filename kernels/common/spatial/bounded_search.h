/* A GPU's search for the nearest triangle. Its threads reach leaves at different times, and each waits while
 * another measures one. So the walk only bounds distances, in float32, and the threads measure what is left
 * in the running together, at the end. */
#pragma once
#ifdef __CUDACC_RTC__
#include "kernels/common/spatial/distance_bounds.h"
#include "kernels/common/spatial/nearest_item.h"
#include "kernels/common/spatial/tree_search.h"

enum {
    MC_MOST_CONTENDERS = 24,
    MC_NODES_PER_TURN = 2 /* so that threads at a leaf do not wait for the longest way down */
};

typedef struct __attribute__((aligned(8))) {
    float at_least;
    uint32_t slot;
} mc_contender;

typedef struct {
    mc_rounded_query query;
    int count;    /* of contenders */
    float lowest; /* of their `at_least` */
} mc_bounded_search;

/* As mc_waiting, with the square of the child's distance for its lead. */
MC_INLINE uint64_t mc_waiting_at(float square, uint32_t child) {
    return (uint64_t)mc_float_bits(square) << 32 | child;
}

MC_INLINE uint32_t mc_descend_by_bounds(const mc_tree_node *shared, const float p[3], uint64_t *stack,
                                        int *top, uint64_t limit) {
    const mc_tree_node node = *shared;
    uint64_t words[MC_TREE_WIDTH];
    MC_UNROLL
    for (int n = 0; n < MC_TREE_WIDTH; n++)
        words[n] = mc_waiting_at(mc_square_to_child(node.sides, n, p), node.children.of[n]);
    return mc_search_choose(words, stack, top, limit);
}

/* A bit for each of the leaf's triangles that a glance does not rule out. */
MC_INLINE uint32_t mc_glance_at_leaf(const mc_tree_view *tree, uint32_t leaf, mc_rounded_query *query) {
    uint32_t first = mc_leaf_first(leaf), count = mc_leaf_end(leaf) - first, left = 0;
    mc_glance glances[MC_LEAF_ITEMS];
    float least = INFINITY;
    MC_UNROLL
    for (uint32_t n = 0; n < MC_LEAF_ITEMS; n++) {
        const mc_tree_triangle triangle = *mc_triangle_in(tree, first + MC_MIN(n, count - 1));
        glances[n] = mc_glance_at(&triangle, query->at);
        least = fminf(glances[n].square, least);
    }
    mc_limit_by_centre(query, least);
    MC_UNROLL
    for (uint32_t n = 0; n < MC_LEAF_ITEMS; n++)
        left |= (uint32_t)mc_may_be_nearest(query, glances[n]) << n;
    return left & ((1U << count) - 1);
}

MC_INLINE void mc_add_contender(const mc_tree_view *tree, uint32_t slot, mc_bounded_search *search,
                                mc_contender *contenders) {
    const mc_tree_triangle triangle = *mc_triangle_in(tree, slot);
    mc_distance_bounds bounds = mc_bound_triangle(triangle.corners, search->query.at);
    mc_lower_limit(&search->query, bounds.at_most);
    if (bounds.at_least > search->query.limit) return;
    if (search->lowest > search->query.limit) search->count = 0;
    search->lowest = fminf(bounds.at_least, search->lowest);
    const mc_contender own = {bounds.at_least, slot};
    contenders[search->count++] = own;
}

/* Those that are out are dropped first, so that every thread has one to measure in each round. */
MC_INLINE void mc_measure_contenders(const mc_tree_view *tree, const double p[3], mc_bounded_search *search,
                                     mc_contender *contenders, mc_nearest_item *best) {
    int kept = 0;
    for (int n = 0; n < search->count; n++)
        if (contenders[n].at_least <= search->query.limit) contenders[kept++].slot = contenders[n].slot;
    for (int n = 0; n < kept; n++)
        mc_measure_triangle(tree, contenders[n].slot, p, best);
    search->count = 0;
    search->lowest = INFINITY;
}

/* As mc_find_nearest, for a query that suits float32. */
MC_INLINE void mc_search_by_bounds(const mc_tree_view *tree, const double p[3], uint64_t *stack,
                                   mc_nearest_item *best) {
    mc_contender contenders[MC_MOST_CONTENDERS];
    mc_bounded_search search;
    search.count = 0;
    search.lowest = INFINITY;
    double moved = 0;
    MC_UNROLL
    for (int axis = 0; axis < 3; axis++) {
        search.query.at[axis] = (float)p[axis];
        moved += fabs(p[axis] - search.query.at[axis]);
    }
    mc_start_query(tree, moved, sqrt(best->square), &search.query);
    uint64_t limit = mc_waiting_at(mc_limit_square(&search.query), ~0U);
    int top = 0;
    for (uint32_t child = mc_tree_root(tree); child != MC_SEARCH_OVER;) {
        while (child != MC_SEARCH_OVER && search.count <= MC_MOST_CONTENDERS - MC_LEAF_ITEMS) {
            for (int n = 0; n < MC_NODES_PER_TURN && !mc_is_leaf(child); n++)
                child = mc_descend_by_bounds(&tree->nodes[child], search.query.at, stack, &top, limit);
            if (mc_is_leaf(child) && child != MC_SEARCH_OVER) {
                for (uint32_t left = mc_glance_at_leaf(tree, child, &search.query); left; left &= left - 1)
                    mc_add_contender(tree, mc_leaf_first(child) + __ffs(left) - 1, &search, contenders);
                limit = mc_waiting_at(mc_limit_square(&search.query), ~0U);
                child = mc_search_pop(stack, &top, limit);
            }
        }
        mc_measure_contenders(tree, p, &search, contenders, best);
    }
}
#endif
