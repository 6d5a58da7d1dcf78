/* What the collapse of an edge costs, where it puts its vertex, and whether it may be made.
 *
 * The cost is the sum of the squares of the volumes that the faces sweep, as in Lindstrom and Turk, Fast and
 * Memory Efficient Polygonal Simplification (1998). It needs nothing but the mesh as it stands. Vectors here
 * lead from the vertex that proposes the collapse. */
#pragma once
#include "kernels/common/core/atomics.h"
#include "kernels/common/mesh/simplify/rings.h"

/* Faces through one point, by their normals, each as long as twice the area. */
typedef struct {
    double xx, xy, xz, yy, yz, zz;
    mc_vector sum;
} mc_planes;

/* Some edges of a ring, with their ends as they are now. */
typedef struct {
    int count;
    mc_far_edge edges[MC_LARGEST_RING];
} mc_ring;

MC_INLINE uint32_t mc_cost_of(double value) {
    return value > 0 ? (uint32_t)(mc_word_of_float64(value) >> 47) : 0;
}

MC_INLINE mc_vector mc_step_to_site(const mc_site *sites, mc_vector origin, uint32_t vertex) {
    const mc_site *site = sites + vertex;
    return mc_vector_of(site->at[0] - origin.x, site->at[1] - origin.y, site->at[2] - origin.z);
}

MC_INLINE void mc_add_plane(mc_planes *planes, mc_vector normal, double weight) {
    mc_vector weighted = mc_vector_scale(normal, weight);
    planes->xx += weighted.x * normal.x;
    planes->xy += weighted.x * normal.y;
    planes->xz += weighted.x * normal.z;
    planes->yy += weighted.y * normal.y;
    planes->yz += weighted.y * normal.z;
    planes->zz += weighted.z * normal.z;
}

MC_INLINE mc_planes mc_planes_around(const mc_site *sites, mc_vector centre, const mc_far_edge *edges,
                                     int count) {
    mc_planes planes = {0, 0, 0, 0, 0, 0, {0, 0, 0}};
    for (int n = 0; n < count; n++) {
        mc_vector normal = mc_vector_cross(mc_step_to_site(sites, centre, edges[n].from),
                                           mc_step_to_site(sites, centre, edges[n].to));
        mc_add_plane(&planes, normal, 1);
        planes.sum = mc_vector_add(planes.sum, 1, normal);
    }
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

/* Whether the step lies in all the planes, but for rounding. */
MC_INLINE bool mc_slides(const mc_planes *planes, mc_vector step) {
    return mc_sweep(planes, step) <= 1e-10 * (mc_planes_trace(planes) * mc_vector_dot(step, step));
}

/* The same, but a slide is cheaper than any other step, and short slides come first. */
MC_INLINE double mc_step_cost(const mc_planes *planes, mc_vector step) {
    double size = mc_planes_trace(planes) * mc_vector_dot(step, step), sweep = mc_sweep(planes, step);
    return mc_slides(planes, step) ? 0x1p-100 * size : sweep;
}

/* The edge from a vertex to its partner, with the faces around the two. */
typedef struct {
    const mc_site *sites;
    const mc_ring *rings[2]; /* without the faces on the edge */
    mc_planes planes[2];     /* the first has those faces too */
    mc_vector origin, edge;
    bool partner_moves;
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
    mc_planes m = {own->xx + other->xx + pull,
                   own->xy + other->xy,
                   own->xz + other->xz,
                   own->yy + other->yy + pull,
                   own->yz + other->yz,
                   own->zz + other->zz + pull,
                   sum};
    mc_add_plane(&m, sum, collapse->volume_weight);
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
MC_INLINE double mc_square_of_size(mc_vector from, mc_vector to) {
    double size = mc_vector_dot(from, from) + mc_vector_dot(to, to);
    return size * size;
}

typedef struct {
    double least_cosine_square; /* of a face's turn */
    double least_shape_square;  /* of its area over its size, unless that hardly falls */
    double most_height_square;  /* of the new place above its plane */
} mc_face_limits;

/* Whether the faces of a ring stay within the limits when their common vertex moves. A flat face may become
 * anything. */
MC_INLINE bool mc_ring_may_move(const mc_site *sites, const mc_ring *ring, mc_vector centre, mc_vector step,
                                const mc_face_limits *limits) {
    for (int n = 0; n < ring->count; n++) {
        mc_vector from = mc_step_to_site(sites, centre, ring->edges[n].from),
                  to = mc_step_to_site(sites, centre, ring->edges[n].to);
        mc_vector new_from = mc_vector_add(from, -1, step), new_to = mc_vector_add(to, -1, step);
        mc_vector before = mc_vector_cross(from, to), after = mc_vector_cross(new_from, new_to);
        double old_square = mc_vector_dot(before, before), new_square = mc_vector_dot(after, after);
        double along = mc_vector_dot(before, after), height = mc_vector_dot(before, step);
        double size = mc_square_of_size(new_from, new_to);
        if (old_square == 0) continue;
        if (!(along * fabs(along) > limits->least_cosine_square * old_square * new_square)) return false;
        if (height * height > limits->most_height_square * old_square) return false;
        if (new_square < limits->least_shape_square * size &&
            new_square * mc_square_of_size(from, to) < 0.8 * old_square * size)
            return false;
    }
    return true;
}

/* Whether the topology stays as it is: the link condition of Dey, Edelsbrunner, Guha and Nekhayev, Topology
 * Preserving Edge Contraction (1999), for an inner vertex. `wings` are the third corners of the two faces on
 * the edge, and the rings lack those faces. */
MC_INLINE bool mc_inner_link_holds(const mc_ring *own, const mc_ring *other, const uint32_t wings[2]) {
    bool clashes = false;
    for (int n = 0; n < own->count; n++) {
        uint32_t neighbour = own->edges[n].from;
        if ((neighbour == wings[0]) | (neighbour == wings[1])) continue;
        clashes |= mc_faces_towards(other->edges, other->count, neighbour) != 0;
    }
    for (int n = 0; own->count == 1 && n < other->count; n++)
        clashes |= mc_edge_has(other->edges[n], wings[0]) && mc_edge_has(other->edges[n], wings[1]);
    return !clashes;
}

MC_INLINE bool mc_is_among(const uint32_t *vertices, int count, uint32_t vertex) {
    bool is_among = false;
    for (int n = 0; n < count; n++)
        is_among |= vertices[n] == vertex;
    return is_among;
}

MC_INLINE bool mc_ring_joins_wings(const mc_ring *ring, const uint32_t *wings, int count) {
    for (int n = 0; n < ring->count; n++)
        if (mc_is_among(wings, count, ring->edges[n].from) && mc_is_among(wings, count, ring->edges[n].to))
            return true;
    return false;
}

/* The same along a curve. Its next edge must also not fall on an edge of another. */
MC_INLINE bool mc_curve_link_holds(const mc_ring *own, const mc_ring *other, const uint32_t *wings,
                                   int count) {
    for (int n = 0; n < 2 * own->count; n++) {
        uint32_t neighbour = n % 2 ? own->edges[n / 2].to : own->edges[n / 2].from;
        int faces = mc_faces_towards(other->edges, other->count, neighbour);
        if (!mc_is_among(wings, count, neighbour)
                ? faces != 0
                : faces != 1 && mc_faces_towards(own->edges, own->count, neighbour) != 1)
            return false;
    }
    return !(mc_ring_joins_wings(own, wings, count) && mc_ring_joins_wings(other, wings, count));
}
