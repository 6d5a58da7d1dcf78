/* Welding within a tolerance, by rounds of Luby's method for an independent set (1986).
 *
 * In each round the first undecided point of each cell of a grid stands for election. It is kept unless a
 * candidate within the tolerance draws a better lot, and the undecided points near a kept one join it. Only a
 * few points can be kept in a cell, so a crowded cell is soon empty. Cells that share a slot of the table
 * only make one of them wait. */
#pragma once
#include "kernels/common/core/atomics.h"
#include "kernels/common/core/hashes.h"
#include "kernels/common/core/pass.h"
#include "kernels/common/mesh/triangles.h"

typedef struct {
    const float *points;
    double tolerance, cells_per_unit; /* a cell is over twice the tolerance wide */
    uint8_t *is_kept;                 /* by point */
    uint32_t *leaders;                /* by point: the kept one that it joins */
    const uint32_t *undecided;
    int64_t count; /* of those */
    uint64_t salt;
    uint32_t slots;
    uint32_t *candidates; /* the complement of a point, or 0 */
    uint32_t *own_slots;  /* by place in `undecided` */
    uint8_t *remains;     /* the same */
    const uint32_t *remaining;
    uint32_t *next_undecided;
} mc_weld_round;

/* Cells are counted in float64, which no tolerance overflows. Adding zero makes -0 the same as 0. */
MC_INLINE double mc_weld_cell(const mc_weld_round *round, double at) {
    return floor(at * round->cells_per_unit) + 0;
}

/* A cell's hash is the sum of these along its axes. */
MC_INLINE uint64_t mc_weld_hash(const mc_weld_round *round, int axis, double cell) {
    return mc_scramble(mc_word_of_float64(cell) + 3 * round->salt + axis);
}

MC_INLINE uint64_t mc_hash_of_cell(const mc_weld_round *round, uint32_t point) {
    uint64_t hash = 0;
    MC_UNROLL
    for (int axis = 0; axis < 3; axis++)
        hash += mc_weld_hash(round, axis, mc_weld_cell(round, round->points[3 * (int64_t)point + axis]));
    return hash;
}

/* The nearest of the other candidates within the tolerance that are kept, or else that draw a better lot.
 * Gives `point` if there is none. */
MC_INLINE uint32_t mc_nearest_candidate(const mc_weld_round *round, uint32_t point, bool among_kept) {
    uint64_t steps[3] = {0, 0, 0}; /* of the hash, from the point's cell to the next within reach */
    double reach = round->tolerance * (1 + 0x1p-20), least = round->tolerance * round->tolerance;
    int near_sides = 0;
    MC_UNROLL
    for (int axis = 0; axis < 3; axis++) {
        double at = round->points[3 * (int64_t)point + axis], own = mc_weld_cell(round, at),
               low = mc_weld_cell(round, at - reach);
        double other = low != own ? low : mc_weld_cell(round, at + reach);
        if (other == own) continue;
        steps[axis] = mc_weld_hash(round, axis, other) - mc_weld_hash(round, axis, own);
        near_sides |= 1 << axis;
    }
    if (!near_sides && !among_kept) return point; /* a candidate has no rival in its own cell */
    uint64_t own_hash = mc_hash_of_cell(round, point);
    uint32_t nearest = point;
    for (int sides = near_sides;; sides = (sides - 1) & near_sides) {
        uint64_t hash =
            own_hash + (sides & 1 ? steps[0] : 0) + (sides & 2 ? steps[1] : 0) + (sides & 4 ? steps[2] : 0);
        uint32_t entry = round->candidates[mc_slot_of_hash(hash, round->slots)], other = ~entry;
        if (entry && (among_kept ? round->is_kept[other]
                                 : mc_scramble(other + round->salt) < mc_scramble(point + round->salt))) {
            mc_vector gap =
                mc_vector_add(mc_vector_at(round->points, other), -1, mc_vector_at(round->points, point));
            double square = mc_vector_dot(gap, gap);
            if (square <= least) least = square, nearest = other;
        }
        if (!sides) return nearest;
    }
}

MC_PASS(mc_find_own_slot, mc_weld_round, 4) {
    a->own_slots[index] = mc_slot_of_hash(mc_hash_of_cell(a, a->undecided[index]), a->slots);
}

MC_INLINE uint32_t *mc_own_candidate(const mc_weld_round *round, int64_t place) {
    if (place + MC_AHEAD < round->count) MC_PREFETCH(round->candidates + round->own_slots[place + MC_AHEAD]);
    return round->candidates + round->own_slots[place];
}

MC_PASS(mc_stand_for_cell, mc_weld_round, 4) {
    mc_atomic_max_uint32(mc_own_candidate(a, index), ~a->undecided[index]);
}

MC_PASS(mc_elect_point, mc_weld_round, 16) {
    uint32_t point = a->undecided[index];
    a->is_kept[point] =
        *mc_own_candidate(a, index) == ~point && mc_nearest_candidate(a, point, false) == point;
}

MC_PASS(mc_join_kept_point, mc_weld_round, 16) {
    uint32_t point = a->undecided[index];
    a->leaders[point] = a->is_kept[point] ? point : mc_nearest_candidate(a, point, true);
    a->remains[index] = !a->is_kept[a->leaders[point]];
}

MC_PASS(mc_list_undecided, mc_weld_round, 1) { a->next_undecided[index] = a->undecided[a->remaining[index]]; }

typedef struct {
    mc_triangles mesh;
    uint32_t *numbers; /* by vertex: of its position, and then of its leader */
    const uint32_t *firsts, *leaders, *kept_numbers;
    uint8_t *survives; /* by face */
} mc_welding;

MC_PASS(mc_number_as_leader, mc_welding, 2) {
    a->numbers[index] = a->kept_numbers[a->leaders[a->firsts[a->numbers[index]]]];
}

MC_PASS(mc_flag_surviving_face, mc_welding, 2) {
    uint32_t first = a->numbers[mc_triangle_vertex(&a->mesh, index, 0)],
             second = a->numbers[mc_triangle_vertex(&a->mesh, index, 1)],
             third = a->numbers[mc_triangle_vertex(&a->mesh, index, 2)];
    a->survives[index] = first != second && second != third && third != first;
}
