/* Where a loop's vertex goes: by least squares onto the tangent planes at its crossings. The widest pair of
 * planes says whether they meet in an edge or a corner (Kobbelt and others, Feature Sensitive Surface
 * Extraction from Volume Data, 2001). */
#pragma once
#include "kernels/common/surface/dual.h"

/* A plane makes a corner if the sine of its normal's lean along the sharp edge is more. */
#define MC_CORNER_SINE 0.45

typedef struct {
    uint64_t sides;          /* four bits each */
    const uint32_t *numbers; /* of their crossings */
    int length;
} mc_dual_loop;

MC_INLINE mc_float4 mc_point_on_side(const mc_dual_side *side, mc_float4 plane) {
    return side->start + side->along * plane[3];
}

MC_INLINE mc_vector mc_loop_outward(const mc_dual *a, mc_dual_loop loop, int n) {
    return mc_float4_vector(a->crossings[loop.numbers[n]].plane);
}

MC_INLINE mc_vector mc_loop_point(const mc_dual *a, mc_dual_loop loop, int n) {
    return mc_float4_vector(
        mc_point_on_side(&a->table->sides[mc_case_edge(loop.sides, n)], a->crossings[loop.numbers[n]].plane));
}

/* Along the line in which the widest pair of planes meets, and as long as the sine of their angle. */
MC_INLINE mc_vector mc_widest_crease(const mc_dual *a, mc_dual_loop loop) {
    mc_vector widest = mc_vector_of(0, 0, 0);
    double most = 0;
    for (int n = 1; n < loop.length; n++)
        for (int earlier = 0; earlier < n; earlier++) {
            mc_vector crease =
                mc_vector_cross(mc_loop_outward(a, loop, n), mc_loop_outward(a, loop, earlier));
            double size = mc_vector_dot(crease, crease);
            widest.x = size > most ? crease.x : widest.x;
            widest.y = size > most ? crease.y : widest.y;
            widest.z = size > most ? crease.z : widest.z;
            most = MC_MAX(size, most);
        }
    return widest;
}

/* The normal equations of a point's distances from planes. */
typedef struct {
    mc_vector x, y, z, right;
} mc_plane_sums;

MC_INLINE void mc_add_plane(mc_plane_sums *sums, mc_vector normal, double distance) {
    sums->x = mc_vector_add(sums->x, normal.x, normal);
    sums->y = mc_vector_add(sums->y, normal.y, normal);
    sums->z = mc_vector_add(sums->z, normal.z, normal);
    sums->right = mc_vector_add(sums->right, distance, normal);
}

/* The corner, or else the point of the sharp edge that is nearest to `centre`. */
MC_INLINE mc_vector mc_meeting_point(const mc_dual *a, mc_dual_loop loop, mc_vector centre,
                                     mc_vector crease) {
    mc_vector zero = mc_vector_of(0, 0, 0);
    mc_plane_sums sums = {zero, zero, zero, zero};
    double lean = 0;
    for (int n = 0; n < loop.length; n++) {
        mc_vector outward = mc_loop_outward(a, loop, n);
        mc_add_plane(&sums, outward,
                     mc_vector_dot(outward, mc_vector_add(mc_loop_point(a, loop, n), -1, centre)));
        double own = fabs(mc_vector_dot(outward, crease));
        lean = MC_MAX(lean, own);
    }
    if (lean * lean <= MC_CORNER_SINE * MC_CORNER_SINE * mc_vector_dot(crease, crease))
        mc_add_plane(&sums, mc_vector_scale(crease, 16), 0);
    mc_vector yz = mc_vector_cross(sums.y, sums.z), zx = mc_vector_cross(sums.z, sums.x),
              xy = mc_vector_cross(sums.x, sums.y);
    mc_vector step = mc_vector_of(mc_vector_dot(yz, sums.right), mc_vector_dot(zx, sums.right),
                                  mc_vector_dot(xy, sums.right));
    return mc_vector_add(centre, 1 / mc_vector_dot(sums.x, yz), step);
}

/* Over a loop's crossings: their points, their normals, and the products of those. */
typedef struct {
    mc_float4 points, outward, products;
} mc_loop_sums;

MC_INLINE mc_loop_sums mc_no_crossings(void) {
    mc_float4 zero = {0, 0, 0, 0};
    mc_loop_sums sums = {zero, zero, zero};
    return sums;
}

MC_INLINE void mc_add_crossing(mc_loop_sums *sums, const mc_dual_side *side, mc_float4 plane) {
    mc_float4 point = mc_point_on_side(side, plane);
    sums->points = sums->points + point;
    sums->outward = sums->outward + plane;
    sums->products = sums->products + plane * point;
}

/* A smooth surface lies halfway between the mean of the crossings and their tangent planes. Gives whether the
 * planes are so much alike that it is sure to be smooth. */
MC_INLINE bool mc_fit_smooth_loop(const mc_dual *a, int length, const mc_loop_sums *sums, mc_dual_fit *fit) {
    float share = 1 / (float)length;
    mc_float4 centre = sums->points * share, outward = sums->outward * share;
    float depth = mc_float4_sum(sums->products * share - outward * centre);
    fit->centre = centre;
    fit->outward = outward;
    fit->at = centre + outward * (0.5F * depth);
    fit->is_sharp = false;
    return mc_float4_dot(outward, outward) > 1 - a->least_spread;
}

/* Changes that fit if the planes do meet in an edge or a corner. */
MC_INLINE void mc_fit_sharp_loop(const mc_dual *a, mc_dual_loop loop, mc_dual_fit *fit) {
    mc_vector crease = mc_widest_crease(a, loop);
    fit->is_sharp = mc_vector_dot(crease, crease) > a->crease_sine * a->crease_sine;
    if (fit->is_sharp)
        fit->at = mc_float4_from(mc_meeting_point(a, loop, mc_float4_vector(fit->centre), crease), 0);
}
