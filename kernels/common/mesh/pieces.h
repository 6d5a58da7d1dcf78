/* Finds the connected pieces of a mesh, and measures them.
 *
 * Areas and volumes are added as integers, in steps that each piece's bounds choose. So the order of the
 * additions does not show, and pieces of one shape tie exactly. */
#pragma once
#include "kernels/common/core/hashes.h"
#include "kernels/common/core/pass.h"
#include "kernels/common/core/union_find.h"
#include "kernels/common/mesh/simplify/piece_map.h"

/* An index adds up a run of this many, and touches a piece's tally only where the piece changes. */
enum { MC_TALLY_RUN = 128 };

typedef struct {
    uint32_t reach[6]; /* the greatest mc_rank_of_float of -x, -y, -z, x, y and z */
    uint32_t vertex_count, face_count;
    uint64_t rim;
    int64_t twice_area, six_volumes;
} mc_piece_tally;

typedef struct {
    mc_piece_map map;
    uint32_t *parents;
    uint32_t *starts; /* 1 for the root of a piece; then the exclusive sums of that */
    mc_piece_tally *tallies;
} mc_piece_search;

MC_PASS(mc_start_alone, mc_piece_search, 1) { a->parents[index] = (uint32_t)index; }

MC_PASS(mc_join_corners, mc_piece_search, 4) {
    const mc_triangles *mesh = &a->map.mesh;
    uint32_t first = mc_triangle_vertex(mesh, index, 0), second = mc_triangle_vertex(mesh, index, 1),
             third = mc_triangle_vertex(mesh, index, 2);
    mc_join_sets(a->parents, mc_join_sets(a->parents, first, second), third);
    if (first == second && first == third)
        MC_POKE(a->starts + first, 1); /* it may have no child to mark it */
}

MC_PASS(mc_mark_root, mc_piece_search, 2) {
    uint32_t root = a->map.of_vertex[index] = mc_find_root(a->parents, (uint32_t)index);
    if (root == index) return;
    a->starts[index] = 0;
    if (!MC_PEEK(a->starts + root)) MC_POKE(a->starts + root, 1);
}

MC_PASS(mc_number_piece, mc_piece_search, 1) {
    const uint32_t *start = a->starts + a->map.of_vertex[index];
    a->map.of_vertex[index] = start[1] > start[0] ? start[0] : a->map.count;
}

/* An unsigned number that orders as the float does. */
MC_INLINE uint32_t mc_rank_of_float(float value) {
    uint32_t bits = mc_float_bits(value);
    return bits >> 31 ? ~bits : bits | 1U << 31;
}

MC_INLINE float mc_float_of_rank(uint32_t rank) {
    return mc_float_from_bits(rank >> 31 ? rank ^ 1U << 31 : ~rank);
}

MC_PASS(mc_tally_vertices, mc_piece_search, 2 * MC_TALLY_RUN) {
    int64_t vertex = index * MC_TALLY_RUN, end = mc_run_end(index, MC_TALLY_RUN, a->map.mesh.vertex_count);
    while (vertex < end) {
        uint32_t piece = a->map.of_vertex[vertex], count = 0;
        float least[3] = {INFINITY, INFINITY, INFINITY}, most[3] = {-INFINITY, -INFINITY, -INFINITY};
        for (; vertex < end && a->map.of_vertex[vertex] == piece; vertex++, count++) {
            MC_UNROLL
            for (int axis = 0; axis < 3; axis++) {
                least[axis] = MC_MIN(least[axis], a->map.mesh.vertices[3 * vertex + axis]);
                most[axis] = MC_MAX(most[axis], a->map.mesh.vertices[3 * vertex + axis]);
            }
        }
        mc_piece_tally *tally = a->tallies + piece;
        mc_atomic_add_uint32(&tally->vertex_count, count);
        MC_UNROLL
        for (int axis = 0; axis < 3; axis++) {
            mc_atomic_max_uint32(tally->reach + axis, mc_rank_of_float(-least[axis]));
            mc_atomic_max_uint32(tally->reach + 3 + axis, mc_rank_of_float(most[axis]));
        }
    }
}

/* The power of two that brings a sum of at most `bound` to just under 2^61. */
MC_INLINE double mc_steps_for(double bound) {
    uint64_t exponent = mc_word_of_float64(bound) >> 52;
    return bound > 0 ? mc_float64_of_word((2 * 1023 + 60 - exponent) << 52) : 1;
}

typedef struct {
    mc_vector least, most;
    double area_steps, volume_steps; /* in a unit */
} mc_piece_scale;

MC_INLINE mc_piece_scale mc_scale_of_piece(const mc_piece_tally *tally, int64_t most_faces) {
    const uint32_t *reach = tally->reach;
    mc_piece_scale scale;
    scale.least =
        mc_vector_of(-mc_float_of_rank(reach[0]), -mc_float_of_rank(reach[1]), -mc_float_of_rank(reach[2]));
    scale.most =
        mc_vector_of(mc_float_of_rank(reach[3]), mc_float_of_rank(reach[4]), mc_float_of_rank(reach[5]));
    mc_vector side = mc_vector_add(scale.most, -1, scale.least);
    scale.area_steps =
        mc_steps_for((double)most_faces * (side.x * side.y + side.y * side.z + side.z * side.x));
    scale.volume_steps = mc_steps_for((double)most_faces * 1.5 * side.x * side.y * side.z);
    return scale;
}

MC_INLINE int64_t mc_nearest_step(double steps) { return (int64_t)(steps + copysign(0.5, steps)); }

MC_PASS(mc_tally_faces, mc_piece_search, 8 * MC_TALLY_RUN) {
    const mc_triangles *mesh = &a->map.mesh;
    int64_t face = index * MC_TALLY_RUN, end = mc_run_end(index, MC_TALLY_RUN, mesh->face_count);
    while (face < end) {
        uint32_t piece = mc_piece_of_face(&a->map, face), count = 0;
        mc_piece_tally *tally = a->tallies + piece;
        mc_piece_scale scale = mc_scale_of_piece(tally, mesh->face_count);
        mc_vector middle = mc_vector_scale(mc_vector_add(scale.least, 1, scale.most), 0.5);
        uint64_t rim = 0;
        int64_t twice_area = 0, six_volumes = 0;
        for (; face < end && mc_piece_of_face(&a->map, face) == piece; face++, count++) {
            mc_vector cross = mc_triangle_cross(mesh, face),
                      corner = mc_vector_add(mc_triangle_position(mesh, face, 0), -1, middle);
            twice_area += mc_nearest_step(sqrt(mc_vector_dot(cross, cross)) * scale.area_steps);
            six_volumes += mc_nearest_step(mc_vector_dot(corner, cross) * scale.volume_steps);
            rim += mc_rim_share(mc_triangle_vertex(mesh, face, 0), mc_triangle_vertex(mesh, face, 1),
                                mc_triangle_vertex(mesh, face, 2));
        }
        mc_atomic_add_uint32(&tally->face_count, count);
        mc_atomic_add_uint64(&tally->rim, rim);
        mc_atomic_add_int64(&tally->twice_area, twice_area);
        mc_atomic_add_int64(&tally->six_volumes, six_volumes);
    }
}
