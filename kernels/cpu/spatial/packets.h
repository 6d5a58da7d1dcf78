/* The distances from a few neighbouring points to a tree's triangles, in one walk with a point in each lane.
 *
 * The walk is in float32, and only bounds each distance from both sides. The triangles that those bounds
 * leave in the running are queued, to be measured exactly.
 *
 * Visiting the nearest child first would make each step wait for the last, behind a branch that cannot be
 * foreseen. So it takes many nodes in each round, and then the triangles in a few short loops. Without that
 * order it needs a good limit from the start: a neighbour's triangle gives one, and corners under the nodes
 * of a crowded round mend it. */
#pragma once
#include "kernels/cpu/spatial/contenders.h"
#include "kernels/cpu/spatial/tree_cut.h"

enum {
    ROUND_NODES = 16,
    CROWDED_ROUND = 6,
    ROUND_CHILDREN = ROUND_NODES * MC_TREE_WIDTH,
    MOST_WAITING = ROUND_CHILDREN * (MC_TREE_LEVELS + 1), /* a round's children for each level */
    ENOUGH_TRIANGLES = MOST_TRIANGLES - ROUND_CHILDREN * MC_LEAF_ITEMS
};
_Static_assert((int)CUT_NODES <= ROUND_NODES, "the first round takes a whole cut");

MC_INLINE void limit_by_triangle(packet *own, const mc_tree_triangle *triangle) {
    mc_floats corners[3][3];
    MC_UNROLL
    for (int n = 0; n < 9; n++)
        corners[n / 3][n % 3] = mc_floats_all(triangle->corners[n / 3][n % 3]);
    mc_lower_limit(&own->query, mc_bound_triangle(corners, own->query.at).at_most);
}

MC_INLINE void limit_by_corners(packet *own, const mc_tree_node *const *nodes, int count) {
    mc_floats least = mc_floats_all(INFINITY);
    const mc_floats *at = own->query.at;
    for (int n = 0; n < count; n++) {
        const float *corner = mc_triangle_in(&own->tree, (nodes[n]->first + nodes[n]->end) / 2)->corners[0];
        mc_floats way[3] = {at[0] - corner[0], at[1] - corner[1], at[2] - corner[2]};
        least = mc_floats_lesser(mc_padded_square(way), least);
    }
    mc_lower_limit(&own->query, mc_floats_root(least) * (1 + MC_BOUND_ROUNDING));
}

/* Of the children that some lane needs, nodes go on top of `waiting`, whose new height it gives, and leaves
 * add their slots. It has no branch, so the others land beyond the ends. */
MC_INLINE int64_t open_nodes(packet *own, const mc_tree_node *const *nodes, int count, uint32_t *waiting,
                             int64_t top) {
    const mc_rounded_query query = own->query;
    const mc_floats limit = mc_limit_square(&query);
    uint32_t leaves[ROUND_CHILDREN];
    int64_t leaf_count = 0, slot_count = own->count;
    uint32_t lanes[ROUND_NODES][MC_TREE_WIDTH];
    for (int n = 0; n < count; n++) {
        MC_UNROLL
        for (int side = 0; side < MC_TREE_WIDTH; side++)
            lanes[n][side] = mc_flag_bits(mc_square_to_child(nodes[n]->sides, side, query.at) <= limit);
    }
    for (int n = 0; n < count; n++) {
        MC_UNROLL
        for (int side = 0; side < MC_TREE_WIDTH; side++) {
            uint32_t child = waiting[top] = leaves[leaf_count] = nodes[n]->children.of[side];
            uint32_t is_needed = lanes[n][side] != 0, is_needed_leaf = is_needed & mc_is_leaf(child);
            top += is_needed - is_needed_leaf;
            leaf_count += is_needed_leaf;
        }
    }
    for (int64_t n = 0; n < leaf_count; n++) {
        uint32_t first = mc_leaf_first(leaves[n]), end = mc_leaf_end(leaves[n]);
        for (uint32_t item = 0; item < MC_LEAF_ITEMS; item++)
            own->slots[slot_count + item] = first + item;
        __builtin_prefetch(mc_triangle_in(&own->tree, first));
        __builtin_prefetch(&mc_triangle_in(&own->tree, end - 1)->index);
        slot_count += end - first;
    }
    own->count = (int)slot_count;
    return top;
}

/* Queues what may be nearest to each point, among the branches of the cut. */
static void search_packet(packet *own, const tree_cut *cut, pair_queue *queue) {
    if (own->nearest != MC_NO_SLOT) limit_by_triangle(own, mc_triangle_in(&own->tree, own->nearest));
    own->nearest = MC_NO_SLOT;
    own->count = 0;
    uint32_t waiting[MOST_WAITING];
    const mc_tree_node *nodes[ROUND_NODES];
    for (int n = 0; n < CUT_NODES; n++)
        nodes[n] = &cut->nodes[n];
    int64_t top = 0;
    for (int count = cut->node_count; count > 0;) {
        top = open_nodes(own, nodes, count, waiting, top);
        if (own->count >= (top ? ENOUGH_TRIANGLES : 1)) queue_contenders(own, queue);
        count = (int)MC_MIN(top, ROUND_NODES);
        top -= count;
        for (int n = 0; n < count; n++)
            nodes[n] = &own->tree.nodes[waiting[top + n]];
        if (count >= CROWDED_ROUND) limit_by_corners(own, nodes, count);
    }
}
