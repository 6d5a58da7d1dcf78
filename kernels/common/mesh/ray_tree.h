/* Rays that all run both ways along one axis, sorted so that a face meets only those near it. */
#pragma once
#include "kernels/common/core/base.h"

typedef struct {
    int32_t in_body, in_others;
} mc_wall_count;

typedef struct {
    float start[3];
    uint32_t cavity;
    uint32_t axes_done;  /* a bit for each */
    mc_wall_count walls; /* along those */
    mc_wall_count under_way;
    uint32_t faces_met;
} mc_cavity_ray;

/* Seen along the rays. */
typedef struct {
    float low[2], high[2];
} mc_flat_box;

/* The root is node 1, and the first of two children has an even number. */
typedef struct {
    mc_flat_box bounds;
    uint32_t first, end;       /* of its rays */
    uint32_t parent, children; /* 0 for none */
    uint32_t going_on;         /* how many of its rays have not given up */
} mc_ray_node;

typedef struct {
    mc_cavity_ray *rays;
    mc_ray_node *nodes;
    uint32_t node_end;
    int along, across[2];

    /* A grid over the root's bounds, which spares most faces the tree. */
    mc_flat_box bounds;
    double cells_per_unit;
    int64_t columns, cell_count;
    uint8_t *has_ray;
} mc_ray_tree;

MC_INLINE mc_flat_box mc_flat_point(const mc_ray_tree *tree, const float *point) {
    float u = point[tree->across[0]], v = point[tree->across[1]];
    mc_flat_box box = {{u, v}, {u, v}};
    return box;
}

MC_INLINE mc_flat_box mc_flat_union(mc_flat_box a, mc_flat_box b) {
    mc_flat_box both = {{MC_MIN(a.low[0], b.low[0]), MC_MIN(a.low[1], b.low[1])},
                        {MC_MAX(a.high[0], b.high[0]), MC_MAX(a.high[1], b.high[1])}};
    return both;
}

MC_INLINE bool mc_flat_overlap(mc_flat_box a, mc_flat_box b) {
    return (a.low[0] <= b.high[0]) & (b.low[0] <= a.high[0]) & (a.low[1] <= b.high[1]) &
           (b.low[1] <= a.high[1]);
}

MC_INLINE int64_t mc_ray_cell(const mc_ray_tree *tree, int side, float at) {
    at = MC_MAX(at, tree->bounds.low[side]);
    at = MC_MIN(at, tree->bounds.high[side]);
    return (int64_t)(((double)at - tree->bounds.low[side]) * tree->cells_per_unit);
}
