/* Distances from a grid's samples to a mesh whose triangles are about as large as its cells, in a time that
 * the distances do not enter. Each vertex goes to the samples around it. Six sweeps, one each way along each
 * axis, hand the nearest vertex on from nine samples of the plane before. The last step measures to the
 * triangles around it. No angle need be right. A sample may miss a slightly nearer vertex, but no distance is
 * too short. */
#pragma once
#include "kernels/common/core/atomics.h"
#include "kernels/common/core/pass.h"
#include "kernels/common/mesh/vertex_corners.h"
#include "kernels/common/shape/tiles.h"

#define MC_NO_VERTEX 0xffffffffU

/* The nearest vertex of each sample so far, by plane, row and place in the row. */
typedef struct {
    uint32_t *nearest;
    int64_t extent[3], plane_stride, row_stride;
    float steps[3][3], origin[3];
} mc_vertex_grid;

MC_INLINE uint32_t *mc_vertex_row(const mc_vertex_grid *grid, int64_t plane, int64_t row) {
    return grid->nearest + plane * grid->plane_stride + row * grid->row_stride;
}

MC_INLINE float mc_sample_coordinate(const mc_vertex_grid *grid, int64_t plane, int64_t row, int32_t x,
                                     int axis) {
    return grid->origin[axis] + (float)plane * grid->steps[0][axis] + (float)row * grid->steps[1][axis] +
           (float)x * grid->steps[2][axis];
}

MC_INLINE float mc_square_of_floats(float x, float y, float z) { return x * x + y * y + z * z; }

typedef struct {
    mc_vertex_grid grid;
    const float *vertices;
    double per_unit[3][3]; /* steps along each axis of the grid */
    uint32_t *squares;     /* the least, as the bits of floats; laid out as the grid is */
    bool knows_squares;
} mc_vertex_offers;

/* It runs twice: to find each sample's least square, and then the first vertex that has it. */
MC_PASS(mc_offer_vertex, mc_vertex_offers, 64) {
    const mc_vertex_grid *grid = &a->grid;
    const float *vertex = a->vertices + 3 * index;
    int32_t around[3][2];
    MC_UNROLL
    for (int n = 0; n < 3; n++) {
        double place = 0, last = (double)(grid->extent[n] - 1);
        for (int axis = 0; axis < 3; axis++)
            place += a->per_unit[n][axis] * ((double)vertex[axis] - grid->origin[axis]);
        around[n][0] = (int32_t)MC_MAX(MC_MIN(place + 0.01, last), 0);
        around[n][1] = (int32_t)MC_MAX(MC_MIN(place + 0.99, last), 0);
    }
    for (int32_t plane = around[0][0]; plane <= around[0][1]; plane++)
        for (int32_t row = around[1][0]; row <= around[1][1]; row++)
            for (int32_t x = around[2][0]; x <= around[2][1]; x++) {
                uint32_t *nearest = mc_vertex_row(grid, plane, row) + x;
                uint32_t *least = a->squares + (nearest - grid->nearest);
                uint32_t square = mc_float_bits(
                    mc_square_of_floats(vertex[0] - mc_sample_coordinate(grid, plane, row, x, 0),
                                        vertex[1] - mc_sample_coordinate(grid, plane, row, x, 1),
                                        vertex[2] - mc_sample_coordinate(grid, plane, row, x, 2)));
                if (!a->knows_squares)
                    mc_atomic_min_uint32(least, square);
                else if (square == *least)
                    mc_atomic_min_uint32(nearest, (uint32_t)index);
            }
}

typedef struct {
    mc_vertex_grid grid;
    const float *vertices;
    int64_t plane, from_plane, rows_each;
    float squared_band;
} mc_vertex_sweep;

enum { MC_SEEN_LANES = MC_OWN_LANES + 2 };

/* Those of a member's lanes and of the sample on either side, which is the end's own beyond the row. */
typedef struct {
    uint32_t numbers[MC_SEEN_LANES];
    float at[3][MC_SEEN_LANES];
    bool has_any; /* or else the rest is not set */
} mc_seen_vertices;

