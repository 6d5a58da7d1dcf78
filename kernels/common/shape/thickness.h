/* Local thickness (Hildebrand and Ruegsegger, 1997). Each sample is the centre of an open ball that reaches
 * the nearest outside sample. A tile looks for the largest balls that hold its samples in an octree of their
 * squared radii: the largest first, and only in boxes where one could both reach and beat the best so far. */
#pragma once
#include "kernels/common/core/pass.h"
#include "kernels/common/shape/tiles.h"

enum { MC_BALL_LEVELS = 25, MC_TILE_PLANES = 2, MC_TILE_WIDTH = 4 };

/* So that rounding cannot move a sample from a ball's surface to its inside. */
#define MC_OPEN_BALL (1 - 0x1p-19F)

typedef struct {
    int32_t extent[3];
    float *largest;     /* squared radius in each box */
    uint32_t *children; /* that are not empty, the largest lowest: four bits each, which are 1zyx */
} mc_ball_level;

MC_INLINE int64_t mc_box_index(const mc_ball_level *level, const int32_t at[3]) {
    return ((int64_t)at[0] * level->extent[1] + at[1]) * level->extent[2] + at[2];
}

MC_INLINE void mc_child_box(const int32_t parent[3], uint32_t child, int32_t at[3]) {
    MC_UNROLL
    for (int axis = 0; axis < 3; axis++)
        at[axis] = 2 * parent[axis] + (int32_t)(child >> (2 - axis) & 1);
}

/* The largest squared radius in each of a box's eight children, which are of the level `fine`. */
MC_INLINE void mc_read_children(const mc_ball_level *fine, const int32_t parent[3], float squares[8]) {
    int32_t at[3];
    mc_child_box(parent, 0, at);
    const float *first = fine->largest + mc_box_index(fine, at);
    uint32_t beyond = 0;
    MC_UNROLL
    for (int axis = 0; axis < 3; axis++)
        beyond |= (uint32_t)(at[axis] + 1 == fine->extent[axis]) << (2 - axis);
    MC_UNROLL
    for (uint32_t child = 0; child < 8; child++) {
        int64_t row = (int64_t)(child >> 2) * fine->extent[1] + (child >> 1 & 1);
        squares[child] = child & beyond ? 0 : first[row * fine->extent[2] + (child & 1)];
    }
}

typedef struct {
    mc_ball_level fine, coarse;
} mc_ball_merging;

MC_PASS(mc_merge_balls, mc_ball_merging, 32) {
    const int32_t *extent = a->coarse.extent;
    int64_t row = index / extent[2];
    int32_t parent[3] = {(int32_t)(row / extent[1]), (int32_t)(row % extent[1]),
                         (int32_t)(index % extent[2])};
    float squares[8], largest = 0;
    mc_read_children(&a->fine, parent, squares);
    for (int child = 0; child < 8; child++)
        largest = MC_MAX(largest, squares[child]);
    uint32_t children = 0;
    for (uint32_t child = 0; child < 8 && largest > 0; child++) {
        uint32_t rank = 0;
        for (uint32_t other = 0; other < 8; other++)
            rank +=
                (squares[other] > squares[child]) | ((squares[other] == squares[child]) & (other < child));
        children |= (squares[child] > 0 ? 8 + child : 0) << 4 * rank;
    }
    a->coarse.largest[index] = largest;
    a->coarse.children[index] = children;
}

typedef struct {
    mc_ball_level levels[MC_BALL_LEVELS];
    int top;
    float weight[3], scale;
    float *thickness;
} mc_ball_search;

typedef struct {
    float at[3][MC_OWN_LANES], best[MC_OWN_LANES];
} mc_ball_lanes;

/* Gives a bit for each child of a box in which a ball could be a better one for some sample of the tile.
 * Children that are single balls are taken instead. */
