/* The passes of plugin/mesh/simplify/collapse.c that follow the ranking. */
#pragma once
#include "kernels/common/core/hashes.h"
#include "kernels/common/core/pass.h"
#include "kernels/common/mesh/simplify/partner_search.h"

enum {
    MC_COST_TIERS = 32, /* of half an octave, in which a block takes its vertices */
    MC_TURN_BITS = 27   /* below the tier */
};

MC_INLINE void mc_make_collapse(const mc_round *round, const mc_proposal *proposal, uint32_t partner,
                                uint32_t turn) {
    const mc_rings *rings = &round->rings;
    uint32_t taking = proposal->is_taking ? proposal->vertex : partner,
             taken = proposal->vertex ^ partner ^ taking;
    const mc_site site = {{proposal->place[0], proposal->place[1], proposal->place[2]}, taking};
    rings->sites[taking] = rings->sites[taken] = site;
    rings->partners[taking] = taken;
    rings->notes[taking].state = MC_SITE_TAKING;
    rings->notes[taken].state = MC_SITE_TAKEN;
    round->turns[taken] = turn;
    round->losses[taken] = (uint32_t)proposal->lost_faces;
}

/* A quartet takes a block. */
MC_PASS(mc_collapse_block, mc_round, 1 << 14) {
    if (index % a->spacing >= MC_QUARTET) return;
    const int64_t block = index / a->spacing;
    mc_site_notes *notes = a->rings.notes;
    uint32_t heads[MC_COST_TIERS], first = (uint32_t)block << a->block_bits;
    mc_round_tally tally = {0, 0, 0, 0};
    for (int tier = 0; tier < MC_COST_TIERS; tier++)
        heads[tier] = MC_NO_ROW;
    for (uint32_t vertex = (uint32_t)mc_run_end(block, 1LL << a->block_bits, a->rings.count);
         vertex-- > first;) {
        MC_PREFETCH(a->rings.sites + vertex);
        MC_PREFETCH(a->rings.edges + notes[vertex].first_edge);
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
        mc_proposal proposal = {0};
        uint32_t later_cost = 0, partner = mc_find_partner(a, vertex, &proposal, &later_cost);
        mc_quartet_barrier(); /* all have read what all now write */
        if (partner == MC_NO_ROW) {
            notes[vertex].cost = (uint16_t)later_cost;
            continue;
        }
        mc_make_collapse(a, &proposal, partner, tier << MC_TURN_BITS | tally.collapses++);
        tally.lost_faces += proposal.lost_faces;
    }
    if (mc_first_own_lane() > 0) return;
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
