/* What the passes of a round of collapses share. */
#pragma once
#include "kernels/common/mesh/simplify/collapse_cost.h"

enum { MC_MOST_STRIKES = 4 }; /* after which a vertex is left alone */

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
    int spacing; /* how many indices each block has, of which no more than a quartet work */
    bool has_walls, has_crowded_site;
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
MC_INLINE int32_t mc_cost_after_strikes(const mc_round *round, uint32_t vertex, uint32_t partner,
                                        int32_t cost) {
    int32_t strikes = MC_MAX(mc_strikes_of(round, vertex), mc_strikes_of(round, partner));
    if (strikes == 0) return cost;
    cost = MC_MAX(cost, (int32_t)round->struck_cost) + 2 * MC_COST_OCTAVE * strikes;
    return strikes >= MC_MOST_STRIKES ? MC_COST_OF_NO_COLLAPSE : MC_MIN(cost, MC_HIGHEST_COST);
}

/* The costs of moving each of `vertices`, whose faces have these planes, onto its neighbour. */
MC_INLINE mc_quartet_words mc_costs_towards(const mc_round *round, mc_quartet_words vertices,
                                            const mc_quartet_planes *planes,
                                            const mc_neighbours *neighbours) {
    mc_quartet_words costs = mc_step_costs(planes, neighbours->step);
    if (!round->strikes) return costs;
    for (int own = 0; own < MC_OWN_OF_QUARTET; own++) {
        MC_IN_QUARTET(costs, own) = mc_cost_after_strikes(round, (uint32_t)MC_IN_QUARTET(vertices, own),
                                                          (uint32_t)MC_IN_QUARTET(neighbours->vertex, own),
                                                          MC_IN_QUARTET(costs, own));
    }
    return costs;
}
