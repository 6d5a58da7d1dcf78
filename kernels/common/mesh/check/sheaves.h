/* Tight bounds for long thin triangles, whose boxes would all touch, as those of a fan do.
 *
 * The *sheaf* of a node is two boxes, one around each end of its triangles. They all lie in the hull of the
 * two. */
#pragma once
#include "kernels/common/mesh/check/crossing.h"
#include "kernels/common/spatial/tree.h"

#define MC_MANY_VERTICES (~0U)

typedef struct {
    float low[3], high[3];
    uint32_t vertex; /* the only one there, or MC_MANY_VERTICES */
} mc_sheaf_end;

typedef struct {
    mc_sheaf_end ends[2];
} mc_sheaf;

MC_INLINE mc_sheaf_end mc_end_at_corner(const mc_numbered_triangle *triangle, int corner) {
    const float *at = triangle->corners[corner];
    mc_sheaf_end end = {{at[0], at[1], at[2]}, {at[0], at[1], at[2]}, triangle->vertices[corner]};
    return end;
}

MC_INLINE void mc_widen_end(mc_sheaf_end *end, mc_sheaf_end other) {
    MC_UNROLL
    for (int axis = 0; axis < 3; axis++) {
        end->low[axis] = MC_MIN(end->low[axis], other.low[axis]);
        end->high[axis] = MC_MAX(end->high[axis], other.high[axis]);
    }
    if (end->vertex != other.vertex) end->vertex = MC_MANY_VERTICES;
}

MC_INLINE mc_vector mc_middle_of_end(const mc_sheaf_end *end) {
    return mc_vector_scale(mc_vector_add(mc_vector_at(end->low, 0), 1, mc_vector_at(end->high, 0)), 0.5);
}

MC_INLINE mc_vector mc_along_sheaf(const mc_sheaf *sheaf) {
    return mc_vector_add(mc_middle_of_end(&sheaf->ends[1]), -1, mc_middle_of_end(&sheaf->ends[0]));
}

/* Its shortest edge is one end. */
MC_INLINE mc_sheaf mc_sheaf_of_triangle(const mc_numbered_triangle *triangle) {
    int tip = 0;
    double least = INFINITY;
    for (int n = 0; n < 3; n++) {
        mc_vector edge = mc_vector_add(mc_vector_at(triangle->corners[(n + 1) % 3], 0), -1,
                                       mc_vector_at(triangle->corners[(n + 2) % 3], 0));
        if (mc_vector_dot(edge, edge) >= least) continue;
        least = mc_vector_dot(edge, edge);
        tip = n;
    }
    mc_sheaf sheaf = {{mc_end_at_corner(triangle, tip), mc_end_at_corner(triangle, (tip + 1) % 3)}};
    mc_widen_end(&sheaf.ends[1], mc_end_at_corner(triangle, (tip + 2) % 3));
    return sheaf;
}

MC_INLINE void mc_widen_sheaf(mc_sheaf *sheaf, const mc_sheaf *other) {
    uint32_t tip = sheaf->ends[0].vertex;
    bool shares_tip = tip != MC_MANY_VERTICES && tip == other->ends[0].vertex;
    int turns = !shares_tip && mc_vector_dot(mc_along_sheaf(sheaf), mc_along_sheaf(other)) < 0;
    mc_widen_end(&sheaf->ends[0], other->ends[turns]);
    mc_widen_end(&sheaf->ends[1], other->ends[1 - turns]);
}

/* Whether the whole box is further along `direction` than `point` is, whatever the rounding. */
MC_INLINE bool mc_box_is_ahead(const float low[3], const float high[3], const float point[3],
                               mc_vector direction) {
    const double steps[3] = {direction.x, direction.y, direction.z};
    double lead = 0, size = 0;
    MC_UNROLL
    for (int axis = 0; axis < 3; axis++) {
        double term = steps[axis] * ((double)(steps[axis] > 0 ? low[axis] : high[axis]) - point[axis]);
        lead += term;
        size += fabs(term);
    }
    return lead > 0x1p-49 * size + 0x1p-1000;
}

MC_INLINE bool mc_sheaf_is_ahead(const mc_sheaf *sheaf, const mc_numbered_triangle *triangle,
                                 mc_vector direction) {
    for (int n = 0; n < 6; n++)
        if (!mc_box_is_ahead(sheaf->ends[n % 2].low, sheaf->ends[n % 2].high, triangle->corners[n / 2],
                             direction))
            return false;
    return true;
}

/* For a triangle whose corner `hub` is the sheaf's near end: whether a plane through that parts the two. */
MC_INLINE bool mc_parts_at_hub(const mc_sheaf_end *far, const mc_numbered_triangle *triangle, int hub) {
    const float *at = triangle->corners[hub], *next = triangle->corners[(hub + 1) % 3],
                *last = triangle->corners[(hub + 2) % 3];
    mc_vector own = mc_vector_add(mc_vector_add(mc_vector_at(next, 0), 1, mc_vector_at(last, 0)), -2,
                                  mc_vector_at(at, 0));
    mc_vector other = mc_vector_add(mc_middle_of_end(far), -1, mc_vector_at(at, 0));
    mc_vector direction = mc_vector_add(mc_vector_unit(other), -1, mc_vector_unit(own));
    return mc_box_is_ahead(far->low, far->high, at, direction) && mc_box_is_ahead(at, at, next, direction) &&
           mc_box_is_ahead(at, at, last, direction);
}

/* True only if the triangle crosses none of the sheaf's. It tries the directions that part two thin rods. */
MC_INLINE bool mc_misses_sheaf(const mc_sheaf *sheaf, const mc_numbered_triangle *triangle) {
    for (int n = 0; n < 6; n++)
        if (sheaf->ends[n % 2].vertex == triangle->vertices[n / 2])
            return mc_parts_at_hub(&sheaf->ends[1 - n % 2], triangle, n / 2);
    const mc_sheaf own = mc_sheaf_of_triangle(triangle);
    mc_vector along = mc_vector_unit(mc_along_sheaf(&own)),
              across = mc_vector_cross(along, mc_along_sheaf(sheaf));
    mc_vector gap =
        mc_vector_add(mc_vector_add(mc_middle_of_end(&sheaf->ends[0]), 0.5, mc_along_sheaf(sheaf)), -1,
                      mc_middle_of_end(&own.ends[0]));
    return mc_sheaf_is_ahead(sheaf, triangle,
                             mc_vector_scale(across, mc_sign_of(mc_vector_dot(across, gap)))) ||
           mc_sheaf_is_ahead(sheaf, triangle, mc_vector_add(gap, -mc_vector_dot(gap, along), along));
}
