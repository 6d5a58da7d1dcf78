/* The passes of plugin/mesh/simplify/rings.c, which put vertices in order and gather their rings. */
#pragma once
#include "kernels/common/core/hashes.h"
#include "kernels/common/core/morton.h"
#include "kernels/common/core/pass.h"
#include "kernels/common/mesh/simplify/history.h"
#include "kernels/common/mesh/simplify/rings.h"

/* The top bit of a vertex's new number tells whether it has collapsed. */
#define MC_HAS_COLLAPSED (1U << 31)

typedef struct {
    uint32_t dropped_corners; /* of faces that name a vertex twice */
    uint32_t has_crowded_site;
} mc_first_ring_tally;

typedef struct {
    mc_triangles base; /* these three for the first round */
    mc_vertex_corners lists;
    mc_history history;
    mc_rings old, made;

    double origin[3], cells_per_unit; /* the cells wrap around */
    int bits;
    uint64_t *keys;
    uint32_t *order, *numbers, *starts;
    mc_first_ring_tally *tally;
} mc_ring_gathering;

MC_INLINE uint64_t mc_key_of_site(const mc_ring_gathering *gathering, const float at[3]) {
    uint32_t cell[3];
    MC_UNROLL
    for (int axis = 0; axis < 3; axis++) {
        double place = (at[axis] - gathering->origin[axis]) * gathering->cells_per_unit;
        place = MC_MAX(place, 0);
        cell[axis] = (uint32_t)(int32_t)MC_MIN(place, 0x1p30) & ((1U << gathering->bits) - 1);
    }
    return mc_morton_key(cell);
}

MC_PASS(mc_key_row, mc_ring_gathering, 4) {
    a->keys[index] = mc_key_of_site(a, a->base.vertices + 3 * index);
}

MC_PASS(mc_start_row_history, mc_ring_gathering, 2) {
    a->history.into[index] = a->history.roots[index] = (uint32_t)index;
    a->history.latest[index] = MC_NO_ROW;
}

MC_PASS(mc_number_row, mc_ring_gathering, 4) {
    uint32_t row = a->order[index];
    a->numbers[row] = (uint32_t)index;
    a->starts[index] = a->lists.starts[row + 1] - a->lists.starts[row];
}

/* For each row, since the base is read faster in its own order. */
MC_PASS(mc_gather_first_ring, mc_ring_gathering, 32) {
    uint32_t row = (uint32_t)index, own = a->numbers[row], first = a->starts[own], count = 0;
    if (index + MC_AHEAD < a->made.count) {
        MC_PREFETCH(a->starts + a->numbers[index + MC_AHEAD]);
        MC_PREFETCH(a->made.sites + a->numbers[index + MC_AHEAD]);
        MC_PREFETCH(a->made.notes + a->numbers[index + MC_AHEAD]);
        MC_PREFETCH(a->made.edges + a->starts[a->numbers[index + MC_AHEAD / 2]]);
    }
    uint32_t start = a->lists.starts[row], end = a->lists.starts[row + 1];
    for (uint32_t n = start; n < end; n++) {
        mc_far_edge edge = mc_far_edge_of(&a->base, a->lists.corners[n]);
        mc_far_edge numbered = {a->numbers[edge.from], a->numbers[edge.to]};
        a->made.edges[first + count] = numbered;
        count += (edge.from != edge.to) & !mc_edge_has(edge, row);
    }
    if (count < end - start) mc_atomic_add_uint32(&a->tally->dropped_corners, end - start - count);
    if (count > MC_LARGEST_RING) MC_POKE(&a->tally->has_crowded_site, 1);
    if (count == 0) a->history.into[row] = MC_NO_ROW;
    const float *at = a->base.vertices + 3 * (int64_t)row;
    mc_site site = {{at[0], at[1], at[2]}, own};
    mc_site_notes notes = {row, first, count, MC_COST_UNKNOWN, MC_SITE_UNSEEN, MC_SITE_FREE};
    a->made.sites[own] = site;
    a->made.notes[own] = notes;
}

/* Those that were taken come last. */
MC_PASS(mc_key_site, mc_ring_gathering, 4) {
    const mc_site site = a->old.sites[index];
    uint64_t key = a->bits ? mc_key_of_site(a, site.at) : 0;
    a->keys[index] = site.into == index ? key : 1ULL << 3 * a->bits;
}

MC_PASS(mc_number_site, mc_ring_gathering, 4) {
    uint32_t old = a->order[index];
    bool is_taking = a->old.notes[old].state == MC_SITE_TAKING;
    uint32_t partner = is_taking ? a->old.partners[old] : old;
    a->numbers[old] = a->numbers[partner] = (uint32_t)index | (is_taking ? MC_HAS_COLLAPSED : 0);
    a->starts[index] = a->old.notes[old].edge_count + (is_taking ? a->old.notes[partner].edge_count : 0);
}

/* Appends what is left of an old ring to that of vertex `own`. `seen` gets the bits of its numbers. */
MC_INLINE void mc_append_ring(const mc_ring_gathering *gathering, uint32_t old, uint32_t own,
                              mc_site_notes *notes, uint32_t *seen) {
    const mc_far_edge *edges = gathering->old.edges + gathering->old.notes[old].first_edge;
    for (uint32_t n = 0, count = gathering->old.notes[old].edge_count; n < count; n++) {
        uint32_t from = gathering->numbers[edges[n].from], to = gathering->numbers[edges[n].to];
        mc_far_edge edge = {from & ~MC_HAS_COLLAPSED, to & ~MC_HAS_COLLAPSED};
        *seen |= from | to;
        gathering->made.edges[notes->first_edge + notes->edge_count] = edge;
        notes->edge_count += (from != to) & !mc_edge_has(edge, own);
    }
}

MC_PASS(mc_gather_ring, mc_ring_gathering, 32) {
    uint32_t old = a->order[index], seen = 0;
    if (index + MC_AHEAD < a->made.count) {
        MC_PREFETCH(a->old.sites + a->order[index + MC_AHEAD]);
        MC_PREFETCH(a->old.notes + a->order[index + MC_AHEAD]);
        MC_PREFETCH(a->old.edges + a->old.notes[a->order[index + MC_AHEAD / 2]].first_edge + 2);
    }
    mc_site site = a->old.sites[old];
    mc_site_notes notes = a->old.notes[old];
    site.into = (uint32_t)index;
    notes.first_edge = a->starts[index];
    notes.edge_count = 0;
    mc_append_ring(a, old, site.into, &notes, &seen);
    if (notes.state == MC_SITE_TAKING) mc_append_ring(a, a->old.partners[old], site.into, &notes, &seen);
    if (seen & MC_HAS_COLLAPSED) notes.cost = MC_COST_UNKNOWN;
    a->made.sites[index] = site;
    a->made.notes[index] = notes;
}