MC_INLINE void mc_see_vertices(const mc_vertex_sweep *a, int64_t plane, int64_t row, int32_t first,
                               mc_seen_vertices *seen) {
    seen->has_any = false;
    if (row < 0 || row >= a->grid.extent[1]) return;
    const uint32_t *nearest = mc_vertex_row(&a->grid, plane, row);
    int32_t last = (int32_t)a->grid.extent[2] - 1;
    int32_t beside = plane != a->plane; /* in that one, other members are writing there */
    uint32_t common = seen->numbers[0] = nearest[MC_MAX(first - beside, 0)];
    common &= seen->numbers[MC_SEEN_LANES - 1] = nearest[MC_MIN(first + MC_OWN_LANES - 1 + beside, last)];
    if (first + MC_OWN_LANES - 1 <= last)
        MC_EACH_LANE(lane) common &= seen->numbers[lane + 1] = nearest[first + lane];
    else
        MC_EACH_LANE(lane) common &= seen->numbers[lane + 1] = nearest[MC_MIN(first + lane, last)];
    if (common == MC_NO_VERTEX) return;
    seen->has_any = true;
    for (int n = 0; n < MC_SEEN_LANES; n++) {
        const float *vertex = a->vertices + 3 * (int64_t)MC_MAX((int32_t)seen->numbers[n], 0);
        MC_UNROLL
        for (int axis = 0; axis < 3; axis++)
            seen->at[axis][n] = vertex[axis];
    }
}

typedef struct {
    uint32_t nearest[MC_OWN_LANES];
    float at[3][MC_OWN_LANES], square[MC_OWN_LANES];
} mc_swept_lanes;

MC_INLINE void mc_keep_nearer(mc_swept_lanes *own, const mc_seen_vertices *seen, int shift) {
    MC_EACH_LANE(lane) {
        int n = lane + shift;
        uint32_t number = seen->numbers[n], kept = own->nearest[lane];
        float least = own->square[lane], square = mc_square_of_floats(seen->at[0][n] - own->at[0][lane],
                                                                      seen->at[1][n] - own->at[1][lane],
                                                                      seen->at[2][n] - own->at[2][lane]);
        uint32_t is_nearer = 0U - (uint32_t)((square < least) & (number != MC_NO_VERTEX));
        own->nearest[lane] = (number & is_nearer) | (kept & ~is_nearer);
        own->square[lane] =
            mc_float_from_bits((mc_float_bits(square) & is_nearer) | (mc_float_bits(least) & ~is_nearer));
    }
}

MC_INLINE void mc_take_nearest_seen(const mc_vertex_sweep *a, int64_t row, int32_t first,
                                    const mc_seen_vertices seen[3]) {
    if (!seen[0].has_any && !seen[1].has_any && !seen[2].has_any) return;
    mc_swept_lanes own;
    MC_EACH_LANE(lane) {
        own.nearest[lane] = MC_NO_VERTEX;
        own.square[lane] = a->squared_band;
        MC_UNROLL
        for (int axis = 0; axis < 3; axis++)
            own.at[axis][lane] = mc_sample_coordinate(&a->grid, a->plane, row, first + lane, axis);
    }
    mc_seen_vertices held;
    mc_see_vertices(a, a->plane, row, first, &held);
    if (held.has_any) mc_keep_nearer(&own, &held, 1);
    for (int n = 0; n < 9; n++)
        if (seen[n / 3].has_any) mc_keep_nearer(&own, seen + n / 3, n % 3);
    uint32_t *nearest = mc_vertex_row(&a->grid, a->plane, row) + first;
    int lanes = mc_lanes_before(first, a->grid.extent[2]);
    if (lanes == MC_OWN_LANES)
        MC_EACH_LANE(lane) nearest[lane] = own.nearest[lane];
    else
        memcpy(nearest, own.nearest, (size_t)lanes * sizeof *nearest);
}

/* A team takes a tile in some rows, which share what they see. */
MC_PASS(mc_hand_on_vertices, mc_vertex_sweep, 1 << 12) {
    const int64_t *extent = a->grid.extent;
    int64_t across = mc_ceil_div(extent[2], MC_TILE_LANES), team = index / MC_TEAM, strip = team / across;
    int32_t first = (int32_t)((team - strip * across) * MC_TILE_LANES + index % MC_TEAM);
    if (first >= extent[2]) return;
    mc_seen_vertices seen[3];
    int64_t start = strip * a->rows_each, end = mc_run_end(strip, a->rows_each, extent[1]);
    for (int64_t row = start - 1; row <= end; row++) {
        mc_see_vertices(a, a->from_plane, row, first, seen + (row + 1) % 3);
        if (row > start) mc_take_nearest_seen(a, row - 1, first, seen);
    }
}

typedef struct {
    mc_vertex_grid from, to; /* the planes of one are the places in the rows of the other */
} mc_grid_turning;

MC_PASS(mc_turn_vertex_row, mc_grid_turning, 256) {
    int64_t line = index / MC_TEAM, plane = line / a->to.extent[1], row = line % a->to.extent[1];
    for (int64_t x = index % MC_TEAM; x < a->to.extent[2]; x += MC_TEAM)
        mc_vertex_row(&a->to, plane, row)[x] = mc_vertex_row(&a->from, x, plane)[row];
}

