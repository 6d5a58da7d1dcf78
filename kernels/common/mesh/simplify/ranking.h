/* The passes that start a round in plugin/mesh/simplify/collapse.c. They find what it would cost to move each
 * vertex onto a neighbour, and whether it has to wait. Each lane of a quartet takes a vertex by itself. */
#pragma once
#include "kernels/common/core/hashes.h"
#include "kernels/common/core/pass.h"
#include "kernels/common/mesh/simplify/round.h"

/* Of two neighbours in different blocks only one may change, and the blocks draw lots for that. No two draw
 * the same. */
MC_INLINE mc_quartet_words mc_lots_of_blocks(const mc_round *round, mc_quartet_words vertices) {
    const mc_quartet_bits blocks = (mc_quartet_bits)(vertices >> round->block_bits);
    return (mc_quartet_words)((blocks ^ (uint32_t)round->salt) * 0x9e3779b1U);
}

/* A crowded neighbour does not change, so nobody need wait for that. */
MC_INLINE bool mc_waits_for_uncrowded(const mc_round *round, uint32_t vertex) {
    const mc_site_notes *notes = round->rings.notes;
    const mc_far_edge *edges = round->rings.edges + notes[vertex].first_edge;
    const mc_quartet_words own_lot = mc_lots_of_blocks(round, mc_word_in_all_lanes((int32_t)vertex));
    bool waits = false;
    for (uint32_t n = 0; n < 2 * notes[vertex].edge_count; n++) {
        const uint32_t neighbour = n % 2 ? edges[n / 2].to : edges[n / 2].from;
        const mc_quartet_words loses =
            mc_lots_of_blocks(round, mc_word_in_all_lanes((int32_t)neighbour)) > own_lot;
        waits |= MC_IN_QUARTET(loses, 0) && notes[neighbour].edge_count <= MC_LARGEST_RING;
    }
    return waits;
}

MC_INLINE uint8_t mc_kind_of_ring(const mc_round *round, const mc_far_edge *edges, int count) {
    if (count >= 3 && mc_edges_are_one_loop(edges, count)) return MC_SITE_INNER;
    return round->has_walls && mc_ring_is_on_curve(edges, count) ? MC_SITE_ON_CURVE : MC_SITE_FIXED;
}

/* The rings of a quartet's vertices. One that is crowded counts as empty. */
typedef struct {
    uint32_t vertices[MC_OWN_OF_QUARTET];
    const mc_far_edge *edges[MC_OWN_OF_QUARTET];
    mc_far_edge empty_rings[MC_OWN_OF_QUARTET]; /* something to read for them */
    mc_quartet_words counts, kinds;
    int lasts[MC_OWN_OF_QUARTET], longest;
    bool has_curve;
} mc_rings_in_lanes;

/* Also notes the kinds that are not yet known. Lanes past the last vertex repeat it. */
MC_INLINE void mc_put_rings_in_lanes(const mc_round *round, int64_t first, mc_rings_in_lanes *rings) {
    int32_t counts[MC_OWN_OF_QUARTET], kinds[MC_OWN_OF_QUARTET];
    rings->longest = 0;
    rings->has_curve = false;
    for (int own = 0; own < MC_OWN_OF_QUARTET; own++) {
        const uint32_t vertex = rings->vertices[own] = (uint32_t)MC_MIN(first + own, round->rings.count - 1);
        mc_site_notes *notes = round->rings.notes + vertex;
        const int count = counts[own] = notes->edge_count > MC_LARGEST_RING ? 0 : (int)notes->edge_count;
        rings->empty_rings[own].from = rings->empty_rings[own].to = vertex;
        rings->edges[own] = count ? round->rings.edges + notes->first_edge : rings->empty_rings + own;
        if (notes->kind == MC_SITE_UNSEEN && count)
            notes->kind = mc_kind_of_ring(round, rings->edges[own], count);
        kinds[own] = notes->kind;
        rings->lasts[own] = MC_MAX(count - 1, 0);
        rings->longest = MC_MAX(rings->longest, count);
        rings->has_curve |= notes->kind == MC_SITE_ON_CURVE;
    }
    MC_EACH_OWN_LANE(own) {
        MC_IN_QUARTET(rings->counts, own) = counts[own];
        MC_IN_QUARTET(rings->kinds, own) = kinds[own];
    }
}

