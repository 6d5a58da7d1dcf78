/* The passes of a round in plugin/mesh/simplify/collapse.c. */
#pragma once
#include "kernels/common/core/hashes.h"
#include "kernels/common/core/pass.h"
#include "kernels/common/mesh/simplify/collapse_cost.h"
#include "kernels/common/mesh/simplify/history.h"

enum {
    MC_COST_TIERS = 32,  /* of half an octave, in which a block takes its vertices */
    MC_TURN_BITS = 27,   /* below the tier */
    MC_MOST_STRIKES = 4, /* after which a vertex is left alone */
    MC_MOST_WINGS = 8
};

typedef struct {
    uint32_t collapses, lost_faces;
    uint32_t cheap, waiting; /* the vertices under the threshold, and those of them that had to wait */
} mc_round_tally;

typedef struct {
    mc_rings rings;
    mc_history history;
    uint32_t number; /* from 1 */
    uint64_t salt;
    int block_bits;
    bool has_walls;
    double most_height_square;

    const uint8_t *strikes; /* by row: in how many stages it was split again. NULL for none */
    uint32_t struck_cost;   /* the least for such a vertex */

    int64_t stride;
    uint32_t *samples;
    uint32_t threshold;

    uint32_t *queue;  /* by vertex: the next of its tier */
    uint32_t *turns;  /* for one that was taken: its tier, and its place among its block's collapses */
    uint32_t *losses; /* and how many faces went with it */
    mc_round_tally *tally;
} mc_round;

MC_INLINE int mc_strikes_of(const mc_round *round, uint32_t vertex) {
    return round->strikes ? round->strikes[round->rings.notes[vertex].row] : 0;
}

/* Where a collapse had to be undone, the next is put off until others cost as much. */
MC_INLINE uint32_t mc_cost_towards(const mc_round *round, uint32_t vertex, uint32_t partner,
                                   const mc_planes *planes, mc_vector centre) {
    uint32_t cost = mc_cost_of(mc_step_cost(planes, mc_step_to_site(round->rings.sites, centre, partner)));
    if (!round->strikes) return cost;
    uint32_t strikes = MC_MAX(mc_strikes_of(round, vertex), mc_strikes_of(round, partner));
    if (strikes == 0) return cost;
    cost = MC_MAX(cost, round->struck_cost) + 2 * MC_COST_OCTAVE * strikes;
    return strikes >= MC_MOST_STRIKES ? (uint32_t)MC_COST_OF_NO_COLLAPSE
                                      : MC_MIN(cost, (uint32_t)MC_HIGHEST_COST);
}

/* Of two neighbours in different blocks only one may change, and the blocks draw lots for that. */
MC_INLINE bool mc_has_to_wait(const mc_round *round, uint32_t vertex, const mc_far_edge *edges, int count) {
    uint32_t differing = 0;
    for (int n = 0; n < count; n++)
        differing |= (edges[n].from ^ vertex) | (edges[n].to ^ vertex);
    if (!(differing >> round->block_bits)) return false;
    uint64_t own_lot = mc_mix_bits((vertex >> round->block_bits) ^ round->salt);
    bool waits = false;
    for (int n = 0; n < 2 * count; n++) {
        uint32_t neighbour = n % 2 ? edges[n / 2].to : edges[n / 2].from;
        waits |= (mc_mix_bits((neighbour >> round->block_bits) ^ round->salt) > own_lot) &
                 (round->rings.notes[neighbour].edge_count <= MC_LARGEST_RING);
    }
    return waits;
}

MC_INLINE uint8_t mc_kind_of_ring(const mc_round *round, const mc_far_edge *edges, int count) {
    if (count > 0 && mc_ring_is_one_loop(edges, count)) return MC_SITE_INNER;
    return round->has_walls && mc_ring_is_on_curve(edges, count) ? MC_SITE_ON_CURVE : MC_SITE_FIXED;
}

