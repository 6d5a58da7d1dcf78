/* How often a mesh winds around a point, and so whether the point is inside it.
 *
 * Crossings are counted exactly, for points that are moved as mc_side_of_edge says. So every path of steps
 * along the axes gives the same count, even through edges and vertices. */
#pragma once
#include "kernels/common/spatial/boundary.h"
#include "kernels/common/spatial/tree_overlaps.h"
#include "kernels/common/spatial/winding_cells.h"

/* A tree of triangles, with what it needs to have an inside. */
typedef struct {
    mc_tree_view tree;
    const mc_winding_cells *cells; /* only if there is no boundary */
    mc_boundary boundary;
} mc_solid;

/* mc_orient3d of a moved point. It is 0 only if the triangle has no area. */
MC_INLINE int mc_side_of_triangle(const float corners[3][3], const double p[3]) {
    const double a[3] = {corners[0][0], corners[0][1], corners[0][2]},
                 b[3] = {corners[1][0], corners[1][1], corners[1][2]},
                 c[3] = {corners[2][0], corners[2][1], corners[2][2]};
    int side = mc_orient3d(a, b, c, p);
    if (!side) side = mc_orient2d(a[1], a[2], b[1], b[2], c[1], c[2]);
    if (!side) side = mc_orient2d(a[2], a[0], b[2], b[0], c[2], c[0]);
    return side ? side : mc_orient2d(a[0], a[1], b[0], b[1], c[0], c[1]);
}

/* The same for a point on a line along `axis` that goes through the triangle, whose normal has the sign
 * `facing` on that axis. */
MC_INLINE int mc_side_along(const float corners[3][3], const double p[3], int axis, int facing) {
    if (p[axis] < mc_least_of(corners[0][axis], corners[1][axis], corners[2][axis])) return -facing;
    if (p[axis] >= mc_most_of(corners[0][axis], corners[1][axis], corners[2][axis])) return facing;
    return mc_side_of_triangle(corners, p);
}

/* 1 if a step along `axis` from p to q crosses the triangle from its back, -1 if from its front, or else 0.
 */
MC_INLINE int mc_crossing_of(const float corners[3][3], const double p[3], const double q[3], int axis) {
    int facing = mc_side_of_edge(corners[0], corners[1], p, axis);
    if (!facing || facing != mc_side_of_edge(corners[1], corners[2], p, axis) ||
        facing != mc_side_of_edge(corners[2], corners[0], p, axis))
        return 0;
    return (mc_side_along(corners, q, axis, facing) - mc_side_along(corners, p, axis, facing)) / 2;
}

/* The sum of those for a step from p to the coordinate `end`, which may be infinite. */
MC_INLINE int mc_crossings(const mc_tree_view *tree, const double p[3], int axis, double end) {
    double q[3];
    mc_box step;
    MC_UNROLL
    for (int n = 0; n < 3; n++) {
        q[n] = n == axis ? end : p[n];
        step.low[n] = MC_MIN(p[n], q[n]);
        step.high[n] = MC_MAX(p[n], q[n]);
    }
    int crossings = 0;
    mc_box_walk walk;
    mc_start_box_walk(tree, &step, &walk);
    for (uint32_t slot; mc_next_overlap(tree, MC_TREE_OF_TRIANGLES, &walk, &slot);)
        crossings += mc_crossing_of(mc_triangle_in(tree, slot)->corners, p, q, axis);
    return crossings;
}

/* Keeps a coordinate from being too small for the predicates. It stays on its side of every float32. */
MC_INLINE double mc_judged_coordinate(double value) {
    return value != 0 && fabs(value) < 0x1p-300 ? copysign(0x1p-300, value) : value;
}

/* Sets `crossings` to those of a ray from the point, and gives whether the boundary's sum is to be added. */
MC_INLINE bool mc_cast_winding_ray(const mc_solid *solid, const double given[3], double p[3],
                                   int *crossings) {
    bool is_near = true;
    MC_UNROLL
    for (int axis = 0; axis < 3; axis++) {
        p[axis] = mc_judged_coordinate(given[axis]);
        is_near &= fabs(p[axis]) < 0x1p200;
    }
    *crossings = 0;
    if (!is_near) return false;
    bool is_open = solid->boundary.edge_count > 0;
    double end = INFINITY;
    if (is_open || mc_look_up_winding(solid->cells, p, crossings, &end))
        *crossings += mc_crossings(&solid->tree, p, 2, end);
    return is_open;
}

/* Winding numbers are multiples of this, so that one in the plane of a flat hole is 1/2 exactly. */
#define MC_WINDING_STEP 0x1p-36

MC_INLINE double mc_exact_winding(const mc_solid *solid, const double p[3], int crossings) {
    double sum = mc_boundary_sum(solid->boundary, p[0], p[1], p[2], 0).value;
    return crossings + rint(sum * (1 / MC_WINDING_STEP)) * MC_WINDING_STEP;
}

MC_INLINE double mc_winding(const mc_solid *solid, const double given[3]) {
    if (given[0] != given[0] || given[1] != given[1] || given[2] != given[2]) return NAN;
    double p[3];
    int crossings;
    return mc_cast_winding_ray(solid, given, p, &crossings) ? mc_exact_winding(solid, p, crossings)
                                                            : crossings;
}

MC_INLINE bool mc_is_inside(double winding) { return fabs(winding) >= 0.5; }

/* Whether the estimate is inside just if the winding number is. The margin is for the rounding of both. */
MC_INLINE bool mc_tells_side(mc_estimate winding) {
    return fabs(fabs(winding.value) - 0.5) > winding.error + 0x1p-24;
}

/* The winding number, as precisely as it takes to tell the side. */
MC_INLINE mc_estimate mc_estimate_winding(const mc_solid *solid, const double given[3]) {
    double p[3];
    int crossings;
    bool is_open = mc_cast_winding_ray(solid, given, p, &crossings);
    mc_estimate winding = {(double)crossings, 0};
    if (!is_open) return winding;
    /* An estimate is far better than its bound, so it shows how small the next bound must be. That goes about
     * as the tolerance to the power 2/3. */
    enum { FEW_EDGES = 16, MOST_WALKS = 3 };
    double tolerance = 0x1p-8;
    for (int walk = 0; walk < MOST_WALKS && solid->boundary.edge_count > FEW_EDGES && tolerance > 0x1p-30;
         walk++) {
        winding = mc_boundary_sum(solid->boundary, p[0], p[1], p[2], tolerance);
        winding.value += crossings;
        if (mc_tells_side(winding)) return winding;
        double share = 0.6 * fabs(fabs(winding.value) - 0.5) / (winding.error + 0x1p-24);
        tolerance *= share * sqrt(share);
    }
    winding.value = mc_exact_winding(solid, p, crossings);
    winding.error = 0;
    return winding;
}