/* By how much a point's squared distance to a segment from 0 is less than that to 0. */
MC_INLINE double mc_gain_along(double dot, double squared_length) {
    return dot <= 0 ? 0 : dot >= squared_length ? 2 * dot - squared_length : dot * dot / squared_length;
}

/* The same on the triangle of 0, `u` and `v`. It needs no point, so it costs far less than
 * mc_square_to_triangle. */
MC_INLINE double mc_gain_on_triangle(mc_vector offset, mc_vector u, mc_vector v) {
    double ou = mc_vector_dot(offset, u), ov = mc_vector_dot(offset, v);
    if (ou <= 0 && ov <= 0) return 0;
    double uu = mc_vector_dot(u, u), uv = mc_vector_dot(u, v), vv = mc_vector_dot(v, v);
    double full = uu * vv - uv * uv, s = ou * vv - ov * uv, t = ov * uu - ou * uv;
    if (s > 0 && t > 0 && s + t < full && full > 1e-9 * (uu * vv)) return (s * ou + t * ov) / full;
    double along_u = mc_gain_along(ou, uu), along_v = mc_gain_along(ov, vv), gain = MC_MAX(along_u, along_v);
    if (s + t < full * (1 - 1e-9)) return gain;
    double beyond = 2 * ou - uu + mc_gain_along(ov - ou - uv + uu, uu - 2 * uv + vv);
    return MC_MAX(gain, beyond);
}

enum { MC_MOST_DESCENTS = 16 };

typedef struct {
    mc_vertex_grid grid;
    mc_triangles mesh;
    mc_vertex_corners lists;
    mc_bit_rows wanted;
    double focus, margin;
    float *distances;
} mc_swept_measuring;

/* The square of the distance to the triangles around a vertex, and around each nearer one that they lead to.
 */
MC_INLINE double mc_square_around(const mc_swept_measuring *a, mc_vector sample, uint32_t vertex) {
    double least = INFINITY;
    for (int descent = 0; descent < MC_MOST_DESCENTS; descent++) {
        mc_vector centre = mc_vector_at(a->mesh.vertices, vertex), offset = mc_vector_add(sample, -1, centre);
        double gain = 0, next_gain = 0;
        uint32_t next = vertex;
        for (uint32_t n = a->lists.starts[vertex]; n < a->lists.starts[vertex + 1]; n++) {
            mc_far_edge edge = mc_far_edge_of(&a->mesh, a->lists.corners[n]);
            mc_vector u = mc_vector_add(mc_vector_at(a->mesh.vertices, edge.from), -1, centre);
            mc_vector v = mc_vector_add(mc_vector_at(a->mesh.vertices, edge.to), -1, centre);
            double on_triangle = mc_gain_on_triangle(offset, u, v);
            double at_end = 2 * mc_vector_dot(offset, u) - mc_vector_dot(u, u);
            gain = MC_MAX(gain, on_triangle);
            if (at_end > next_gain) next_gain = at_end, next = edge.from;
        }
        double square = mc_vector_dot(offset, offset) - gain;
        least = MC_MIN(least, square);
        if (next == vertex) break;
        vertex = next;
    }
    return MC_MAX(least, 0);
}

MC_PASS(mc_measure_to_triangles, mc_swept_measuring, 1 << 12) {
    const mc_vertex_grid *grid = &a->grid;
    int64_t line = index / MC_TEAM, plane = line / grid->extent[1], row = line % grid->extent[1];
    for (int32_t x = (int32_t)(index % MC_TEAM); x < grid->extent[2]; x += MC_TEAM) {
        uint32_t vertex = mc_vertex_row(grid, plane, row)[x];
        double band = a->focus + a->margin, distance = band;
        if (vertex != MC_NO_VERTEX && mc_bit_at(mc_bit_row(&a->wanted, line), x)) {
            mc_vector sample = {mc_sample_coordinate(grid, plane, row, x, 0),
                                mc_sample_coordinate(grid, plane, row, x, 1),
                                mc_sample_coordinate(grid, plane, row, x, 2)};
            mc_vector offset = mc_vector_add(sample, -1, mc_vector_at(a->mesh.vertices, vertex));
            distance = sqrt(mc_vector_dot(offset, offset));
            if (distance <= a->margin || distance >= a->focus - a->margin)
                distance = sqrt(mc_square_around(a, sample, vertex));
        }
        a->distances[line * grid->extent[2] + x] = (float)MC_MIN(distance, band);
    }
}
