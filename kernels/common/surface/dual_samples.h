/* The tangent planes of the dual method, from the samples around each crossed edge. */
#pragma once
#include "kernels/common/core/pass.h"
#include "kernels/common/surface/dual.h"

/* An edge's start and end, the points before and after those, and then for each of the next two axes the
 * points behind and ahead of the start and of the end. */
enum { MC_EDGE_STENCIL = 12 };

MC_INLINE int mc_stencil_along(int n) { return n == 2 ? -1 : n == 3 ? 2 : n < 2 ? n : n / 2 % 2; }
MC_INLINE int mc_stencil_across(int n, int turn) { return n / 4 == turn ? 2 * (n % 2) - 1 : 0; }
MC_INLINE int mc_next_axis(int axis) { return axis == 2 ? 0 : axis + 1; }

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
    const int32_t *place = a->geometry.place;
    int u = mc_next_axis(edge.axis), v = mc_next_axis(u);
    int64_t start = mc_stored_offset(from, &a->lattice, edge.from), offsets[MC_EDGE_STENCIL];
    MC_UNROLL
    for (int n = 0; n < MC_EDGE_STENCIL; n++)
        offsets[n] = from->spots ? MC_EDGE_STENCIL * index + n
                                 : start + mc_stencil_along(n) * from->strides[place[edge.axis]] +
                                       mc_stencil_across(n, 1) * from->strides[place[u]] +
                                       mc_stencil_across(n, 2) * from->strides[place[v]];
    mc_read_heights(from, &a->geometry.level, offsets, MC_EDGE_STENCIL, heights);
}

/* One Newton step from the straight line's crossing, on a parabola. That takes the lesser bend of the two
 * ends, so a crease beside the edge does not bend it. */
MC_INLINE double mc_curved_fraction(const double *h) {
    double rise = h[1] - h[0], straight = -h[0] / rise, first = rise - (h[0] - h[2]),
           second = h[3] - h[1] - rise;
    double least = MC_MIN(first, second), most = MC_MAX(first, second);
    double bend = mc_within(MC_MAX(least, 0) + MC_MIN(most, 0), -fabs(rise), fabs(rise));
    return straight + 0.5 * bend * straight * (1 - straight) / (rise + bend * (straight - 0.5));
}

/* From components along an edge's axis and the next two. */
MC_INLINE mc_vector mc_in_world_axes(int axis, mc_vector a) {
    double parts[5] = {a.y, a.z, a.x, a.y, a.z};
    return mc_vector_of(parts[2 - axis], parts[3 - axis], parts[4 - axis]);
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

MC_PASS(mc_plane_from_samples, mc_dual, 32) {
    mc_dual_crossing *crossing = &a->crossings[a->sampling.first + index];
    mc_crossed_edge edge = crossing->edge;
    double h[MC_EDGE_STENCIL];
    mc_read_stencil(a, edge, index, h);
    double fraction = mc_curved_fraction(h), rise = h[1] - h[0];
    mc_vector outward = mc_vector_of(
        mc_measured_outward(&a->geometry, true, rise, mc_blend(h[1] - h[2], h[3] - h[0], fraction)),
        a->geometry.outward * mc_blend(h[5] - h[4], h[7] - h[6], fraction),
        a->geometry.outward * mc_blend(h[9] - h[8], h[11] - h[10], fraction));
    double size = mc_vector_dot(outward, outward);
    if (size > 0x1p-900 && size + fabs(h[2]) + fabs(h[3]) < 0x1p900) {
        outward = mc_vector_scale(outward, 1 / sqrt(size));
    } else {
        fraction = mc_edge_fraction(h[0], h[1], 0);
        outward = mc_careful_outward(&a->geometry, h, edge.starts_inside != 0, fraction);
    }
    mc_set_plane(crossing, mc_in_world_axes(edge.axis, outward), fraction);
}
