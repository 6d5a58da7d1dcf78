/* The winding numbers of a block of points in Morton's order, as precisely as it takes to tell their sides.
 *
 * They are a running sum: each point takes that of an earlier neighbour, and adds the crossings of the steps
 * between them. What a boundary changes on the way is first only bounded. Where that leaves the side in
 * doubt, it is followed from the first point, then followed more precisely, and at last summed for the point
 * alone. */
#pragma once
#include "kernels/common/spatial/winding.h"
#include "kernels/cpu/spatial/boundary_steps.h"
#include "kernels/cpu/spatial/point_block.h"

enum { SURVEYED_POINTS = 64, PRECISIONS = 2 };

typedef struct {
    const mc_solid *solid;
    const double (*points)[3];
    int count;
    const double *clear; /* no triangle is within clear[n] of point n */
    double slope;        /* of the winding number among them, at most */
} winding_block;

/* The boundary as it is followed with one precision. */
typedef struct {
    double tolerance;
    int surveyed_end; /* of the run of points that `survey` is for */
    bool has_survey;
    boundary_survey survey;
    bool is_known[MOST_POINTS];
    mc_estimate windings[MOST_POINTS];
} boundary_trail;

/* Nothing is crossed between two points whose balls overlap. */
MC_INLINE bool is_clear_between(const winding_block *block, int a, int b) {
    double both = block->clear[a] + block->clear[b];
    return mc_square_between(block->points[a], block->points[b]) < both * both;
}

/* These two take a winding number to another point. Without a survey, they leave out the boundary's change.
 */
static void carry_along_axes(const mc_tree_view *tree, const boundary_survey *survey, const double from[3],
                             const double to[3], mc_estimate *winding) {
    double at[3], next[3];
    for (int axis = 0; axis < 3; axis++)
        at[axis] = next[axis] = mc_judged_coordinate(from[axis]);
    MC_UNROLL
    for (int axis = 0; axis < 3; axis++) {
        next[axis] = mc_judged_coordinate(to[axis]);
        if (next[axis] == at[axis]) continue;
        winding->value -= mc_crossings(tree, at, axis, next[axis]);
        if (survey) add_boundary_step(survey, at, next, winding);
        at[axis] = next[axis];
    }
}

static void carry_winding(const winding_block *block, const boundary_survey *survey, int from, int to,
                          mc_estimate *winding) {
    if (!is_clear_between(block, from, to))
        carry_along_axes(&block->solid->tree, survey, block->points[from], block->points[to], winding);
    else if (survey)
        add_boundary_step(survey, block->points[from], block->points[to], winding);
}

/* A step that touches the boundary is taken again beside it. Marching cubes puts its ends on a grid's rows.
 */
static void follow_step(const winding_block *block, const boundary_survey *survey, int from, int to,
                        mc_estimate *winding) {
    const mc_estimate start = *winding;
    carry_winding(block, survey, from, to, winding);
    if (winding->error < INFINITY) return;
    static const double direction[3] = {0.73, 0.53, 0.41};
    double beside[2][3];
    for (int axis = 0; axis < 3; axis++) {
        beside[0][axis] = block->points[from][axis] + survey->leeway * direction[axis];
        beside[1][axis] = block->points[to][axis] + survey->leeway * direction[axis];
    }
    const double *path[] = {block->points[from], beside[0], beside[1], block->points[to]};
    *winding = start;
    for (int leg = 0; leg < 3 && winding->error < INFINITY; leg++)
        carry_along_axes(&block->solid->tree, survey, path[leg], path[leg + 1], winding);
}

/* For every `stride`th point from `first` to before `end`. */
static bool survey_points(const winding_block *block, int first, int end, int stride, double tolerance,
                          boundary_survey *survey) {
    mc_box box = {{INFINITY, INFINITY, INFINITY}, {-INFINITY, -INFINITY, -INFINITY}};
    for (int n = first; n < MC_MIN(end, block->count); n += stride)
        for (int axis = 0; axis < 3; axis++) {
            box.low[axis] = MC_MIN(block->points[n][axis], box.low[axis]);
            box.high[axis] = MC_MAX(block->points[n][axis], box.high[axis]);
        }
    return survey_boundary(&block->solid->boundary, &box, tolerance, survey);
}

