/* The passes of plugin/mesh/check/nesting.c. */
#pragma once
#include "kernels/common/core/pass.h"
#include "kernels/common/mesh/simplify/fault_log.h"
#include "kernels/common/mesh/simplify/piece_map.h"
#include "kernels/common/spatial/winding.h"

typedef struct {
    float top;           /* its greatest coordinate along the rays */
    uint32_t top_vertex; /* the last that has it */
    int8_t volume_sign;
    uint8_t crosses, is_inverted;
} mc_nested_piece;

typedef struct {
    mc_piece_map map;
    mc_tree_view tree;
    int axis;
    const uint8_t *crosses; /* by face */
    mc_fault_log inverted;
    mc_nested_piece *pieces;
    int64_t first_piece;
    uint32_t *cavities;
} mc_nesting;

MC_PASS(mc_find_top_vertex, mc_nesting, 1) {
    uint32_t piece = a->map.of_vertex[index];
    if (piece < a->map.count && a->map.mesh.vertices[3 * index + a->axis] == a->pieces[piece].top)
        mc_atomic_max_uint32(&a->pieces[piece].top_vertex, (uint32_t)index);
}

MC_PASS(mc_note_crossing_piece, mc_nesting, 1) {
    if (a->crosses[index]) MC_POKE(&a->pieces[mc_piece_of_face(&a->map, index)].crosses, 1);
}

/* A ray that goes up from the top meets only the other pieces. Where pieces overlap, their depth has no
 * meaning, so one is taken at its word unless it is a cavity in nothing. */
MC_PASS(mc_place_piece, mc_nesting, 1024) {
    mc_nested_piece *piece = a->pieces + a->first_piece + index;
    const float *top = a->map.mesh.vertices + 3 * (int64_t)piece->top_vertex;
    const double start[3] = {top[0], top[1], top[2]};
    int winding = mc_crossings(&a->tree, start, a->axis, INFINITY);
    bool is_cavity = piece->crosses ? piece->volume_sign < 0 && winding > 0 : winding % 2 != 0;
    piece->is_inverted = piece->volume_sign != (is_cavity ? -1 : 1);
    if (is_cavity) mc_atomic_add_uint32(a->cavities, 1);
    if (piece->is_inverted) mc_count_fault(a->inverted);
}

MC_PASS(mc_mark_inverted_face, mc_nesting, 1) {
    if (a->pieces[mc_piece_of_face(&a->map, index)].is_inverted)
        mc_mark_fault(a->inverted, 3 * (uint32_t)index);
}
