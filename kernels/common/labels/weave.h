/* The passes of plugin/labels/weave.c. */
#pragma once
#include "kernels/common/core/pass.h"
#include "kernels/common/labels/net.h"

/* In cells: how far a knot's vertices are from its centre towards their side, and aside for half a side. */
#define MC_KNOT_REACH 0.15F
#define MC_HALF_SIDE_REACH 0.05F

typedef struct {
    mc_net net;
    uint32_t *knots_before, *polygons_before; /* by cell */
} mc_weaving;

MC_INLINE int mc_split_of_side(uint32_t shape, int side) { return (int)(shape >> 2 * side & 3); }

MC_INLINE uint32_t mc_first_vertex_of_knot(const mc_weaving *work, uint32_t cell) {
    return (uint32_t)work->net.cells.count + MC_KNOT_VERTICES * work->knots_before[cell];
}

/* The vertex on a knot's side across `axis` that is next to the edge from `corner` along `edge_axis`. The
 * halves of a side are told apart by the next axis of their corner that is not on the diagonal. */
MC_INLINE uint32_t mc_vertex_in_knot(const mc_weaving *work, uint32_t cell, int corner, int axis,
                                     int edge_axis) {
    int side = 2 * axis + mc_end_of_corner(corner, axis),
        split = mc_split_of_side(work->net.shapes[cell], side);
    if ((mc_end_of_corner(corner, axis + 1) ^ mc_end_of_corner(corner, axis + 2)) == split - 1)
        corner ^= mc_bit_of_axis(edge_axis);
    return mc_first_vertex_of_knot(work, cell) +
           (uint32_t)(2 * side + (split ? mc_end_of_corner(corner, axis + 1) : 0));
}

/* Whether x, y and z turn clockwise, seen from a corner. */
MC_INLINE bool mc_is_mirrored_corner(int corner) { return mc_popcount((uint32_t)corner) % 2 == 0; }

/* Whether a label has two opposite corners of a side, of which `first` is one, and neither of the others. */
MC_INLINE bool mc_has_diagonal(uint32_t code, int axis, int first) {
    int opposite = first ^ 7 ^ mc_bit_of_axis(axis);
    return (code & mc_corners_of_side(axis, mc_end_of_corner(first, axis))) == (1U << first | 1U << opposite);
}

MC_INLINE bool mc_touches_itself(uint32_t code) {
    uint32_t checkered = 0;
    MC_UNROLL
    for (int axis = 0; axis < 3; axis++) {
        int u = mc_bit_of_axis((axis + 1) % 3), v = mc_bit_of_axis((axis + 2) % 3);
        checkered |= (code ^ code >> u) & (code ^ code >> v) & ~(code ^ code >> (u + v)) &
                     mc_corners_of_side((axis + 1) % 3, 0) & mc_corners_of_side((axis + 2) % 3, 0);
    }
    uint32_t few = code & 1 ? code ^ 0xff : code; /* it or the rest may be just two opposite corners */
    return checkered || few == 0x42 || few == 0x24 || few == 0x18 || few == 0x7e;
}

MC_INLINE void mc_parts_of_cell(const mc_mixed_cells *cells, int64_t cell, uint32_t parts[8]) {
    memset(parts, 0, 8 * sizeof *parts);
    for (uint32_t entry = cells->first_entries[cell]; entry < cells->first_entries[cell + 1]; entry++)
        for (int corner = 0; corner < 8; corner++)
            parts[corner] |= cells->parts[entry] & -((uint32_t)cells->codes[entry] >> corner & 1);
}

MC_INLINE uint32_t mc_code_of_part(const uint32_t parts[8], uint32_t part) {
    uint32_t code = 0;
    MC_UNROLL
    for (int corner = 0; corner < 8; corner++)
        code |= (uint32_t)(parts[corner] == part) << corner;
    return code;
}

/* A corner on one of a side's two diagonals. */
MC_INLINE int mc_corner_of_split(int side, int split) {
    return side % 2 * mc_bit_of_axis(side / 2) + (split - 1) * mc_bit_of_axis((side / 2 + 1) % 3);
}

