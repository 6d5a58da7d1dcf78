/* Whether a triangle is flat, and whether two cross. Both are exact for any finite float32 coordinates. */
#pragma once
#include "kernels/common/mesh/triangles.h"
#include "kernels/common/spatial/predicates.h"

typedef struct {
    float corners[3][3];
    uint32_t vertices[3]; /* their numbers; equal ones have equal positions */
} mc_numbered_triangle;

MC_INLINE mc_numbered_triangle mc_numbered_triangle_of(const mc_triangles *mesh, int64_t face) {
    mc_numbered_triangle triangle;
    MC_UNROLL
    for (int corner = 0; corner < 3; corner++) {
        triangle.vertices[corner] = mc_triangle_vertex(mesh, face, corner);
        MC_UNROLL
        for (int axis = 0; axis < 3; axis++)
            triangle.corners[corner][axis] = mesh->vertices[3 * (int64_t)triangle.vertices[corner] + axis];
    }
    return triangle;
}

/* mc_orient2d of three points, seen along an axis. */
MC_INLINE int mc_turn_along(const float *a, const float *b, const float *c, int axis) {
    int u = (axis + 1) % 3, v = (axis + 2) % 3;
    return mc_orient2d(a[u], a[v], b[u], b[v], c[u], c[v]);
}

/* Whether the three lie on a line, so that their triangle has no area. */
MC_INLINE bool mc_is_flat(const float a[3], const float b[3], const float c[3]) {
    return !mc_turn_along(a, b, c, 2) && !mc_turn_along(a, b, c, 1) && !mc_turn_along(a, b, c, 0);
}

MC_SELDOM int mc_side_of_plane(const float *a, const float *b, const float *c, const float *point) {
    const double wide[4][3] = {
        {a[0], a[1], a[2]}, {b[0], b[1], b[2]}, {c[0], c[1], c[2]}, {point[0], point[1], point[2]}};
    return mc_orient3d(wide[0], wide[1], wide[2], wide[3]);
}

/* A triangle, seen along an axis. Most pairs are apart even in such a view, which spares those that lie in
 * one plane the slowest predicate. */
typedef struct {
    const float *corners[3];
    int axis, turn; /* the turn is 0 only if it is flat */
} mc_seen_triangle;

/* Its corners start from `first`, and the axis is about the nearest to its normal. */
MC_INLINE mc_seen_triangle mc_see_triangle(const mc_numbered_triangle *triangle, int first) {
    const float *a = triangle->corners[first], *b = triangle->corners[(first + 1) % 3],
                *c = triangle->corners[(first + 2) % 3];
    mc_vector normal = mc_vector_across(mc_vector_at(a, 0), mc_vector_at(b, 0), mc_vector_at(c, 0));
    double x = fabs(normal.x), y = fabs(normal.y), z = fabs(normal.z);
    int best = x >= y && x >= z ? 0 : y >= z ? 1 : 2;
    mc_seen_triangle seen = {{a, b, c}, 0, 0};
    for (int tried = 0; tried < 3 && !seen.turn; tried++) {
        seen.axis = (best + tried) % 3;
        seen.turn = mc_turn_along(a, b, c, seen.axis);
    }
    return seen;
}

MC_INLINE bool mc_segment_is_seen_apart(const float *p, const float *q, const mc_seen_triangle *triangle) {
    int sides = 0;
    for (int n = 0; n < 3; n++) {
        const float *from = triangle->corners[n], *to = triangle->corners[(n + 1) % 3];
        if (mc_turn_along(from, to, p, triangle->axis) == -triangle->turn &&
            mc_turn_along(from, to, q, triangle->axis) == -triangle->turn)
            return true;
        sides += mc_turn_along(p, q, from, triangle->axis);
    }
    return sides == 3 || sides == -3;
}

/* Whether the edge of `owner` that lies opposite a corner has any point in `triangle`. */
MC_SELDOM bool mc_edge_meets_triangle(const mc_seen_triangle *owner, int opposite,
                                      const mc_seen_triangle *triangle) {
    const float *p = owner->corners[(opposite + 1) % 3], *q = owner->corners[(opposite + 2) % 3];
    const float *const *corners = triangle->corners;
    if (mc_segment_is_seen_apart(p, q, triangle)) return false;
    int p_side = mc_side_of_plane(corners[0], corners[1], corners[2], p);
    if (p_side == mc_side_of_plane(corners[0], corners[1], corners[2], q)) return p_side == 0;
    bool passes_left = false, passes_right = false;
    for (int n = 0; n < 3; n++) {
        int side = mc_side_of_plane(p, q, corners[n], corners[(n + 1) % 3]);
        passes_left |= side > 0;
        passes_right |= side < 0;
    }
    return !(passes_left && passes_right);
}

/* For two that share the edge opposite their first corners. */
MC_INLINE bool mc_is_folded_onto(const mc_seen_triangle *a, const mc_seen_triangle *b) {
    return mc_turn_along(b->corners[0], a->corners[1], a->corners[2], a->axis) == a->turn &&
           mc_side_of_plane(a->corners[0], a->corners[1], a->corners[2], b->corners[0]) == 0;
}

/* The corner whose bit differs from the other two, or 0. */
MC_INLINE int mc_odd_corner(int bits) { return bits == 2 || bits == 5 ? 1 : bits == 4 || bits == 3 ? 2 : 0; }

/* Whether they have any point in common beyond the vertex or the edge that they share by number. So touching
 * counts, as do a fold onto a neighbour and a repeated triangle. A flat triangle crosses nothing. */
MC_SELDOM bool mc_triangles_cross(const mc_numbered_triangle *one, const mc_numbered_triangle *other) {
    int shared_of_one = 0, shared_of_other = 0;
    for (int i = 0; i < 3; i++)
        for (int j = 0; j < 3; j++) {
            shared_of_one |= (one->vertices[i] == other->vertices[j]) << i;
            shared_of_other |= (one->vertices[i] == other->vertices[j]) << j;
        }
    mc_seen_triangle a = mc_see_triangle(one, mc_odd_corner(shared_of_one)),
                     b = mc_see_triangle(other, mc_odd_corner(shared_of_other));
    if (!a.turn || !b.turn) return false;
    int shared = (shared_of_one & 1) + (shared_of_one >> 1 & 1) + (shared_of_one >> 2);
    if (shared >= 2) return shared == 3 || mc_is_folded_onto(&a, &b);
    /* What two triangles have in common ends on an edge: if it starts at a shared vertex, on a far one. */
    for (int corner = 0; corner < (shared ? 1 : 3); corner++)
        if (mc_edge_meets_triangle(&a, corner, &b) || mc_edge_meets_triangle(&b, corner, &a)) return true;
    return false;
}
