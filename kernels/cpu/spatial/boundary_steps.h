/* How much the winding number changes over straight steps within a ball, apart from its jumps at triangles.
 * Its gradient is the field of Biot and Savart, to which a short edge e at r adds (r x e) / (4 pi |r|^3).
 * That falls off faster than the edge's share of the number itself, and knows no ray. So the far edges are
 * summed once, into a linear field, and only the near ones are looked at for each step. */
#pragma once
#include <stddef.h>

#include "kernels/common/core/vector.h"
#include "kernels/common/spatial/boundary.h"
#include "kernels/common/spatial/tree.h"

enum { MOST_NEAR_EDGES = 2048 };

/* At d from the centre, the far edges' field is gradient + flow x d + d.x bend[0] + d.y bend[1] + d.z
 * bend[2], and is off by at most error + growth |d|^2. */
typedef struct {
    mc_vector centre, gradient, flow, bend[3];
    double error, growth, tolerance;
    double radius, leeway; /* the ball holds a box, and all that is within the leeway of it */
    int near_count;
    const mc_boundary_edge *near[MOST_NEAR_EDGES];
} boundary_survey;

MC_INLINE mc_vector vector_of(const double v[3]) { return mc_vector_of(v[0], v[1], v[2]); }
MC_INLINE double length_of(mc_vector v) { return sqrt(mc_vector_dot(v, v)); }

/* Expands to the first order about both centres. An edge's second derivative is at most 6 |e| / (4 pi |r|^4).
 */
MC_INLINE bool add_far_cluster(const mc_edge_cluster *cluster, boundary_survey *survey) {
    mc_vector r = mc_vector_add(vector_of(cluster->centre), -1, survey->centre);
    double square = mc_vector_dot(r, r), distance = sqrt(square), radius = survey->radius;
    double gap = distance - cluster->radius - radius, curvature = 0.75 / MC_PI / (gap * gap * (gap * gap));
    if (!(gap > 0 &&
          curvature * (cluster->inertia + cluster->length * radius * radius) * radius < survey->tolerance))
        return false;
    survey->error += curvature * cluster->inertia;
    survey->growth += curvature * cluster->length;

    const double(*moment)[3] = cluster->moment;
    double inverse = 1 / square, factor = 0.25 / MC_PI * inverse * (inverse * distance);
    const double slopes[3] = {3 * inverse * r.x, 3 * inverse * r.y, 3 * inverse * r.z};
    mc_vector step = vector_of(cluster->step), field = mc_vector_cross(r, step), shifted = step;
    mc_vector twist = {moment[1][2] - moment[2][1], moment[2][0] - moment[0][2], moment[0][1] - moment[1][0]};
    MC_UNROLL
    for (int axis = 0; axis < 3; axis++) {
        shifted = mc_vector_add(shifted, -slopes[axis], vector_of(moment[axis]));
        survey->bend[axis] = mc_vector_add(survey->bend[axis], factor * slopes[axis], field);
    }
    survey->gradient =
        mc_vector_add(survey->gradient, factor, mc_vector_add(mc_vector_cross(r, shifted), 1, twist));
    survey->flow = mc_vector_add(survey->flow, factor, step);
    return true;
}

/* For steps within a box. Over one as long as the radius, each far cluster adds
 * less than `tolerance` to the error. False if too many edges are near. */
static bool survey_boundary(const mc_boundary *boundary, const mc_box *box, double tolerance,
                            boundary_survey *survey) {
    mc_vector low = vector_of(box->low), high = vector_of(box->high);
    memset(survey, 0, offsetof(boundary_survey, near));
    survey->centre = mc_vector_scale(mc_vector_add(low, 1, high), 0.5);
    survey->tolerance = tolerance;
    double diagonal = length_of(mc_vector_add(high, -1, low));
    survey->leeway = diagonal / 128;
    survey->radius = diagonal / 2 + survey->leeway + 0x1p-40 * length_of(survey->centre);
    mc_cluster_cursor at = mc_root_cluster(boundary->edge_count);
    for (;;) {
        if (!add_far_cluster(&boundary->clusters[at.first + at.index], survey)) {
            if (at.bits > MC_LEAF_CLUSTER_BITS) {
                mc_enter_cluster(boundary->edge_count, &at);
                continue;
            }
            int64_t end = MC_MIN((at.index + 1) << at.bits, boundary->edge_count);
            for (int64_t edge = at.index << at.bits; edge < end; edge++) {
                mc_edge_cluster alone = mc_cluster_of_edge(&boundary->edges[edge]);
                if (add_far_cluster(&alone, survey)) continue;
                if (survey->near_count == MOST_NEAR_EDGES) return false;
                survey->near[survey->near_count++] = &boundary->edges[edge];
            }
        }
        if (!mc_pass_cluster(boundary->edge_count, &at)) return true;
    }
}