MC_INLINE uint32_t mc_try_children(const mc_ball_search *a, int level, const int32_t parent[3],
                                   bool are_balls, mc_ball_lanes *lanes) {
    float squares[8], low[3], side = (float)(1 << level);
    mc_read_children(&a->levels[level], parent, squares);
    MC_UNROLL
    for (int axis = 0; axis < 3; axis++)
        low[axis] = (float)(2 * parent[axis]) * side;
    uint32_t promising = 0;
    MC_EACH_LANE(lane) {
        float terms[3][2], best = lanes->best[lane];
        MC_UNROLL
        for (int n = 0; n < 6; n++) {
            float past = lanes->at[n / 2][lane] - (n % 2 ? low[n / 2] + side : low[n / 2]);
            float above = MC_MAX(past, 0), gap = are_balls ? past : past - MC_MIN(above, side - 1);
            terms[n / 2][n % 2] = a->weight[n / 2] * (gap * gap);
        }
        MC_UNROLL
        for (int child = 0; child < 8; child++) {
            float square = terms[0][child >> 2] + terms[1][child >> 1 & 1] + terms[2][child & 1];
            float offer = square < squares[child] * MC_OPEN_BALL ? squares[child] : 0;
            if (are_balls)
                best = MC_MAX(best, offer);
            else
                promising |= offer > best ? 1U << child : 0;
        }
        lanes->best[lane] = best;
    }
    return are_balls ? 0 : mc_team_bits(promising);
}

MC_INLINE void mc_search_balls(const mc_ball_search *a, mc_ball_lanes *lanes) {
    uint32_t waiting[MC_BALL_LEVELS];
    int32_t box[3] = {0, 0, 0};
    for (int level = a->top;; level--) {
        uint32_t chosen = 0;
        if (level == 1) {
            mc_try_children(a, 0, box, true, lanes);
        } else {
            uint32_t children = a->levels[level].children[mc_box_index(&a->levels[level], box)];
            uint32_t promising = mc_try_children(a, level - 1, box, false, lanes) << 8;
            MC_UNROLL
            for (int rank = 7; rank >= 0; rank--) {
                uint32_t child = children >> 4 * rank & 15, is_chosen = promising >> child & 1;
                chosen = chosen << 4 * is_chosen | child * is_chosen;
            }
        }
        for (; !chosen; chosen = waiting[level]) {
            if (++level > a->top) return;
            MC_UNROLL
            for (int axis = 0; axis < 3; axis++)
                box[axis] >>= 1;
        }
        waiting[level] = chosen >> 4;
        mc_child_box(box, chosen, box);
    }
}

MC_PASS(mc_thickness_of_tile, mc_ball_search, 1 << 10) {
    const mc_ball_level *samples = &a->levels[0];
    const int32_t *extent = samples->extent;
    int64_t across = mc_ceil_div(extent[2], MC_TILE_WIDTH), down = mc_ceil_div(extent[1], MC_TILE_WIDTH);
    int64_t tile = index / MC_TEAM, row = tile / across, places[MC_OWN_LANES];
    int32_t corner[3] = {(int32_t)(row / down) * MC_TILE_PLANES, (int32_t)(row % down) * MC_TILE_WIDTH,
                         (int32_t)(tile % across) * MC_TILE_WIDTH};
    mc_ball_lanes lanes;
    uint32_t any_inside = 0;
    for (int lane = 0; lane < MC_OWN_LANES; lane++) {
        int32_t n = (int32_t)(index % MC_TEAM) + lane;
        int32_t at[3] = {corner[0] + n / MC_TILE_WIDTH / MC_TILE_WIDTH,
                         corner[1] + n / MC_TILE_WIDTH % MC_TILE_WIDTH, corner[2] + n % MC_TILE_WIDTH};
        bool exists = at[0] < extent[0] && at[1] < extent[1] && at[2] < extent[2];
        places[lane] = exists ? mc_box_index(samples, at) : -1;
        float own = exists ? samples->largest[places[lane]] : 0;
        lanes.best[lane] = own > 0 ? own : INFINITY; /* which no ball beats */
        any_inside |= own > 0;
        MC_UNROLL
        for (int axis = 0; axis < 3; axis++)
            lanes.at[axis][lane] = (float)at[axis];
    }
    if (mc_team_bits(any_inside)) mc_search_balls(a, &lanes);
    for (int lane = 0; lane < MC_OWN_LANES; lane++) {
        if (places[lane] < 0) continue;
        a->thickness[places[lane]] =
            samples->largest[places[lane]] > 0 ? sqrtf(lanes.best[lane]) * a->scale : 0;
    }
}
