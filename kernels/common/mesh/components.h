/* Keeps or sorts vertices and faces by their pieces. */
#pragma once
#include "kernels/common/core/pass.h"
#include "kernels/common/mesh/simplify/piece_map.h"

typedef struct {
    mc_piece_map map;
    const uint8_t *kept; /* by piece */
    uint8_t *flags;
} mc_piece_filter;

MC_PASS(mc_flag_kept_vertex, mc_piece_filter, 1) { a->flags[index] = a->kept[a->map.of_vertex[index]]; }
MC_PASS(mc_flag_kept_face, mc_piece_filter, 1) {
    a->flags[index] = a->kept[mc_piece_of_face(&a->map, index)];
}

typedef struct {
    uint32_t rank, first_vertex;
} mc_piece_place;

typedef struct {
    mc_piece_map map;
    const mc_piece_place *places; /* by piece */
    uint32_t *keys;
    const uint32_t *order; /* of the vertices */
    uint32_t *numbers;
} mc_piece_sort;

MC_PASS(mc_key_vertex_by_piece, mc_piece_sort, 1) {
    a->keys[index] = a->places[a->map.of_vertex[index]].rank;
}
MC_PASS(mc_key_face_by_piece, mc_piece_sort, 1) {
    a->keys[index] = a->places[mc_piece_of_face(&a->map, index)].rank;
}

MC_PASS(mc_number_within_piece, mc_piece_sort, 2) {
    uint32_t vertex = a->order[index];
    a->numbers[vertex] = (uint32_t)index - a->places[a->map.of_vertex[vertex]].first_vertex;
}
