/* The tangent planes of the dual method, from the samples around each crossed edge. */
#pragma once
#include "kernels/common/core/pass.h"
#include "kernels/common/surface/dual.h"

MC_INLINE int mc_stencil_along(int n) { return n == 2 ? -1 : n == 3 ? 2 : n < 2 ? n : n / 2 % 2; }
MC_INLINE int mc_stencil_across(int n, int turn) { return n / 4 == turn ? 2 * (n % 2) - 1 : 0; }
MC_INLINE int mc_next_axis(int axis) { return (1 << axis) & 3; }

MC_INLINE mc_grid_point mc_stencil_point(const mc_dual *a, mc_crossed_edge edge, int n) {
    const int32_t *place = a->geometry.place;
    int u = mc_next_axis(edge.axis), v = mc_next_axis(u);
    mc_grid_point point = mc_point_moved(edge.from, place[edge.axis], mc_stencil_along(n));
    return mc_point_moved(mc_point_moved(point, place[u], mc_stencil_across(n, 1)), place[v],
                          mc_stencil_across(n, 2));
}

MC_PASS(mc_list_edge_stencil, mc_dual, 32) {
    mc_crossed_edge edge = a->crossings[a->sampling.first + index].edge;
    MC_UNROLL
    for (int n = 0; n < MC_EDGE_STENCIL; n++)
        a->sampling.spots[MC_EDGE_STENCIL * index + n] =
            mc_spot_at(&a->lattice, mc_stencil_point(a, edge, n));
}

MC_INLINE bool mc_has_whole_stencil(const mc_lattice *lattice, mc_grid_point from) {
    bool is_deep = !lattice->valid;
    MC_UNROLL
    for (int n = 0; n < 3; n++)
        is_deep &= (from.at[n] > lattice->border) & (from.at[n] + 2 + lattice->border < lattice->extent[n]);
    return is_deep;
}

MC_INLINE void mc_read_stencil(const mc_dual *a, mc_crossed_edge edge, int64_t index, double *heights) {
    const mc_sampling *from = &a->sampling;
    if (!mc_has_whole_stencil(&a->lattice, edge.from)) {
        double found[MC_EDGE_STENCIL];
        for (int n = 0; n < MC_EDGE_STENCIL; n++)
            found[n] = mc_height_at(from, &a->lattice, &a->geometry.level, mc_stencil_point(a, edge, n),
                                    MC_EDGE_STENCIL * index + n);
        MC_UNROLL
        for (int n = 0; n < MC_EDGE_STENCIL; n++)
            heights[n] = found[n];
        return;
    }
    int64_t first = from->spots ? MC_EDGE_STENCIL * index : mc_stored_offset(from, &a->lattice, edge.from);
    mc_read_heights(from, &a->geometry.level, first, a->stencils[edge.axis], MC_EDGE_STENCIL, heights);
}

/* One Newton step from the straight line's crossing, on a parabola. That takes the lesser bend of the two
 * ends, so a crease beside the edge does not bend it. */
MC_INLINE double mc_curved_fraction(const double *h) {
    double rise = h[1] - h[0], first = rise - (h[0] - h[2]), second = h[3] - h[1] - rise;
    double least = MC_MIN(first, second), most = MC_MAX(first, second);
    double bend = 0.5 * mc_within(mc_within(0, least, most), -fabs(rise), fabs(rise));
    double slope = rise * rise - bend * (h[0] + h[1]);
    return -h[0] * (slope + bend * h[1]) / (rise * slope);
}

/* `outward` is along an edge's axis and the next two. */
MC_INLINE void mc_set_turned_plane(mc_dual_crossing *crossing, int axis, mc_vector outward, double fraction) {
    float *plane = (float *)&crossing->plane;
    plane[axis] = (float)outward.x;
    plane[mc_next_axis(axis)] = (float)outward.y;
    plane[mc_next_axis(mc_next_axis(axis))] = (float)outward.z;
    plane[3] = mc_crossing_share(fraction);
}

/* Beside samples that are missing, infinite, huge or tiny. */
MC_INLINE mc_vector mc_careful_outward(const mc_geometry *geometry, const double *h, bool starts_inside,
                                       double fraction) {
    double parts[3];
    MC_UNROLL
    for (int n = 0; n < 3; n++) {
        mc_profile from = {h[n ? 4 * n : 2], h[0], h[n ? 4 * n + 1 : 1]},
                   to = {h[n ? 4 * n + 2 : 0], h[1], h[4 * n + 3]};
        parts[n] = mc_outward(geometry, n == 0, starts_inside, fraction, from, to);
    }
    return mc_direction_of(mc_vector_of(parts[0], parts[1], parts[2]));
}

/* Central differences at the ends, each weighed by the other end's height. False if they need more care. */
MC_INLINE bool mc_plain_direction(const mc_geometry *geometry, const double *h, mc_vector *direction) {
    double from = geometry->outward * fabs(h[1]), to = geometry->outward * fabs(h[0]);
    double along = from * (h[1] - h[2]) + to * (h[3] - h[0]), rise = (from + to) * (h[1] - h[0]);
    mc_vector outward =
        mc_vector_of(along * rise > 0 ? along : rise, from * (h[5] - h[4]) + to * (h[7] - h[6]),
                     from * (h[9] - h[8]) + to * (h[11] - h[10]));
    double size = mc_vector_dot(outward, outward);
    *direction = mc_vector_scale(outward, sqrt(size) * (1 / size));
    return (fabs(rise) > 0x1p-400) & (size + fabs(along) < 0x1p800);
}

MC_PASS(mc_plane_from_samples, mc_dual, 32) {
    mc_dual_crossing *crossing = &a->crossings[a->sampling.first + index];
    mc_crossed_edge edge = crossing->edge;
    double h[MC_EDGE_STENCIL];
    mc_read_stencil(a, edge, index, h);
    mc_vector direction;
    if (mc_plain_direction(&a->geometry, h, &direction)) {
        mc_set_turned_plane(crossing, edge.axis, direction, mc_curved_fraction(h));
    } else {
        double fraction = mc_edge_fraction(h[0], h[1], 0);
        mc_set_turned_plane(crossing, edge.axis,
                            mc_careful_outward(&a->geometry, h, edge.starts_inside != 0, fraction), fraction);
    }
}
