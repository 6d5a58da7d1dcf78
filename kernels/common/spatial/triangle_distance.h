/* The point of a triangle that is nearest to another. It has no branch, so loops over either vectorise.
 *
 * The answer lies in the triangle's box, whatever the rounding. Triangles that share the nearest corner or
 * edge give the same bits, so they tie. A flat triangle is its three edges. */
#pragma once
#include "kernels/common/spatial/tree.h"

/* Edge n runs from corner n to the next. */
typedef struct {
    double corners[3][3], edges[3][3];
    double inward[3][3]; /* across each edge, in the triangle's plane */
    double edge_squares[3], edge_reciprocals[3];
    double normal[3], normal_reciprocal; /* of its square */
    mc_box box;
} mc_prepared_triangle;

MC_INLINE double mc_dot3(const double a[3], const double b[3]) {
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2];
}

MC_INLINE void mc_cross3(const double a[3], const double b[3], double out[3]) {
    out[0] = a[1] * b[2] - a[2] * b[1];
    out[1] = a[2] * b[0] - a[0] * b[2];
    out[2] = a[0] * b[1] - a[1] * b[0];
}

MC_INLINE void mc_prepare_triangle(const float corners[3][3], mc_prepared_triangle *triangle) {
    triangle->box = mc_triangle_box(corners);
    MC_UNROLL
    for (int n = 0; n < 3; n++) {
        MC_UNROLL
        for (int axis = 0; axis < 3; axis++) {
            triangle->corners[n][axis] = corners[n][axis];
            triangle->edges[n][axis] = (double)corners[(n + 1) % 3][axis] - corners[n][axis];
        }
        triangle->edge_squares[n] = mc_dot3(triangle->edges[n], triangle->edges[n]);
        triangle->edge_reciprocals[n] = 1 / triangle->edge_squares[n];
    }
    mc_cross3(triangle->edges[0], triangle->edges[1], triangle->normal);
    triangle->normal_reciprocal = 1 / mc_dot3(triangle->normal, triangle->normal);
    MC_UNROLL
    for (int n = 0; n < 3; n++)
        mc_cross3(triangle->normal, triangle->edges[n], triangle->inward[n]);
}

/* A feature has a bit for each corner of the vertex, edge or face that a point lies on. */
enum { MC_FACE_FEATURE = 7 };

/* Measured from the edge's middle, so that its direction does not show. `offsets` lead from the corners to
 * the query. Gives the feature. */
MC_INLINE int mc_nearest_on_edge(const mc_prepared_triangle *triangle, int n, double offsets[3][3],
                                 double nearest[3]) {
    int next = (n + 1) % 3;
    double twice[3] = {offsets[n][0] + offsets[next][0], offsets[n][1] + offsets[next][1],
                       offsets[n][2] + offsets[next][2]};
    double along = mc_dot3(twice, triangle->edges[n]), share = along * triangle->edge_reciprocals[n];
    bool is_before = along <= -triangle->edge_squares[n], is_beyond = along >= triangle->edge_squares[n];
    MC_UNROLL
    for (int axis = 0; axis < 3; axis++) {
        double start = triangle->corners[n][axis], end = triangle->corners[next][axis];
        double between = 0.5 * (start + end + share * triangle->edges[n][axis]);
        between = is_beyond ? end : between;
        nearest[axis] = is_before ? start : between;
    }
    return is_before ? 1 << n : is_beyond ? 1 << next : 1 << n | 1 << next;
}

/* Gives the feature. Straight above the triangle's border, that is the face. */
MC_INLINE int mc_nearest_on_triangle(const mc_prepared_triangle *triangle, const double p[3],
                                     double nearest[3]) {
    double offsets[3][3], best[3] = {0, 0, 0}, other[3], least = INFINITY, clearance = INFINITY;
    int feature = 0;
    MC_UNROLL
    for (int n = 0; n < 9; n++)
        offsets[n / 3][n % 3] = p[n % 3] - triangle->corners[n / 3][n % 3];
    MC_UNROLL
    for (int n = 0; n < 3; n++) {
        int own = mc_nearest_on_edge(triangle, n, offsets, other);
        double square = mc_square_between(p, other), inside = mc_dot3(offsets[n], triangle->inward[n]);
        bool is_nearer = n == 0 || square < least;
        MC_UNROLL
        for (int axis = 0; axis < 3; axis++)
            best[axis] = is_nearer ? other[axis] : best[axis];
        feature = is_nearer ? own : feature;
        least = is_nearer ? square : least;
        clearance = n == 0 ? inside : MC_MIN(inside, clearance);
    }
    double height = mc_dot3(offsets[0], triangle->normal) * triangle->normal_reciprocal;
    MC_UNROLL
    for (int axis = 0; axis < 3; axis++)
        other[axis] = p[axis] - height * triangle->normal[axis];
    /* A sliver's normal may be poor, and then an edge is nearer. Far away, all of them tie. */
    bool is_on_face = (clearance > 0) & (mc_square_between(p, other) <= least);
    MC_UNROLL
    for (int axis = 0; axis < 3; axis++)
        best[axis] = is_on_face ? other[axis] : best[axis];
    mc_clamp_to_box(&triangle->box, best, nearest);
    return clearance >= 0 && triangle->normal_reciprocal < INFINITY ? MC_FACE_FEATURE : feature;
}

/* Never below mc_square_to_box of a box that holds the triangle. */
MC_INLINE double mc_square_to_triangle(const mc_prepared_triangle *triangle, double x, double y, double z) {
    double p[3] = {x, y, z}, nearest[3];
    mc_nearest_on_triangle(triangle, p, nearest);
    return mc_square_between(p, nearest);
}
