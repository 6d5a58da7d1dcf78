/* The passes of plugin/labels/relax.c. */
#pragma once
#include "kernels/common/core/pass.h"
#include "kernels/common/labels/net.h"
#include "kernels/common/mesh/simplify/links.h"
#include "kernels/common/mesh/simplify/size_tally.h"

/* How far a vertex may be from its cell's centre, along each axis. */
#define MC_REACH_IN_CELL 0.45F

typedef struct {
    float push;
    bool is_measured;
    double offset, area; /* in cells: how far out its surface is, on the mean; and its size */
    double doubt;        /* how much its neighbours may have changed that since */
} mc_kept_part;

typedef struct {
    mc_net net;
    mc_links links;
    mc_size_tally *tallies; /* by part; the volume is what it has beyond that of its samples */
    mc_kept_part *parts;
} mc_relaxing;

/* Adds one to the byte of each side that has a corner of the code. */
MC_INLINE uint64_t mc_sides_with_corners(uint32_t code) {
    uint64_t sides = 0;
    MC_UNROLL
    for (int side = 0; side < 6; side++)
        sides |= (uint64_t)((code & mc_corners_of_side(side / 2, side % 2)) != 0) << 8 * side;
    return sides;
}

/* A vertex follows those across its sides that have two labels. Where three meet it follows only that curve,
 * or the wall between two would pull a groove into the third. A knot stays. The values become normals, which
 * point out of the higher of just two parts. */
MC_PASS(mc_link_cell, mc_relaxing, 24) {
    const mc_mixed_cells *cells = &a->net.cells;
    uint32_t background = 0xff, highest = 0, code_of_highest = 0;
    uint64_t labels_on_sides = 0;
    for (uint32_t entry = cells->first_entries[index]; entry < cells->first_entries[index + 1]; entry++) {
        background ^= cells->codes[entry];
        labels_on_sides += mc_sides_with_corners(cells->codes[entry]);
        if (cells->parts[entry] > highest) code_of_highest = cells->codes[entry];
        highest = MC_MAX(highest, cells->parts[entry]);
    }
    labels_on_sides += mc_sides_with_corners(background);
    const uint64_t ones = 0x010101010101, tops = 0x80 * ones;
    uint64_t junctions = (labels_on_sides + (0x80 - 3) * ones) & tops,
             walls = (labels_on_sides + (0x80 - 2) * ones) & tops;
    uint64_t followed = a->net.shapes[index] ? 0 : junctions ? junctions : walls;
    mc_cell_place place = cells->places[index];
    MC_UNROLL
    for (int side = 0; side < 6; side++) {
        int steps = (int)(followed >> (8 * side + 7) & 1) * (side % 2 ? 1 : -1);
        a->links.neighbours[MC_FIXED_LINKS * index + side] =
            side / 2 == 2 ? (uint32_t)(index + steps)
                          : mc_cell_at(cells, mc_place_beside(place, side / 2, steps));
    }
    a->links.weights[index] = followed ? 1 / (float)mc_popcount(followed) : 0;
    a->links.values[index] = mc_way_out_of(junctions || !followed ? 0 : code_of_highest);
}

MC_INLINE mc_float4 mc_within_cell(const mc_mixed_cells *cells, int64_t cell, mc_float4 position) {
    mc_float4 centre = mc_centre_of_cell(cells, cell);
    return mc_float4_min(mc_float4_max(position, centre - MC_REACH_IN_CELL), centre + MC_REACH_IN_CELL);
}

MC_PASS(mc_confine_vertex, mc_relaxing, 2) {
    a->net.positions[index] = mc_within_cell(&a->net.cells, index, a->links.values[index]);
}

/* A polygon's mean vertex, and a normal as long as twice its area. */
MC_INLINE void mc_measure_polygon(const mc_net *net, const mc_polygon *polygon, mc_float4 *middle,
                                  mc_float4 *normal) {
    const mc_float4 *positions = net->positions;
    if (!polygon->is_knotted) {
        const mc_float4 a = positions[polygon->firsts[0]], b = positions[polygon->firsts[1]],
                        c = positions[polygon->firsts[2]], d = positions[polygon->firsts[3]];
        *middle = (a + b + c + d) * 0.25F;
        *normal = mc_float4_cross(c - a, d - b);
        return;
    }
    uint32_t vertices[MC_MOST_POLYGON_VERTICES];
    int count = mc_list_polygon(polygon, vertices);
    mc_float4 first = positions[vertices[0]], last = positions[vertices[1]] - first, sum = last;
    *normal = mc_float4_of(0, 0, 0, 0);
    for (int n = 2; n < count; n++) {
        mc_float4 next = positions[vertices[n]] - first;
        *normal = *normal + mc_float4_cross(last, next);
        sum = sum + next;
        last = next;
    }
    *middle = first + sum * (1 / (float)count);
}

/* Where it lay along its edge's axis. */
MC_INLINE float mc_plane_of_square(const mc_net *net, const mc_polygon *polygon) {
    float along = ((const float *)&net->positions[polygon->firsts[0]])[polygon->kind];
    return mc_nearest_centre(mc_float4_of(along, 0, 0, 0))[0];
}

/* Each polygon adds the cone from the origin, less the cone that it had when all were squares. */
MC_PASS(mc_measure_parts, mc_relaxing, 16 * MC_SIZE_RUN) {
    mc_size_run run = {{0}};
    for (int64_t n = index * MC_SIZE_RUN; n < mc_run_end(index, MC_SIZE_RUN, a->net.polygon_count); n++) {
        const mc_polygon *polygon = a->net.polygons + n;
        if (!(a->parts[polygon->back].is_measured | a->parts[polygon->front].is_measured)) continue;
        mc_float4 middle, normal;
        mc_measure_polygon(&a->net, polygon, &middle, &normal);
        float square = polygon->kind < MC_FIRST_CAP ? mc_plane_of_square(&a->net, polygon) : 0;
        double volume = (0.5 * mc_float4_dot(middle, normal) - square) * (1.0 / 3);
        double area = 0.5 * sqrtf(mc_float4_dot(normal, normal));
        if (polygon->back) mc_add_size(&run, a->tallies, polygon->back, volume, area);
        if (polygon->front) mc_add_size(&run, a->tallies, polygon->front, -volume, area);
    }
    mc_end_size_run(&run, a->tallies);
}

MC_PASS(mc_push_walls, mc_relaxing, 8) {
    const mc_mixed_cells *cells = &a->net.cells;
    mc_float4 move = mc_float4_of(0, 0, 0, 0);
    bool is_pushed = false;
    for (uint32_t entry = cells->first_entries[index]; entry < cells->first_entries[index + 1]; entry++) {
        float push = a->parts[cells->parts[entry]].push;
        if (push == 0 || a->net.shapes[index]) continue;
        mc_float4 way = mc_way_out_of(cells->codes[entry]);
        move = move + mc_float4_of(way[0], way[1], way[2], 0) * (push / way[3]);
        is_pushed = true;
    }
    if (is_pushed) a->net.positions[index] = mc_within_cell(cells, index, a->net.positions[index] + move);
}