/* The solid angle of the parallelogram that an edge sweeps, as two triangles: Van Oosterom and Strackee, The
 * Solid Angle of a Plane Triangle (1983). The error is infinite if the step may touch the edge. */
static mc_estimate sweep_exactly(const mc_boundary_edge *edge, mc_vector from, mc_vector to) {
    mc_vector corners[4];
    double lengths[4], longest = 0, cosines[2];
    MC_UNROLL
    for (int n = 0; n < 4; n++) {
        corners[n] = mc_vector_add(mc_vector_at(n % 3 ? edge->to : edge->from, 0), -1, n < 2 ? from : to);
        lengths[n] = length_of(corners[n]);
        longest = MC_MAX(longest, lengths[n]);
    }
    MC_UNROLL
    for (int n = 1; n < 4; n += 2)
        cosines[n / 2] = lengths[n] * (lengths[0] * lengths[2] + mc_vector_dot(corners[0], corners[2])) +
                         lengths[0] * mc_vector_dot(corners[n], corners[2]) +
                         lengths[2] * mc_vector_dot(corners[n], corners[0]);
    double volume = mc_vector_dot(corners[0], mc_vector_cross(corners[2], corners[1]));
    double least = 0x1p-20 * longest * longest * longest;
    bool is_apart = fabs(volume) > least || MC_MIN(cosines[0], cosines[1]) > least;
    double turns =
        mc_turns_to(fabs(volume * (cosines[0] + cosines[1])), cosines[0] * cosines[1] - volume * volume);
    return (mc_estimate){copysign(turns, volume), is_apart ? 0x1p-24 : INFINITY};
}

/* By the field between the two middles, if that will do. A share below 1/8 keeps the edge and the step 3/4 of
 * that distance apart, so the second derivative bounds the error by share^2 / 31. */
MC_INLINE mc_estimate sweep_edge(const mc_boundary_edge *edge, mc_vector from, mc_vector to,
                                 double tolerance) {
    mc_vector start = mc_vector_at(edge->from, 0),
              along = mc_vector_add(mc_vector_at(edge->to, 0), -1, start);
    mc_vector way = mc_vector_add(to, -1, from);
    mc_vector r = mc_vector_add(mc_vector_add(start, -1, from), 0.5, mc_vector_add(along, -1, way));
    double inverse = 1 / mc_vector_dot(r, r);
    double share = (mc_vector_dot(along, along) + mc_vector_dot(way, way)) * inverse,
           error = share * share * (1.0 / 31);
    if (!(share < 0.125 && error < tolerance)) return sweep_exactly(edge, from, to);
    double volume = mc_vector_dot(way, mc_vector_cross(r, along));
    return (mc_estimate){0.25 / MC_PI * volume * inverse * sqrt(inverse), error};
}

static void add_boundary_step(const boundary_survey *survey, const double start[3], const double end[3],
                              mc_estimate *winding) {
    mc_vector from = vector_of(start), to = vector_of(end), way = mc_vector_add(to, -1, from);
    mc_vector middle = mc_vector_add(mc_vector_add(from, -1, survey->centre), 0.5, way);
    mc_vector field = mc_vector_add(survey->gradient, 1, mc_vector_cross(survey->flow, middle));
    field = mc_vector_add(field, middle.x, survey->bend[0]);
    field = mc_vector_add(field, middle.y, survey->bend[1]);
    field = mc_vector_add(field, middle.z, survey->bend[2]);
    double square = mc_vector_dot(way, way), mean_square = mc_vector_dot(middle, middle) + square / 12;
    double value = mc_vector_dot(field, way),
           error = sqrt(square) * (survey->error + survey->growth * mean_square);
    for (int n = 0; n < survey->near_count; n++) {
        mc_estimate swept = sweep_edge(survey->near[n], from, to, survey->tolerance / 2);
        value += swept.value * survey->near[n]->uses;
        error += swept.error * fabsf(survey->near[n]->uses);
    }
    winding->value += value;
    winding->error += error;
}
