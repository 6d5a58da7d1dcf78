/* How a quartet finds the neighbour with which a vertex may collapse most cheaply. */
#pragma once
#include "kernels/common/mesh/simplify/link_condition.h"
#include "kernels/common/mesh/simplify/round.h"

/* An *option* is the cost of a step to a neighbour, times MC_LARGEST_RING, plus the neighbour's place. */
enum { MC_NO_OPTION = MC_COST_OF_NO_COLLAPSE * MC_LARGEST_RING };

typedef struct {
    int groups;
    mc_quartet_words options[MC_LARGEST_RING / MC_QUARTET], partners[MC_LARGEST_RING / MC_QUARTET];
} mc_options;

/* A vertex that looks for a collapse, and the one that it has found. */
typedef struct {
    uint32_t vertex;
    bool is_inner;
    mc_vector centre;
    mc_planes planes;

    float place[3];
    int lost_faces;
    bool is_taking; /* or else its partner takes it */
} mc_proposal;

MC_INLINE void mc_price_group(const mc_round *round, const mc_proposal *proposal,
                              const mc_neighbours *partners, mc_quartet_words is_option, int group,
                              mc_options *list) {
    const mc_quartet_planes planes = mc_planes_in_all_lanes(&proposal->planes);
    const mc_quartet_words costs =
        mc_costs_towards(round, mc_word_in_all_lanes((int32_t)proposal->vertex), &planes, partners);
    list->options[group] =
        mc_choose_words(is_option, costs * MC_LARGEST_RING + MC_QUARTET * group + mc_quartet_lanes(),
                        mc_word_in_all_lanes(MC_NO_OPTION));
    list->partners[group] = partners->vertex;
}

/* The two neighbours along the curve, and then the vertex itself. */
MC_SELDOM mc_neighbours mc_neighbours_on_curve(mc_rings rings, uint32_t vertex) {
    uint32_t ends[MC_QUARTET] = {vertex, vertex, vertex, vertex};
    mc_ring ring;
    mc_read_ring(&rings, vertex, vertex, &ring);
    mc_find_curve_ends(ring.edges, ring.count, ends);
    return mc_read_neighbours(rings.sites, ends + mc_first_own_lane(),
                              mc_vector_in_all_lanes(mc_vector_at(rings.sites[vertex].at, 0)));
}

/* Starts the proposal of a vertex that is inner or on a curve. */
MC_INLINE void mc_list_options(const mc_round *round, uint32_t vertex, mc_proposal *proposal,
                               mc_ring_view *ring, mc_options *list) {
    const bool is_inner = round->rings.notes[vertex].kind == MC_SITE_INNER;
    proposal->vertex = vertex;
    proposal->is_inner = is_inner;
    proposal->centre = mc_vector_at(round->rings.sites[vertex].at, 0);
    mc_view_ring(&round->rings, vertex, ring);
    proposal->planes = mc_planes_of_ring(ring, MC_NO_ROW);
    list->groups = is_inner ? ring->groups : 1;
    if (is_inner) {
        MC_EACH_GROUP(group, ring->groups) {
            mc_price_group(round, proposal, ring->from + group, mc_has_face(ring, group), group, list);
        }
    } else {
        const mc_neighbours ends = mc_neighbours_on_curve(round->rings, vertex);
        mc_price_group(round, proposal, &ends, ends.vertex != (int32_t)vertex, 0, list);
    }
}

/* The cheapest of those above `previous`, or MC_NO_OPTION. */
MC_INLINE int32_t mc_next_option(const mc_options *list, int32_t previous) {
    mc_quartet_words least = mc_word_in_all_lanes(MC_NO_OPTION);
    MC_EACH_GROUP(group, list->groups) {
        const mc_quartet_words options = list->options[group];
        least = mc_choose_words((options > previous) & (options < least), options, least);
    }
    return mc_least_of_lanes(least);
}

/* Gives the cost of collapsing the edge to `partner`. If that is under the threshold, the proposal has the
 * collapse. Two inner vertices meet at the cheapest place, or else on their edge; any other stays put. */