/* A vertex is ranked by what it would cost to move it onto a neighbour. */
MC_PASS(mc_rank_site, mc_round, 64) {
    mc_site_notes *notes = a->rings.notes + index;
    if (notes->edge_count > MC_LARGEST_RING) {
        notes->state = MC_SITE_CROWDED;
        notes->cost = MC_COST_OF_NO_COLLAPSE;
        return;
    }
    const mc_far_edge *edges = a->rings.edges + notes->first_edge;
    uint32_t vertex = (uint32_t)index, least = MC_COST_OF_NO_COLLAPSE, ends[2] = {0, 0};
    int count = (int)notes->edge_count;
    notes->state = mc_has_to_wait(a, vertex, edges, count) ? MC_SITE_WAITING : MC_SITE_FREE;
    if (notes->cost != MC_COST_UNKNOWN) return;
    if (notes->kind == MC_SITE_UNSEEN) notes->kind = mc_kind_of_ring(a, edges, count);
    if (notes->kind != MC_SITE_FIXED) {
        bool is_inner = notes->kind == MC_SITE_INNER;
        mc_vector centre = mc_vector_at(a->rings.sites[index].at, 0);
        mc_planes planes = mc_planes_around(a->rings.sites, centre, edges, count);
        for (int n = 0, options = is_inner ? count : mc_find_curve_ends(edges, count, ends); n < options;
             n++) {
            uint32_t cost =
                mc_cost_towards(a, vertex, is_inner ? edges[n].from : ends[n % 2], &planes, centre);
            least = MC_MIN(least, cost);
        }
    }
    notes->cost = (uint16_t)least;
}

MC_PASS(mc_sample_cost, mc_round, 4) {
    int64_t vertex = index * a->stride + (int64_t)(mc_scramble(index + a->salt) % (uint64_t)a->stride);
    a->samples[index] =
        vertex < a->rings.count ? a->rings.notes[vertex].cost : (uint32_t)MC_COST_OF_NO_COLLAPSE;
}

/* The ring of a vertex that has not collapsed in this round, without the faces at `left_out`. */
MC_INLINE void mc_read_ring(const mc_rings *rings, uint32_t vertex, uint32_t left_out, mc_ring *ring) {
    const mc_site_notes notes = rings->notes[vertex];
    int count = 0;
    for (uint32_t n = 0; n < notes.edge_count; n++) {
        mc_far_edge old = rings->edges[notes.first_edge + n];
        mc_far_edge edge = {rings->sites[old.from].into, rings->sites[old.to].into};
        ring->edges[count] = edge;
        count += (edge.from != edge.to) & !mc_edge_has(edge, left_out);
    }
    ring->count = count;
}

/* A vertex that looks for a collapse, and the one that it has found. */
typedef struct {
    uint32_t vertex;
    mc_ring ring;
    mc_planes planes;
    mc_vector centre;

    float place[3];
    int lost_faces;
    bool is_taking; /* or else its partner takes it */
} mc_proposal;

/* Gives the cost of a collapse to `place`, once that is rounded, unless it spoils a face. */
MC_INLINE uint32_t mc_try_place(const mc_round *round, const mc_edge_collapse *collapse, mc_vector place,
                                bool slides, mc_proposal *proposal) {
    const mc_face_limits limits = {0.2 * 0.2, slides ? 1e-4 * 1e-4 : 1e-2 * 1e-2, round->most_height_square};
    mc_vector_store(proposal->place, 0, mc_vector_add(collapse->origin, 1, place));
    place = mc_vector_add(mc_vector_at(proposal->place, 0), -1, collapse->origin);
    double cost = slides ? mc_step_cost(&collapse->planes[0], place) : mc_collapse_cost(collapse, place);
    if (!(cost < INFINITY)) return MC_COST_OF_NO_COLLAPSE;
    if (mc_cost_of(cost) > round->threshold) return mc_cost_of(cost);
    for (int end = 0; end <= (int)collapse->partner_moves; end++) {
        mc_vector centre = mc_vector_add(collapse->origin, end, collapse->edge);
        if (!mc_ring_may_move(collapse->sites, collapse->rings[end], centre,
                              mc_vector_add(place, -end, collapse->edge), &limits))
            return MC_COST_OF_NO_COLLAPSE;
    }
    return mc_cost_of(cost);
}

/* Gives the cost of collapsing the edge to `partner`. If that is under the threshold, the proposal has the
 * collapse. Two inner vertices meet at the cheapest place, or else on their edge; any other stays put. */
