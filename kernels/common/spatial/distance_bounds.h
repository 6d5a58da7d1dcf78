/* Bounds in float32 on the distance from a point to a triangle or a box. Searches use them to leave few
 * triangles in the running, and measure those in float64. */
#pragma once
#include "kernels/common/spatial/floats.h"
#include "kernels/common/spatial/tree.h"

/* Far more than the rounding of a bound, as a share of the lengths that go into it. */
#define MC_BOUND_ROUNDING 0x1p-19F
/* More than a length whose square underflows. */
#define MC_TINY_LENGTH 0x1p-61F

/* Whether float32 holds the squares of the lengths between a box of queries and the tree, and tells enough of
 * its triangles apart. */
MC_INLINE bool mc_suits_float32(const mc_tree_view *tree, const mc_box *queries) {
    mc_box bounds = mc_tree_bounds(tree);
    double size = 0, span = 0;
    MC_UNROLL
    for (int axis = 0; axis < 3; axis++) {
        size = MC_MAX(size, bounds.high[axis] - bounds.low[axis]);
        span = MC_MAX(span,
                      MC_MAX(queries->high[axis] - bounds.low[axis], bounds.high[axis] - queries->low[axis]));
    }
    return size > 0x1p-44 && size < 0x1p50 && span < 0x1p8 * size;
}

/* A query as rounded to float32, from where all bounds are measured. */
typedef struct {
    mc_floats at[3];
    mc_floats limit;     /* no further triangle can be the nearest */
    float slack;         /* what that rounding can add to the distance of the nearest triangle, twice over */
    float tree_rounding; /* that of any length within the tree */
} mc_rounded_query;

/* Sets all but `at`, for a query that rounding has `moved`, and whose triangles are within `reach`. */
MC_INLINE void mc_start_query(const mc_tree_view *tree, double moved, double reach, mc_rounded_query *query) {
    moved += 2 * MC_TINY_LENGTH;
    query->limit = mc_floats_all((float)MC_MIN((reach + moved) * (1 + MC_BOUND_ROUNDING), 0x1p62));
    query->slack = (float)(2.5 * moved);
    float sides = 0;
    MC_UNROLL
    for (int axis = 0; axis < 3; axis++)
        sides += tree->nodes->sides[MC_HIGH][axis].of[0] - tree->nodes->sides[MC_LOW][axis].of[0];
    query->tree_rounding = sides * MC_BOUND_ROUNDING;
}

/* Some triangle is no further than `at_most`. */
MC_INLINE void mc_lower_limit(mc_rounded_query *query, mc_floats at_most) {
    query->limit = mc_floats_lesser(at_most + query->slack, query->limit);
}

/* To compare with mc_square_to_child. */
MC_INLINE mc_floats mc_limit_square(const mc_rounded_query *query) {
    return query->limit * query->limit * (1 + MC_BOUND_ROUNDING);
}

MC_INLINE mc_floats mc_square_to_child(const mc_sides sides[2][3], int child, const mc_floats p[3]) {
    mc_floats gap[3];
    MC_UNROLL
    for (int axis = 0; axis < 3; axis++) {
        mc_floats raised = mc_floats_greater(p[axis], mc_floats_all(sides[MC_LOW][axis].of[child]));
        gap[axis] = p[axis] - mc_floats_lesser(raised, mc_floats_all(sides[MC_HIGH][axis].of[child]));
    }
    return mc_floats_dot(gap, gap);
}

/* The square of a vector's length, or a little more, so that it is never lost to underflow. */
MC_INLINE mc_floats mc_padded_square(const mc_floats way[3]) {
    mc_floats square = mc_floats_all(MC_TINY_LENGTH * MC_TINY_LENGTH);
    MC_UNROLL
    for (int axis = 0; axis < 3; axis++)
        square = mc_floats_fma(way[axis], way[axis], square);
    return square;
}

/* A triangle is no nearer than its nearest corner is along any direction, and no further than any point of
 * it. So the bounds below hold however poorly the point and the direction are picked, as they are on a
 * sliver.
 *
 * A glance looks at the centre, and is tight where the triangle is small beside its distance. */
typedef struct {
    mc_floats square;  /* of three times the way from the centre */
    mc_floats nearest; /* the least product of that with the way from a corner */
} mc_glance;

MC_INLINE mc_glance mc_glance_at(const mc_tree_triangle *triangle, const mc_floats p[3]) {
    mc_floats offsets[3][3], way[3];
    MC_UNROLL
    for (int axis = 0; axis < 3; axis++) {
        MC_UNROLL
        for (int n = 0; n < 3; n++)
            offsets[n][axis] = p[axis] - triangle->corners[n][axis];
        way[axis] = offsets[0][axis] + offsets[1][axis] + offsets[2][axis];
    }
    mc_floats nearest = mc_floats_lesser(mc_floats_dot(way, offsets[0]), mc_floats_dot(way, offsets[1]));
    mc_glance glance = {mc_padded_square(way), mc_floats_lesser(nearest, mc_floats_dot(way, offsets[2]))};
    return glance;
}