/* Of two labels that could be joined across a side, the lower is. So samples that have only background
 * between them stay apart. */
MC_INLINE uint32_t mc_shape_of_knot(const uint32_t parts[8]) {
    uint32_t shape = MC_IS_KNOT;
    MC_UNROLL
    for (int side = 0; side < 6; side++) {
        int first = mc_corner_of_split(side, 1), second = mc_corner_of_split(side, 2);
        bool joins_first = mc_has_diagonal(mc_code_of_part(parts, parts[first]), side / 2, first);
        bool joins_second = mc_has_diagonal(mc_code_of_part(parts, parts[second]), side / 2, second);
        if (joins_first && joins_second) joins_first = parts[first] < parts[second];
        shape |= (joins_first ? 1U : joins_second ? 2U : 0U) << 2 * side;
    }
    return shape;
}

/* The one with the most corners, where each side that joins it counts for three more. */
MC_INLINE uint32_t mc_part_at_centre(const uint32_t parts[8], uint32_t shape) {
    uint32_t best = 0;
    int most = 0;
    for (uint32_t left = 0xff; left;) {
        uint32_t part = parts[mc_first_bit(left)], code = mc_code_of_part(parts, part);
        int score = mc_popcount(code);
        left ^= code;
        MC_UNROLL
        for (int side = 0; side < 6; side++) {
            int split = mc_split_of_side(shape, side);
            score += 3 * (int)((split != 0) & code >> mc_corner_of_split(side, MC_MAX(split, 1)));
        }
        if (score > most || (score == most && part < best)) best = part;
        most = MC_MAX(most, score);
    }
    return best;
}

/* A cell has the polygons of the three edges that end at its last corner. */
MC_PASS(mc_shape_cell, mc_weaving, 16) {
    const mc_mixed_cells *cells = &a->net.cells;
    uint32_t background = 0xff, like_last = 0, shape = 0;
    bool is_knot = false;
    for (uint32_t entry = cells->first_entries[index]; entry < cells->first_entries[index + 1]; entry++) {
        uint32_t code = cells->codes[entry];
        background ^= code;
        like_last |= code >> 7 ? code : 0;
        is_knot |= mc_touches_itself(code);
    }
    uint32_t count =
        (uint32_t)mc_popcount(~(like_last ? like_last : background) & (1U << 3 | 1U << 5 | 1U << 6));
    bool has_several = cells->first_entries[index + 1] - cells->first_entries[index] > 1;
    if (is_knot || (has_several && mc_touches_itself(background))) { /* one label's is the same */
        uint32_t parts[8];
        mc_parts_of_cell(cells, index, parts);
        shape = mc_shape_of_knot(parts);
        count += 8 - (uint32_t)mc_popcount(mc_code_of_part(parts, mc_part_at_centre(parts, shape)));
    }
    a->net.shapes[index] = (uint16_t)shape;
    a->knots_before[index] = shape != 0;
    a->polygons_before[index] = count;
}

/* A polygon is written in place, since a copy would have to wait for its narrow fields. */
MC_INLINE void mc_start_polygon(mc_polygon *polygon, uint32_t front, uint32_t back, int kind,
                                bool is_knotted) {
    polygon->front = front;
    polygon->back = back;
    polygon->kind = (uint8_t)kind;
    polygon->is_knotted = is_knotted;
}

MC_INLINE void mc_pass_through(mc_polygon *polygon, int place, uint32_t first, uint32_t second) {
    polygon->firsts[place] = first;
    polygon->to_seconds[place] = (int8_t)(second - first);
}

MC_INLINE void mc_route_cap(const mc_weaving *work, uint32_t cell, int corner, mc_polygon *cap) {
    MC_UNROLL
    for (int axis = 0; axis < 3; axis++) {
        uint32_t next = mc_vertex_in_knot(work, cell, corner, axis, (axis + 1) % 3);
        uint32_t last = mc_vertex_in_knot(work, cell, corner, axis, (axis + 2) % 3);
        bool is_mirrored = mc_is_mirrored_corner(corner);
        mc_pass_through(cap, is_mirrored ? 2 * axis % 3 : axis, is_mirrored ? last : next,
                        is_mirrored ? next : last);
    }
}

