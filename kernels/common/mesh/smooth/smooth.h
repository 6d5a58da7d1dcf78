/* The passes of plugin/mesh/smooth/smooth.c. */
#pragma once
#include "kernels/common/core/hashes.h"
#include "kernels/common/core/pass.h"
#include "kernels/common/mesh/simplify/links.h"
#include "kernels/common/mesh/simplify/piece_map.h"
#include "kernels/common/mesh/simplify/size_tally.h"
#include "kernels/common/mesh/vertex_corners.h"

typedef struct {
    mc_vector middle; /* volumes are measured from there */
    double push;      /* how far out its vertices go to give its volume back */
    bool is_off;
} mc_kept_piece;

typedef struct {
    mc_piece_map map; /* its mesh has the vertices that a stage starts from */
    mc_vertex_corners lists;
    mc_links links;
    float *after;
    double normal_scale; /* keeps areas within the range of float32 */
    mc_kept_piece *pieces;
    mc_size_tally *tallies;
    uint8_t *is_off; /* by face */
} mc_smoothing;

/* Six times the gradient of the enclosed volume. */
MC_INLINE mc_vector mc_area_around(const mc_smoothing *work, const float *vertices, int64_t vertex) {
    mc_vector own = mc_vector_at(vertices, vertex), sum = mc_vector_of(0, 0, 0);
    for (uint32_t n = work->lists.starts[vertex], end = work->lists.starts[vertex + 1]; n < end; n++) {
        mc_far_edge edge = mc_far_edge_of(&work->map.mesh, work->lists.corners[n]);
        sum = mc_vector_add(
            sum, 1,
            mc_vector_across(own, mc_vector_at(vertices, edge.from), mc_vector_at(vertices, edge.to)));
    }
    return sum;
}

MC_INLINE mc_float4 mc_scaled_normal(mc_vector normal, double length, double scale) {
    return mc_float4_of((float)(scale * normal.x), (float)(scale * normal.y), (float)(scale * normal.z),
                        (float)(scale * length));
}

/* A vertex on a border gets no weight. */
MC_PASS(mc_link_vertex, mc_smoothing, 32) {
    uint32_t first = a->lists.starts[index], end = a->lists.starts[index + 1];
    uint64_t border = 0;
    for (uint32_t n = first; n < end; n++) {
        mc_far_edge edge = mc_far_edge_of(&a->map.mesh, a->lists.corners[n]);
        a->links.neighbours[n] = edge.from;
        border += mc_border_share(edge.from, edge.to);
    }
    a->links.weights[index] = border || first == end ? 0 : 1 / (float)(end - first);
    mc_vector normal = mc_area_around(a, a->map.mesh.vertices, index);
    a->links.values[index] = mc_scaled_normal(normal, sqrt(mc_vector_dot(normal, normal)), a->normal_scale);
}

MC_PASS(mc_load_position, mc_smoothing, 2) {
    a->links.values[index] = mc_float4_at(a->map.mesh.vertices, index);
}

/* A vertex that is held keeps its bits, as does one that has left the range of float32. */
MC_INLINE void mc_end_at(const mc_smoothing *work, int64_t vertex, mc_float4 position) {
    bool moves = work->links.weights[vertex] > 0 && fabsf(position[0]) < INFINITY &&
                 fabsf(position[1]) < INFINITY && fabsf(position[2]) < INFINITY;
    if (!moves) position = mc_float4_at(work->map.mesh.vertices, vertex);
    MC_UNROLL
    for (int axis = 0; axis < 3; axis++)
        work->after[3 * vertex + axis] = position[axis];
}

MC_PASS(mc_store_position, mc_smoothing, 2) { mc_end_at(a, index, a->links.values[index]); }

/* Leaves as the values how a push moves each vertex: along its normal, and less if it is held back. The area
 * is weighted likewise. */
MC_PASS(mc_measure_pieces, mc_smoothing, 32 * MC_SIZE_RUN) {
    mc_size_run run = {{0}};
    for (int64_t vertex = index * MC_SIZE_RUN; vertex < mc_run_end(index, MC_SIZE_RUN, a->links.count);
         vertex++) {
        uint32_t piece = a->map.of_vertex[vertex];
        mc_vector normal = mc_area_around(a, a->after, vertex);
        mc_vector arm = mc_vector_add(mc_vector_at(a->after, vertex), -1, a->pieces[piece].middle);
        double length = sqrt(mc_vector_dot(normal, normal));
        double freedom =
            (double)a->links.weights[vertex] * (a->lists.starts[vertex + 1] - a->lists.starts[vertex]);
        a->links.values[vertex] = mc_scaled_normal(normal, 0, length > 0 ? freedom / length : 0);
        mc_add_size(&run, a->tallies, piece, mc_vector_dot(arm, normal) * (1.0 / 18),
                    freedom * length * (1.0 / 6));
    }
    mc_end_size_run(&run, a->tallies);
}

MC_PASS(mc_push_vertex, mc_smoothing, 4) {
    float push = (float)a->pieces[a->map.of_vertex[index]].push;
    if (push != 0) mc_end_at(a, index, mc_float4_at(a->after, index) + a->links.values[index] * push);
}

MC_PASS(mc_flag_face_if_off, mc_smoothing, 2) {
    a->is_off[index] = a->pieces[mc_piece_of_face(&a->map, index)].is_off;
}
