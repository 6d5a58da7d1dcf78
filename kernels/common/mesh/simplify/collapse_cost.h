/* What the collapse of an edge costs, where it puts its vertex, and whether its faces allow it.
 *
 * The cost is the sum of the squares of the volumes that the faces sweep, as in Lindstrom and Turk, Fast and
 * Memory Efficient Polygonal Simplification (1998). It needs nothing but the mesh as it stands. Vectors here
 * lead from the vertex that proposes the collapse. */
#pragma once
#include "kernels/common/mesh/simplify/history.h"
#include "kernels/common/mesh/simplify/ring_view.h"

/* A step whose sweep is no more than this share of the most that it could be lies in all the planes, but for
 * rounding. It *slides*. */
#define MC_SWEEP_OF_SLIDE 1e-10

/* Faces through one point, by their normals, each as long as twice the area. */
typedef struct {
    double xx, xy, xz, yy, yz, zz;
    mc_vector sum;
} mc_planes;

MC_INLINE uint32_t mc_cost_of(double value) {
    return value > 0 ? (uint32_t)(mc_word_of_float64(value) >> 47) : 0;
}

/* Planes for each lane, without the sum. */
typedef struct {
    mc_quartet_reals xx, xy, xz, yy, yz, zz;
} mc_quartet_planes;

MC_INLINE void mc_add_quartet_planes(mc_quartet_planes *planes, mc_quartet_vector normal) {
    planes->xx += normal.x * normal.x;
    planes->xy += normal.x * normal.y;
    planes->xz += normal.x * normal.z;
    planes->yy += normal.y * normal.y;
    planes->yz += normal.y * normal.z;
    planes->zz += normal.z * normal.z;
}

MC_INLINE mc_quartet_planes mc_planes_in_all_lanes(const mc_planes *p) {
    const mc_quartet_planes all = {mc_real_in_all_lanes(p->xx), mc_real_in_all_lanes(p->xy),
                                   mc_real_in_all_lanes(p->xz), mc_real_in_all_lanes(p->yy),
                                   mc_real_in_all_lanes(p->yz), mc_real_in_all_lanes(p->zz)};
    return all;
}

/* Without the faces at `left_out`, unless that is MC_NO_ROW. */
MC_INLINE mc_planes mc_planes_of_ring(const mc_ring_view *ring, uint32_t left_out) {
    mc_quartet_planes p = {0};
    mc_quartet_vector sum = {0};
    MC_EACH_GROUP(group, ring->groups) {
        mc_quartet_vector normal = ring->normals[group];
        if (left_out != MC_NO_ROW) normal = mc_no_vector_where(mc_ends_at(ring, group, left_out), normal);
        mc_add_quartet_planes(&p, normal);
        sum.x += normal.x;
        sum.y += normal.y;
        sum.z += normal.z;
    }
    const mc_planes planes = {mc_sum_of_lanes(p.xx),
                              mc_sum_of_lanes(p.xy),
                              mc_sum_of_lanes(p.xz),
                              mc_sum_of_lanes(p.yy),
                              mc_sum_of_lanes(p.yz),
                              mc_sum_of_lanes(p.zz),
                              {mc_sum_of_lanes(sum.x), mc_sum_of_lanes(sum.y), mc_sum_of_lanes(sum.z)}};
    return planes;
}

MC_INLINE mc_vector mc_planes_times(const mc_planes *p, mc_vector v) {
    return mc_vector_of(p->xx * v.x + p->xy * v.y + p->xz * v.z, p->xy * v.x + p->yy * v.y + p->yz * v.z,
                        p->xz * v.x + p->yz * v.y + p->zz * v.z);
}

MC_INLINE double mc_planes_trace(const mc_planes *planes) { return planes->xx + planes->yy + planes->zz; }

/* The cost of moving their common point by `step`. */
MC_INLINE double mc_sweep(const mc_planes *planes, mc_vector step) {
    return mc_vector_dot(step, mc_planes_times(planes, step));
}

MC_INLINE bool mc_slides(const mc_planes *planes, mc_vector step) {
    return mc_sweep(planes, step) <=
           MC_SWEEP_OF_SLIDE * (mc_planes_trace(planes) * mc_vector_dot(step, step));
}

/* The costs of four steps. A slide is cheaper than any other, and short slides come first. */
MC_INLINE mc_quartet_words mc_step_costs(const mc_quartet_planes *p, mc_quartet_vector step) {
    const mc_quartet_reals size = (p->xx + p->yy + p->zz) * mc_quartet_vector_dot(step, step);
    const mc_quartet_reals sweep = step.x * (p->xx * step.x + 2 * p->xy * step.y + 2 * p->xz * step.z) +
                                   step.y * (p->yy * step.y + 2 * p->yz * step.z) + step.z * (p->zz * step.z);
    return mc_high_words(mc_choose_reals(sweep <= MC_SWEEP_OF_SLIDE * size, 0x1p-100 * size, sweep)) >>
           (47 - 32);
}