MC_INLINE uint32_t mc_try_partner(const mc_round *round, uint32_t partner, mc_proposal *proposal) {
    const mc_rings *rings = &round->rings;
    mc_ring own, other;
    uint32_t wings[MC_MOST_WINGS];
    int wing_count = own.count = 0;
    for (int n = 0; n < proposal->ring.count; n++) {
        mc_far_edge edge = own.edges[own.count] = proposal->ring.edges[n];
        bool is_wing = mc_edge_has(edge, partner);
        wings[wing_count % MC_MOST_WINGS] = edge.from ^ edge.to ^ partner;
        wing_count += is_wing;
        own.count += !is_wing;
    }
    mc_read_ring(rings, partner, proposal->vertex, &other);
    bool is_inner = rings->notes[proposal->vertex].kind == MC_SITE_INNER;
    if (wing_count >= MC_MOST_WINGS || own.count + other.count > MC_LARGEST_RING ||
        !(is_inner ? mc_inner_link_holds(&own, &other, wings)
                   : mc_curve_link_holds(&own, &other, wings, wing_count)))
        return MC_COST_OF_NO_COLLAPSE;

    mc_edge_collapse collapse;
    collapse.sites = rings->sites;
    collapse.rings[0] = &own;
    collapse.rings[1] = &other;
    collapse.origin = proposal->centre;
    collapse.edge = mc_step_to_site(rings->sites, proposal->centre, partner);
    collapse.volume_weight = is_inner ? 4 : 0;
    collapse.planes[0] = proposal->planes;
    bool slides = mc_slides(&proposal->planes, collapse.edge);
    collapse.partner_moves = is_inner && !slides && rings->notes[partner].kind == MC_SITE_INNER;
    collapse.planes[1] = mc_planes_around(rings->sites, mc_vector_at(rings->sites[partner].at, 0),
                                          other.edges, collapse.partner_moves ? other.count : 0);
    double own_sweep = mc_sweep(&collapse.planes[0], collapse.edge),
           other_sweep = mc_sweep(&collapse.planes[1], collapse.edge);
    double share = collapse.partner_moves ? other_sweep / (own_sweep + other_sweep) : 1;
    mc_vector on_edge = mc_vector_scale(collapse.edge, share);
    proposal->lost_faces = wing_count;
    proposal->is_taking = share < 0.5;

    uint32_t cost = MC_COST_OF_NO_COLLAPSE;
    bool leaves_edge = collapse.partner_moves && mc_strikes_of(round, proposal->vertex) % 2 == 0;
    for (int tries = 1 + leaves_edge; tries > 0 && cost == MC_COST_OF_NO_COLLAPSE; tries--)
        cost = mc_try_place(round, &collapse, tries == 2 ? mc_cheapest_place(&collapse, on_edge) : on_edge,
                            slides, proposal);
    if (!collapse.partner_moves) memcpy(proposal->place, rings->sites[partner].at, sizeof proposal->place);
    return cost;
}

/* Gives the partner of the cheapest collapse that can be made now. If there is none it gives MC_NO_ROW, and
 * notes the least that one may cost later. */
MC_INLINE uint32_t mc_find_partner(const mc_round *round, mc_proposal *proposal) {
    const mc_rings *rings = &round->rings;
    uint32_t vertex = proposal->vertex, ends[2] = {0, 0}, options[MC_LARGEST_RING];
    const mc_ring *ring = &proposal->ring;
    mc_read_ring(rings, vertex, vertex, &proposal->ring);
    proposal->centre = mc_vector_at(rings->sites[vertex].at, 0);
    proposal->planes = mc_planes_around(rings->sites, proposal->centre, ring->edges, ring->count);
    bool is_inner = rings->notes[vertex].kind == MC_SITE_INNER;
    int count = is_inner ? ring->count : mc_find_curve_ends(ring->edges, ring->count, ends);
    for (int n = 0; n < count; n++) {
        uint32_t partner = is_inner ? ring->edges[n].from : ends[n % 2];
        options[n] = mc_cost_towards(round, vertex, partner, &proposal->planes, proposal->centre) << 16 | n;
    }
    uint32_t least = MC_COST_OF_NO_COLLAPSE, limit = round->threshold;
    for (int skipped = count > 2 ? mc_strikes_of(round, vertex) / 2 : 0;; skipped--) {
        uint32_t best = ~0U;
        for (int n = 0; n < count; n++)
            best = MC_MIN(best, options[n]);
        uint32_t cost = best >> 16, option = best & 0xffff;
        if (cost > limit) {
            rings->notes[vertex].cost = (uint16_t)MC_MIN(least, cost);
            return MC_NO_ROW;
        }
        options[option] = ~0U;
        uint32_t partner = is_inner ? ring->edges[option].from : ends[option % 2];
        bool is_near = (partner ^ vertex) >> round->block_bits == 0;
        if (skipped > 0 || rings->notes[partner].edge_count > MC_LARGEST_RING) continue;
        if (is_near && rings->notes[partner].state == MC_SITE_FREE) {
            uint32_t found = mc_try_partner(round, partner, proposal);
            if (found <= round->threshold) return partner;
            cost = found;
        } else { /* better wait for it than do far worse */
            limit = MC_MIN(limit, cost + 3 * MC_COST_OCTAVE);
        }
        least = MC_MIN(least, cost);
    }
}