/* The polygon starts with the four cells around its edge. */
MC_INLINE void mc_route_through_knots(const mc_weaving *work, int axis, mc_polygon *polygon) {
    int u = (axis + 1) % 3, v = (axis + 2) % 3;
    MC_UNROLL
    for (int n = 0; n < 4; n++) {
        uint32_t cell = polygon->firsts[n];
        int corner = (n == 0 || n == 3 ? mc_bit_of_axis(u) : 0) | (n < 2 ? mc_bit_of_axis(v) : 0);
        if (work->net.shapes[cell])
            mc_pass_through(polygon, n, mc_vertex_in_knot(work, cell, corner, n % 2 ? u : v, axis),
                            mc_vertex_in_knot(work, cell, corner, n % 2 ? v : u, axis));
    }
}

MC_INLINE void mc_tie_knot(const mc_weaving *work, uint32_t cell, mc_polygon *caps) {
    const mc_net *net = &work->net;
    uint32_t parts[8], shape = net->shapes[cell];
    mc_parts_of_cell(&net->cells, cell, parts);
    uint32_t centre = mc_part_at_centre(parts, shape);
    for (uint32_t left = 0xff ^ mc_code_of_part(parts, centre); left; left &= left - 1) {
        int corner = mc_first_bit(left);
        mc_start_polygon(caps, parts[corner], centre, MC_FIRST_CAP + corner, true);
        mc_pass_through(caps, 3, 0, 0);
        mc_route_cap(work, cell, corner, caps++);
    }
    MC_UNROLL
    for (int n = 0; n < MC_KNOT_VERTICES; n++) {
        int side = n / 2, axis = side / 2, split = mc_split_of_side(shape, side);
        float aside = !split ? 0 : n % 2 ? MC_HALF_SIDE_REACH : -MC_HALF_SIDE_REACH;
        net->positions[mc_first_vertex_of_knot(work, cell) + (uint32_t)n] =
            mc_centre_of_cell(&net->cells, cell) +
            mc_along_axis(axis, side % 2 ? MC_KNOT_REACH : -MC_KNOT_REACH) +
            mc_along_axis((axis + 1) % 3, aside) + mc_along_axis((axis + 2) % 3, split == 1 ? -aside : aside);
    }
}

MC_PASS(mc_weave_cell, mc_weaving, 16) {
    const mc_mixed_cells *cells = &a->net.cells;
    const uint16_t *shapes = a->net.shapes;
    mc_polygon *next = a->net.polygons + a->polygons_before[index];
    uint32_t cell = (uint32_t)index, front = 0, backs[3] = {0, 0, 0};
    for (uint32_t entry = cells->first_entries[cell]; entry < cells->first_entries[cell + 1]; entry++) {
        uint32_t code = cells->codes[entry], part = cells->parts[entry];
        front |= part & -(code >> 7);
        MC_UNROLL
        for (int axis = 0; axis < 3; axis++)
            backs[axis] |= part & -(code >> (7 ^ mc_bit_of_axis(axis)) & 1);
    }
    MC_UNROLL
    for (int axis = 0; axis < 3; axis++) {
        if (backs[axis] == front) continue;
        int u = (axis + 1) % 3, v = (axis + 2) % 3;
        mc_cell_place place = cells->places[cell], beside = mc_place_beside(place, u, 1);
        uint32_t second = mc_cell_at(cells, beside), third = mc_cell_at(cells, mc_place_beside(beside, v, 1)),
                 fourth = mc_cell_at(cells, mc_place_beside(place, v, 1));
        mc_start_polygon(next, front, backs[axis], axis,
                         (shapes[cell] | shapes[second] | shapes[third] | shapes[fourth]) != 0);
        mc_pass_through(next, 0, cell, cell);
        mc_pass_through(next, 1, second, second);
        mc_pass_through(next, 2, third, third);
        mc_pass_through(next, 3, fourth, fourth);
        if (next->is_knotted) mc_route_through_knots(a, axis, next);
        next++;
    }
    a->net.positions[cell] = mc_centre_of_cell(cells, cell);
    if (shapes[cell]) mc_tie_knot(a, cell, next);
}