/* By the least `square` of some glances. */
MC_INLINE void mc_limit_by_centre(mc_rounded_query *query, mc_floats square) {
    mc_lower_limit(query, mc_floats_root(square) * ((1 + MC_BOUND_ROUNDING) / 3) + query->tree_rounding);
}

MC_INLINE mc_flags mc_may_be_nearest(const mc_rounded_query *query, mc_glance glance) {
    mc_floats per_limit = (1 - MC_BOUND_ROUNDING) * mc_floats_reciprocal(query->limit + query->tree_rounding);
    mc_floats length = mc_floats_greater(glance.nearest * per_limit, mc_floats_all(0.0F));
    return length * length <= glance.square;
}

/* Picks the point corner + u first + v second of a triangle, as near as rounding lets it find. `offset` leads
 * from the corner to the query. */
MC_INLINE void mc_pick_near_point(const mc_floats first[3], const mc_floats second[3],
                                  const mc_floats offset[3], mc_floats *u, mc_floats *v) {
    const mc_floats zero = mc_floats_all(0.0F),
                    third[3] = {second[0] - first[0], second[1] - first[1], second[2] - first[2]};
    mc_floats to_first = mc_floats_dot(offset, first), to_second = mc_floats_dot(offset, second);
    mc_floats square1 = mc_floats_dot(first, first), square2 = mc_floats_dot(second, second),
              square3 = mc_floats_dot(third, third), both = mc_floats_dot(first, second);
    mc_floats per_square1 = mc_floats_reciprocal(square1), lean = both * per_square1;
    mc_floats to_third = to_second - to_first + (square1 - both), along1 = to_first * per_square1;
    mc_floats on1 = mc_floats_within_one(along1),
              on2 = mc_floats_within_one(to_second * mc_floats_reciprocal(square2)),
              on3 = mc_floats_within_one(to_third * mc_floats_reciprocal(square3));
    /* What each takes off the square of the distance to the corner. */
    mc_floats gain1 = on1 * mc_floats_fma(-on1, square1, to_first + to_first),
              gain2 = on2 * mc_floats_fma(-on2, square2, to_second + to_second),
              gain3 = mc_floats_fma(on3, mc_floats_fma(-on3, square3, to_third + to_third),
                                    to_first + to_first - square1);
    mc_flags takes2 = gain2 > gain1, takes3 = gain3 > mc_floats_greater(gain1, gain2);
    mc_floats face_v =
        mc_floats_fma(-lean, to_first, to_second) * mc_floats_reciprocal(mc_floats_fma(-lean, both, square2));
    mc_floats face_u = mc_floats_fma(-lean, face_v, along1);
    mc_flags takes_face = (face_u >= 0) & (face_v >= 0) & (face_u + face_v <= 1);
    *u = mc_floats_choose(takes_face, face_u,
                          mc_floats_choose(takes3, 1 - on3, mc_floats_choose(takes2, zero, on1)));
    *v = mc_floats_choose(takes_face, face_v,
                          mc_floats_choose(takes3, on3, mc_floats_choose(takes2, on2, zero)));
}

typedef struct {
    mc_floats at_least, at_most;
} mc_distance_bounds;

/* By such a point, which leaves little more than rounding between the two. */
MC_INLINE mc_distance_bounds mc_bound_triangle(const mc_floats corners[3][3], const mc_floats p[3]) {
    const mc_floats zero = mc_floats_all(0.0F);
    mc_floats first[3], second[3], offset[3], gap[3], extent = zero, u, v;
    MC_UNROLL
    for (int axis = 0; axis < 3; axis++) {
        first[axis] = corners[1][axis] - corners[0][axis];
        second[axis] = corners[2][axis] - corners[0][axis];
        offset[axis] = p[axis] - corners[0][axis];
        extent += mc_floats_magnitude(first[axis]) + mc_floats_magnitude(second[axis]);
    }
    mc_pick_near_point(first, second, offset, &u, &v);
    MC_UNROLL
    for (int axis = 0; axis < 3; axis++)
        gap[axis] = mc_floats_fma(-v, second[axis], mc_floats_fma(-u, first[axis], offset[axis]));
    mc_floats square = mc_padded_square(gap), per_length = mc_floats_reciprocal_root(square);
    mc_floats length = square * per_length, error = (length + extent) * MC_BOUND_ROUNDING;
    mc_floats ahead =
        mc_floats_greater(mc_floats_greater(mc_floats_dot(gap, first), mc_floats_dot(gap, second)), zero);
    mc_distance_bounds bounds = {mc_floats_fma(mc_floats_dot(gap, offset) - ahead, per_length, -error),
                                 length + error};
    return bounds;
}