MC_INLINE void mc_make_collapse(const mc_round *round, const mc_proposal *proposal, uint32_t partner,
                                uint32_t turn) {
    const mc_rings *rings = &round->rings;
    uint32_t taking = proposal->is_taking ? proposal->vertex : partner,
             taken = proposal->vertex ^ partner ^ taking;
    memcpy(rings->sites[taking].at, proposal->place, sizeof proposal->place);
    rings->sites[taken].into = taking;
    rings->partners[taking] = taken;
    rings->notes[taking].state = MC_SITE_TAKING;
    rings->notes[taken].state = MC_SITE_TAKEN;
    round->turns[taken] = turn;
    round->losses[taken] = (uint32_t)proposal->lost_faces;
}

MC_PASS(mc_collapse_block, mc_round, 1 << 14) {
    const mc_site_notes *notes = a->rings.notes;
    uint32_t heads[MC_COST_TIERS], first = (uint32_t)index << a->block_bits;
    mc_round_tally tally = {0, 0, 0, 0};
    for (int tier = 0; tier < MC_COST_TIERS; tier++)
        heads[tier] = MC_NO_ROW;
    for (uint32_t vertex = (uint32_t)mc_run_end(index, 1LL << a->block_bits, a->rings.count);
         vertex-- > first;) {
        if (notes[vertex].cost > a->threshold) continue;
        uint32_t below = (a->threshold - notes[vertex].cost) / (MC_COST_OCTAVE / 2);
        uint32_t tier = below < MC_COST_TIERS ? MC_COST_TIERS - 1 - below : 0;
        a->queue[vertex] = heads[tier];
        heads[tier] = vertex;
        tally.cheap++;
        tally.waiting += notes[vertex].state == MC_SITE_WAITING;
    }
    for (uint32_t tier = 0, vertex = heads[0];; vertex = a->queue[vertex]) {
        /* In a loop of its own, so that a GPU's threads all come to the long part together. */
        while (vertex == MC_NO_ROW ? ++tier < MC_COST_TIERS : notes[vertex].state != MC_SITE_FREE)
            vertex = vertex == MC_NO_ROW ? heads[tier] : a->queue[vertex];
        if (vertex == MC_NO_ROW) break;
        mc_proposal proposal;
        proposal.vertex = vertex;
        uint32_t partner = mc_find_partner(a, &proposal);
        if (partner == MC_NO_ROW) continue;
        mc_make_collapse(a, &proposal, partner, tier << MC_TURN_BITS | tally.collapses++);
        tally.lost_faces += proposal.lost_faces;
    }
    mc_atomic_add_uint32(&a->tally->collapses, tally.collapses);
    mc_atomic_add_uint32(&a->tally->lost_faces, tally.lost_faces);
    mc_atomic_add_uint32(&a->tally->cheap, tally.cheap);
    mc_atomic_add_uint32(&a->tally->waiting, tally.waiting);
}

/* Takes back the dearest collapses of a round that went too far. Each block keeps its first few, which did
 * not depend on the rest. */
typedef struct {
    mc_round round;
    uint32_t *order, *losses; /* the latter become running sums */
    int64_t excess;
} mc_trimming;

MC_PASS(mc_key_turn, mc_trimming, 1) {
    if (a->round.rings.notes[index].state != MC_SITE_TAKEN) a->round.turns[index] = ~0U;
}

MC_PASS(mc_list_loss, mc_trimming, 2) { a->losses[index] = a->round.losses[a->order[index]]; }

MC_PASS(mc_trim_collapse, mc_trimming, 2) {
    if (a->losses[index + 1] <= a->excess) return;
    const mc_rings *rings = &a->round.rings;
    uint32_t taken = a->order[index];
    rings->notes[taken].state = rings->notes[rings->sites[taken].into].state = MC_SITE_FREE;
}

MC_PASS(mc_record_collapse, mc_round, 8) {
    const mc_history *history = &a->history;
    if (index + MC_AHEAD < a->rings.count) {
        MC_PREFETCH(history->positions + 3 * (int64_t)a->rings.notes[index + MC_AHEAD].row);
        MC_PREFETCH(history->latest + a->rings.notes[index + MC_AHEAD].row);
    }
    if (a->rings.notes[index].state != MC_SITE_TAKING) return;
    uint32_t taking = a->rings.notes[index].row, taken = a->rings.notes[a->rings.partners[index]].row;
    float *position = history->positions + 3 * (int64_t)taking;
    mc_past_collapse past = {{position[0], position[1], position[2]}, history->latest[taking], a->number};
    history->collapses[taken] = past;
    history->into[taken] = taking;
    history->latest[taking] = taken;
    history->has_changed[taking] = history->has_changed[taken] = 1;
    memcpy(position, a->rings.sites[index].at, 3 * sizeof *position);
}
