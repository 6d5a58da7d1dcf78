/* Takes a block's points through the tree: neighbours in packets, and a point that has none by itself. */
#pragma once
#include "kernels/common/core/bits.h"
#include "kernels/common/spatial/tree_closest.h"
#include "kernels/cpu/spatial/packets.h"

enum { POINTS_PER_CUT = 64 };

/* In the order of their search. */
typedef struct {
    float coordinates[3][MOST_POINTS + PACKET];
    double moved; /* by rounding, at most */
} rounded_points;

static void round_points(const point_block *block, const uint32_t *order, rounded_points *rounded) {
    rounded->moved = 0;
    for (int axis = 0; axis < 3; axis++) {
        const double *values = block->coordinates[axis];
        double moved = 0;
#pragma omp simd reduction(max : moved)
        for (int n = 0; n < block->count; n++)
            moved = MC_MAX(fabs(values[n] - (float)values[n]), moved);
        rounded->moved += moved;
        for (int n = 0; n < block->count; n++)
            rounded->coordinates[axis][n] = (float)values[order[n]];
        memset(&rounded->coordinates[axis][block->count], 0, sizeof(mc_floats));
    }
}

static void cut_around(const mc_tree_view *tree, const rounded_points *rounded, int first, int end,
                       double reach, tree_cut *cut) {
    mc_box box;
    for (int axis = 0; axis < 3; axis++) {
        float low = INFINITY, high = -INFINITY;
#pragma omp simd reduction(min : low) reduction(max : high)
        for (int n = first; n < end; n++) {
            low = MC_MIN(rounded->coordinates[axis][n], low);
            high = MC_MAX(rounded->coordinates[axis][n], high);
        }
        box.low[axis] = low - reach;
        box.high[axis] = high + reach;
    }
    cut_tree(tree, &box, cut);
}

/* Takes up to `most` points from `first`, until one is too far from it. */
MC_INLINE void load_packet(const rounded_points *rounded, int first, int most, float widest_square,
                           packet *own) {
    typedef float unaligned
        __attribute__((vector_size(sizeof(mc_floats)), aligned(sizeof(float)), may_alias));
    mc_floats at[3], way[3];
    MC_UNROLL
    for (int axis = 0; axis < 3; axis++) {
        at[axis] = *(const unaligned *)&rounded->coordinates[axis][first];
        way[axis] = at[axis] - rounded->coordinates[axis][first];
    }
    own->point_count = mc_first_bit(mc_flag_bits(mc_floats_dot(way, way) > widest_square) | 1 << most);
    MC_UNROLL
    for (int axis = 0; axis < 3; axis++)
        own->query.at[axis] =
            mc_floats_choose(lane_numbers() < own->point_count, at[axis], mc_floats_all(at[axis][0]));
}

/* Gives the slot of the nearest triangle, or MC_NO_SLOT. */
static uint32_t search_alone(const mc_tree_view *tree, const point_block *block, uint32_t n, double reach,
                             double *squares) {
    double point[3];
    mc_nearest_item best = {reach * reach, MC_NO_SLOT, MC_NO_SLOT};
    read_point(block, (int)n, point);
    mc_find_nearest(tree, MC_TREE_OF_TRIANGLES, point, &best);
    if (best.slot != MC_NO_SLOT) squares[n] = best.square;
    return best.slot;
}

/* Points that are far apart share little of their search. So a packet spans at most a few times the distance
 * and the size of the triangle that the last one found. */
MC_INLINE float widest_square_after(const packet *own, double reach) {
    double scale = reach * reach;
    if (own->nearest != MC_NO_SLOT) {
        const double point[3] = {own->query.at[0][0], own->query.at[1][0], own->query.at[2][0]};
        mc_box box = mc_item_box(&own->tree, MC_TREE_OF_TRIANGLES, own->nearest);
        scale = mc_square_to_box(&box, point) + mc_square_between(box.low, box.high);
    }
    return (float)MC_MIN(64 * scale, 0x1p127);
}

/* Sets the square of each point's distance. One that is beyond `reach` may get any that is beyond it too. */
static void find_squares(const mc_tree_view *tree, const point_block *block, const uint32_t *order,
                         double reach, double *squares) {
    rounded_points rounded;
    round_points(block, order, &rounded);
    for (int n = 0; n < block->count; n++)
        squares[n] = INFINITY;
    pair_queue queue = {block, squares};
    packet own;
    own.tree = *tree;
    own.nearest = MC_NO_SLOT;
    mc_start_query(tree, rounded.moved, reach, &own.query);
    const mc_floats limit = own.query.limit;
    float widest_square = 0;
    for (int first = 0; first < block->count;) {
        int end = MC_MIN(first + POINTS_PER_CUT, block->count);
        tree_cut cut;
        cut_around(tree, &rounded, first, end, limit[0], &cut);
        for (; first < end && cut.node_count > 0; first += own.point_count) {
            load_packet(&rounded, first, MC_MIN(PACKET - first % PACKET, end - first), widest_square, &own);
            own.points = order + first;
            own.query.limit = limit;
            if (own.point_count > 1)
                search_packet(&own, &cut, &queue);
            else
                own.nearest = search_alone(tree, block, order[first], limit[0], squares);
            widest_square = widest_square_after(&own, reach);
        }
        first = end;
    }
    measure_pairs(&queue);
}
