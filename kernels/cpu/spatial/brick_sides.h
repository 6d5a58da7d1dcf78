/* The sides of a brick's points, for a closed mesh.
 *
 * Nothing is crossed between two neighbours whose empty balls overlap. So a winding number floods along such
 * links, and only the first point of each region that they join looks for crossings. A set of points has a
 * word for each plane, with a byte for each row. */
#pragma once
#include "kernels/common/core/bits.h"
#include "kernels/common/spatial/floats.h"
#include "kernels/cpu/spatial/windings.h"

typedef struct {
    uint64_t planes[BRICK_SIDE];
} point_set;

enum { PLANE_POINTS = BRICK_SIDE * BRICK_SIDE };

/* The points that are linked to the one `stride` later. No triangle is within clear[n] of point n. */
MC_INLINE point_set find_links(const point_block *block, const double *clear, int stride) {
    int32_t is_linked[MOST_POINTS];
    for (int n = 0; n < MOST_POINTS - stride; n++) {
        double both = clear[n] + clear[n + stride];
        is_linked[n] = -(square_between_points(block, n, n + stride) < both * both);
    }
    memset(is_linked + MOST_POINTS - stride, 0, (size_t)stride * sizeof *is_linked);
    point_set links = {0};
    for (int n = 0; n < MOST_POINTS; n += MC_FLOATS) {
        mc_flags flags;
        memcpy(&flags, is_linked + n, sizeof flags);
        links.planes[n / PLANE_POINTS] |= (uint64_t)mc_flag_bits(flags) << n % PLANE_POINTS;
    }
    return links;
}

MC_INLINE uint64_t spread_in_plane(uint64_t points, uint64_t links, int stride) {
    return points | (points & links) << stride | (points >> stride & links);
}

/* The points that links join to point n. */
static point_set flood_from(const point_set links[3], int n) {
    point_set region = {0};
    region.planes[n / PLANE_POINTS] = 1ULL << n % PLANE_POINTS;
    for (unsigned due = 1U << n / PLANE_POINTS; due;) {
        int plane = mc_first_bit(due);
        uint64_t points = region.planes[plane], before;
        do {
            points = spread_in_plane(before = points, links[2].planes[plane], 1);
            points = spread_in_plane(points, links[1].planes[plane], BRICK_SIDE);
        } while (points != before);
        region.planes[plane] = points;
        due &= due - 1;
        for (int other = plane ? plane - 1 : 1; other <= MC_MIN(plane + 1, BRICK_SIDE - 1); other += 2) {
            uint64_t reached = points & links[0].planes[MC_MIN(plane, other)] & ~region.planes[other];
            region.planes[other] |= reached;
            due |= (unsigned)(reached != 0) << other;
        }
    }
    return region;
}

/* From an earlier neighbour, in the same row if there is one. */
static int32_t carry_to_point(const mc_solid *solid, const point_block *block, const int32_t *windings,
                              int n) {
    double start[3], point[3];
    read_point(block, n, point);
    if (n == 0) return (int32_t)mc_estimate_winding(solid, point).value;
    int from = n - (n % BRICK_SIDE ? 1 : n % PLANE_POINTS ? BRICK_SIDE : PLANE_POINTS);
    mc_estimate winding = {windings[from], 0};
    read_point(block, from, start);
    carry_along_axes(&solid->tree, NULL, start, point, &winding);
    return (int32_t)winding.value;
}

static void find_brick_sides(const mc_solid *solid, const point_block *block, const double *clear,
                             bool *is_inside) {
    const point_set links[3] = {find_links(block, clear, PLANE_POINTS), find_links(block, clear, BRICK_SIDE),
                                find_links(block, clear, 1)};
    point_set known = {0};
    int32_t windings[MOST_POINTS];
    for (int plane = 0; plane < BRICK_SIDE; plane++)
        while (~known.planes[plane]) {
            int n = plane * PLANE_POINTS + mc_first_bit(~known.planes[plane]);
            int32_t winding = carry_to_point(solid, block, windings, n);
            point_set region = flood_from(links, n);
            for (int later = plane; later < BRICK_SIDE; later++) {
                known.planes[later] |= region.planes[later];
                for (uint64_t left = region.planes[later]; left; left &= left - 1)
                    windings[later * PLANE_POINTS + mc_first_bit(left)] = winding;
            }
        }
    for (int n = 0; n < MOST_POINTS; n++)
        is_inside[n] = windings[n] != 0;
}