MC_INLINE uint32_t mc_try_partner(const mc_round *round, const mc_ring_view *own, uint32_t partner,
                                  mc_proposal *proposal) {
    const mc_rings *rings = &round->rings;
    const mc_vector far_end = mc_vector_at(rings->sites[partner].at, 0),
                    edge = mc_vector_add(far_end, -1, proposal->centre);
    mc_ring_view other;
    mc_view_ring(rings, partner, &other);
    proposal->lost_faces = mc_faces_lost(rings, proposal->vertex, partner, own, &other);
    if (!proposal->lost_faces) return MC_COST_OF_NO_COLLAPSE;

    const bool slides = mc_slides(&proposal->planes, edge),
               partner_moves = proposal->is_inner && !slides && rings->notes[partner].kind == MC_SITE_INNER;
    const mc_face_limits limits = {0.2 * 0.2, slides ? 1e-4 * 1e-4 : 1e-2 * 1e-2, round->most_height_square};
    mc_edge_collapse collapse = {{proposal->planes, {0}}, edge, proposal->is_inner ? 4.0 : 0.0};
    double share = 1;
    if (partner_moves) {
        collapse.planes[1] = mc_planes_of_ring(&other, proposal->vertex);
        double other_sweep = mc_sweep(&collapse.planes[1], edge);
        share = other_sweep / (mc_sweep(&collapse.planes[0], edge) + other_sweep);
    }
    const mc_vector on_edge = mc_vector_scale(edge, share);
    proposal->is_taking = share < 0.5;

    MC_ROLLED
    for (int tries = partner_moves && mc_strikes_of(round, proposal->vertex) % 2 == 0 ? 2 : 1; tries > 0;
         tries--) {
        mc_vector place = tries == 2 ? mc_cheapest_place(&collapse, on_edge) : on_edge;
        mc_vector_store(proposal->place, 0,
                        partner_moves ? mc_vector_add(proposal->centre, 1, place) : far_end);
        place = mc_vector_add(mc_vector_at(proposal->place, 0), -1, proposal->centre);
        double cost = slides ? 0 : mc_collapse_cost(&collapse, place);
        if (!(cost < INFINITY)) continue;
        if (mc_cost_of(cost) > round->threshold ||
            (mc_ring_may_move(own, partner, place, &limits) &&
             (!partner_moves ||
              mc_ring_may_move(&other, proposal->vertex, mc_vector_add(place, -1, edge), &limits))))
            return mc_cost_of(cost);
    }
    return MC_COST_OF_NO_COLLAPSE;
}

/* Gives the partner of the cheapest collapse that can be made now. If there is none it gives MC_NO_ROW, and
 * the least that one may cost later. */
MC_INLINE uint32_t mc_find_partner(const mc_round *round, uint32_t vertex, mc_proposal *proposal,
                                   uint32_t *least) {
    const mc_site_notes *notes = round->rings.notes;
    mc_ring_view ring;
    mc_options list;
    mc_list_options(round, vertex, proposal, &ring, &list);
    uint32_t limit = round->threshold;
    int32_t option = -1;
    *least = MC_COST_OF_NO_COLLAPSE;
    for (int skipped = proposal->is_inner ? mc_strikes_of(round, vertex) / 2 : 0;; skipped--) {
        option = mc_next_option(&list, option);
        uint32_t cost = (uint32_t)option / MC_LARGEST_RING, place = (uint32_t)option % MC_LARGEST_RING;
        if (cost > limit) {
            *least = MC_MIN(*least, cost);
            return MC_NO_ROW;
        }
        uint32_t partner =
            (uint32_t)mc_word_in_lane(list.partners + place / MC_QUARTET, (int)(place % MC_QUARTET));
        bool is_near = (partner ^ vertex) >> round->block_bits == 0;
        if (skipped > 0 || notes[partner].edge_count > MC_LARGEST_RING) continue;
        if (is_near && notes[partner].state == MC_SITE_FREE) {
            cost = mc_try_partner(round, &ring, partner, proposal);
            if (cost <= round->threshold) return partner;
        } else { /* better wait for it than do far worse */
            limit = MC_MIN(limit, cost + 3 * MC_COST_OCTAVE);
        }
        *least = MC_MIN(*least, cost);
    }
}