/* The cheapest steps along the curves of those that lie on one. */
MC_INLINE mc_quartet_words mc_costs_along_curves(const mc_round *round, const mc_rings_in_lanes *rings,
                                                 const mc_neighbours *centres,
                                                 const mc_quartet_planes *planes) {
    uint32_t firsts[MC_OWN_OF_QUARTET], seconds[MC_OWN_OF_QUARTET];
    for (int own = 0; own < MC_OWN_OF_QUARTET; own++) {
        uint32_t ends[2] = {rings->vertices[own], rings->vertices[own]};
        if (MC_IN_QUARTET(rings->kinds, own) == MC_SITE_ON_CURVE)
            mc_find_curve_ends(rings->edges[own], MC_IN_QUARTET(rings->counts, own), ends);
        firsts[own] = ends[0];
        seconds[own] = ends[1];
    }
    const mc_neighbours first = mc_read_neighbours(round->rings.sites, firsts, centres->step),
                        second = mc_read_neighbours(round->rings.sites, seconds, centres->step);
    return mc_lesser_words(mc_costs_towards(round, centres->vertex, planes, &first),
                           mc_costs_towards(round, centres->vertex, planes, &second));
}

/* Gives the cost of each one's cheapest step. A shorter ring repeats its last edge, without the face. */
MC_INLINE mc_quartet_words mc_rank_rings(const mc_round *round, const mc_rings_in_lanes *rings,
                                         mc_quartet_words *waits) {
    const mc_site *sites = round->rings.sites;
    const mc_quartet_vector origin = {0};
    const mc_neighbours centres = mc_read_neighbours(sites, rings->vertices, origin);
    const mc_quartet_words own_lots = mc_lots_of_blocks(round, centres.vertex);
    mc_neighbours neighbours[MC_LARGEST_RING];
    mc_quartet_planes planes = {0};
    for (int n = 0; n < rings->longest; n++) {
        uint32_t from[MC_OWN_OF_QUARTET], to[MC_OWN_OF_QUARTET];
        MC_EACH_OWN_LANE(own) {
            const mc_far_edge *edge = rings->edges[own] + MC_MIN(n, rings->lasts[own]);
            from[own] = edge->from;
            to[own] = edge->to;
        }
        const mc_neighbours starts = mc_read_neighbours(sites, from, centres.step),
                            ends = mc_read_neighbours(sites, to, centres.step);
        neighbours[n] = starts;
        mc_add_quartet_planes(
            &planes, mc_no_vector_where(rings->counts <= n, mc_quartet_vector_cross(starts.step, ends.step)));
        *waits |= (mc_lots_of_blocks(round, starts.vertex) > own_lots) |
                  (mc_lots_of_blocks(round, ends.vertex) > own_lots);
    }
    mc_quartet_words least = mc_word_in_all_lanes(MC_COST_OF_NO_COLLAPSE);
    for (int n = 0; n < rings->longest; n++)
        least = mc_lesser_words(least, mc_costs_towards(round, centres.vertex, &planes, neighbours + n));
    if (!rings->has_curve) return least;
    return mc_choose_words(rings->kinds == (int32_t)MC_SITE_ON_CURVE,
                           mc_costs_along_curves(round, rings, &centres, &planes), least);
}

/* For each MC_OWN_OF_QUARTET vertices. */
MC_PASS(mc_rank_sites, mc_round, 64) {
    const int64_t first = index * MC_OWN_OF_QUARTET;
    MC_PREFETCH(a->rings.sites + MC_MIN(first + (2 << a->block_bits), a->rings.count - 1));
    mc_rings_in_lanes rings;
    mc_put_rings_in_lanes(a, first, &rings);
    mc_quartet_words waits = {0};
    const mc_quartet_words costs = mc_rank_rings(a, &rings, &waits);
    MC_EACH_OWN_LANE(own) {
        mc_site_notes *notes = a->rings.notes + rings.vertices[own];
        const bool may_move = notes->kind == MC_SITE_INNER || notes->kind == MC_SITE_ON_CURVE;
        const int32_t cost = may_move ? MC_IN_QUARTET(costs, own) : MC_COST_OF_NO_COLLAPSE;
        notes->cost = notes->cost == MC_COST_UNKNOWN ? (uint16_t)cost : notes->cost;
        notes->state = MC_IN_QUARTET(waits, own) ? MC_SITE_WAITING : MC_SITE_FREE;
    }
    for (int own = 0; a->has_crowded_site && own < MC_OWN_OF_QUARTET; own++) {
        mc_site_notes *notes = a->rings.notes + rings.vertices[own];
        if (notes->edge_count > MC_LARGEST_RING) notes->state = MC_SITE_CROWDED;
        if (notes->state == MC_SITE_WAITING && !mc_waits_for_uncrowded(a, rings.vertices[own]))
            notes->state = MC_SITE_FREE;
    }
}

MC_PASS(mc_sample_cost, mc_round, 4) {
    int64_t vertex = index * a->stride + (int64_t)(mc_scramble(index + a->salt) % (uint64_t)a->stride);
    a->samples[index] =
        vertex < a->rings.count ? a->rings.notes[vertex].cost : (uint32_t)MC_COST_OF_NO_COLLAPSE;
}