/* Makes point n known, by steps from the first point that each set a bit of n. The trail's survey is for its
 * run. The more points a number serves, the more precise it is made. */
static void follow_boundary(const winding_block *block, boundary_trail *trail, int n) {
    for (int bit = MOST_POINTS; bit > 0; bit /= 2) {
        int to = n & -bit, from = to & (to - 1);
        if (trail->is_known[to]) continue;
        trail->is_known[to] = true;
        mc_estimate *winding = &trail->windings[to];
        *winding = to ? trail->windings[from] : (mc_estimate){0, INFINITY};
        boundary_survey between;
        if (bit < SURVEYED_POINTS)
            follow_step(block, &trail->survey, from, to, winding);
        else if (to && survey_points(block, from, to + 1, bit, trail->tolerance / 4, &between))
            follow_step(block, &between, from, to, winding);
        else
            winding->error = INFINITY;
        if (winding->error < INFINITY || bit == 1) continue;
        double p[3];
        int crossings;
        mc_cast_winding_ray(block->solid, block->points[to], p, &crossings);
        *winding = mc_boundary_sum(block->solid->boundary, p[0], p[1], p[2], 8 * trail->tolerance / bit);
        winding->value += crossings;
    }
}

static mc_estimate tell_side(const winding_block *block, boundary_trail trails[PRECISIONS], int n) {
    int first = n - n % SURVEYED_POINTS, end = first + SURVEYED_POINTS;
    for (int precision = 0; precision < PRECISIONS && block->solid->boundary.edge_count > 0; precision++) {
        boundary_trail *trail = &trails[precision];
        if (trail->surveyed_end != end)
            trail->has_survey = survey_points(block, first, end, 1, trail->tolerance, &trail->survey);
        trail->surveyed_end = end;
        if (!trail->has_survey) break;
        follow_boundary(block, trail, n);
        if (mc_tells_side(trail->windings[n])) return trail->windings[n];
    }
    return mc_estimate_winding(block->solid, block->points[n]);
}

static void find_windings(const winding_block *block, mc_estimate *windings) {
    boundary_trail trails[PRECISIONS];
    for (int precision = 0; precision < PRECISIONS; precision++) {
        trails[precision].tolerance = precision ? 0x1p-17 : 0x1p-13;
        trails[precision].surveyed_end = 0;
        memset(trails[precision].is_known, 0, sizeof trails->is_known);
    }
    mc_box bounds = mc_tree_bounds(&block->solid->tree);
    double longest_square = mc_square_between(bounds.low, bounds.high) / 64; /* beyond it, a ray costs less */
    windings[0] = mc_estimate_winding(block->solid, block->points[0]);
    for (int n = 1; n < block->count; n++) {
        /* On a grid, clearing any bit of n gives a point in line with it, and the lowest gives the nearest.
         */
        int from = n - 1;
        double square = INFINITY;
        bool is_clear = false;
        for (int left = n, other = n - 1; !is_clear; left &= left - 1) {
            double own = mc_square_between(block->points[n], block->points[other]);
            is_clear = is_clear_between(block, n, other);
            if (is_clear || own < square) from = other, square = own;
            if (!left) break;
            other = n - (left & -left);
        }
        windings[n] = windings[from];
        if (block->slope > 0) windings[n].error += block->slope * sqrt(square);
        bool is_carried = windings[n].error < 0.5 && (is_clear || square < longest_square);
        if (is_carried && !is_clear) carry_winding(block, NULL, from, n, &windings[n]);
        if (!is_carried || !mc_tells_side(windings[n])) windings[n] = tell_side(block, trails, n);
    }
}