/* The edge from a vertex to its partner, with the faces around the two. */
typedef struct {
    mc_planes planes[2]; /* only the first has the faces on the edge */
    mc_vector edge;
    double volume_weight; /* of the square of the change in the enclosed volume */
} mc_edge_collapse;

MC_INLINE double mc_collapse_cost(const mc_edge_collapse *collapse, mc_vector place) {
    mc_vector from_partner = mc_vector_add(place, -1, collapse->edge);
    double volume =
        mc_vector_dot(collapse->planes[0].sum, place) + mc_vector_dot(collapse->planes[1].sum, from_partner);
    return mc_sweep(&collapse->planes[0], place) + mc_sweep(&collapse->planes[1], from_partner) +
           collapse->volume_weight * volume * volume;
}

/* The cheapest place, drawn a little towards `near`, which decides where the planes do not. */
MC_INLINE mc_vector mc_cheapest_place(const mc_edge_collapse *collapse, mc_vector near) {
    const mc_planes *own = &collapse->planes[0], *other = &collapse->planes[1];
    double trace = mc_planes_trace(own) + mc_planes_trace(other), pull = 1e-3 * trace, scale = 1 / trace;
    mc_vector sum = mc_vector_add(own->sum, 1, other->sum);
    mc_vector weighted = mc_vector_scale(sum, collapse->volume_weight);
    mc_planes m = {own->xx + other->xx + pull + weighted.x * sum.x,
                   own->xy + other->xy + weighted.x * sum.y,
                   own->xz + other->xz + weighted.x * sum.z,
                   own->yy + other->yy + pull + weighted.y * sum.y,
                   own->yz + other->yz + weighted.y * sum.z,
                   own->zz + other->zz + pull + weighted.z * sum.z,
                   sum};
    mc_vector wanted = mc_vector_add(mc_planes_times(other, collapse->edge), pull, near);
    wanted = mc_vector_add(wanted, collapse->volume_weight * mc_vector_dot(other->sum, collapse->edge), sum);

    mc_vector x = mc_vector_scale(mc_vector_of(m.xx, m.xy, m.xz), scale),
              y = mc_vector_scale(mc_vector_of(m.xy, m.yy, m.yz), scale),
              z = mc_vector_scale(mc_vector_of(m.xz, m.yz, m.zz), scale), across = mc_vector_cross(y, z);
    mc_vector solved =
        mc_vector_of(mc_vector_dot(across, wanted), mc_vector_dot(mc_vector_cross(z, x), wanted),
                     mc_vector_dot(mc_vector_cross(x, y), wanted));
    return mc_vector_scale(solved, scale / mc_vector_dot(x, across));
}

/* The square of a number that no face's area is below, unless it is thin. */
MC_INLINE mc_quartet_reals mc_square_of_size(mc_quartet_vector from, mc_quartet_vector to) {
    const mc_quartet_reals size = mc_quartet_vector_dot(from, from) + mc_quartet_vector_dot(to, to);
    return size * size;
}

typedef struct {
    double least_cosine_square; /* of a face's turn */
    double least_shape_square;  /* of its area over its size, unless that hardly falls */
    double most_height_square;  /* of the new place above its plane */
} mc_face_limits;

/* Whether the faces of a ring stay within the limits when their common vertex moves. Those at `partner` go,
 * and a flat face may become anything. */
MC_INLINE bool mc_ring_may_move(const mc_ring_view *ring, uint32_t partner, mc_vector move,
                                const mc_face_limits *limits) {
    const mc_quartet_vector step = mc_vector_in_all_lanes(move);
    MC_EACH_GROUP(group, ring->groups) {
        const mc_quartet_vector from = ring->from[group].step, to = ring->to[group].step,
                                new_from = mc_quartet_vector_minus(from, step),
                                new_to = mc_quartet_vector_minus(to, step), before = ring->normals[group],
                                after = mc_quartet_vector_cross(new_from, new_to);
        const mc_quartet_reals old_square = mc_zero_where(mc_ends_at(ring, group, partner),
                                                          mc_quartet_vector_dot(before, before)),
                               new_square = mc_quartet_vector_dot(after, after),
                               along = mc_quartet_vector_dot(before, after),
                               height = mc_quartet_vector_dot(before, step),
                               size = mc_square_of_size(new_from, new_to);
        const mc_quartet_truths turns_little = (along > 0) & (along * along > limits->least_cosine_square *
                                                                                  old_square * new_square),
                                stays_near = height * height <= limits->most_height_square * old_square,
                                keeps_shape =
                                    (new_square >= limits->least_shape_square * size) |
                                    (new_square * mc_square_of_size(from, to) >= 0.8 * old_square * size);
        if (!mc_holds_in_all_lanes((old_square == 0) | (turns_little & stays_near & keeps_shape)))
            return false;
    }
    return true;
}
