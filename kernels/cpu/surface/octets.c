/* The steps of shorten.h, on sets of lanes. */
#include "kernels/cpu/surface/octet_bounds.h"

enum { BELOW, ABOVE };

MC_INLINE void need_exactly(mc_octet_note *note, unsigned lanes) {
    note->needed |= lanes;
    note->exactly |= lanes;
}

MC_INLINE void need_within(mc_octet_note *note, unsigned lanes, int side, const double *restrict caps) {
    if (!lanes) return;
    if (!note->needed) memcpy(note->cap, caps, sizeof note->cap);
    EACH_LANE_IN(lane, note->needed ? lanes : 0)
    note->cap[lane] = note->needed >> lane & 1 ? MC_MAX(caps[lane], note->cap[lane]) : caps[lane];
    note->needed |= lanes;
    note->capped[side] |= lanes;
}

MC_INLINE unsigned lanes_capped(const mc_octet_note *note, int side) {
    return note->capped[side] & ~note->capped[!side] & ~note->exactly;
}

/* Negated ends make a maximum like a minimum. */
MC_INLINE void choose_extreme(const mc_tape_entry *entry, mc_octet_note *own, mc_octet_note *notes,
                              unsigned lanes, const int side) {
    double caps[MC_OCTET];
    uint64_t capped = lanes_capped(own, side);
#pragma omp simd
    for (uint64_t lane = 0; lane < MC_OCTET; lane++) {
        double cap = side == BELOW ? own->high[lane] : -own->low[lane], given = own->cap[lane];
        caps[lane] = ((capped >> lane & 1) & (given < cap)) ? given : cap;
    }
    unsigned undecided = lanes;
    for (int arg = 0; arg < 2; arg++) {
        mc_octet_note *operand = &notes[entry->args[arg]];
        unsigned loses = 0;
        EACH_VECTOR(lane) {
            reals best = side == BELOW ? vector_at(operand->low + lane) : -vector_at(operand->high + lane);
            loses |= where_less(vector_at(caps + lane), best) << lane;
        }
        loses &= undecided & ~operand->may_be_nan;
        undecided &= ~loses;
        own->stays[1 - arg] = (uint8_t)loses;
        need_within(operand, lanes & ~loses, side, caps);
    }
    if (entry->arity > 2) need_exactly(&notes[entry->args[2]], undecided);
}

MC_INLINE unsigned lanes_just(const mc_octet_note *note, double value) {
    return note->single ? note->single & lanes_holding(note, value) : 0;
}

/* Outside these, mc_operand_that_stays finds none. */
MC_INLINE unsigned lanes_that_may_pass(const mc_tape_entry *entry, const mc_octet_note *notes) {
    const mc_octet_note *a = &notes[entry->args[0]], *b = &notes[entry->args[entry->arity > 1]];
    switch (entry->op) {
    case MC_OP_ADD:
    case MC_OP_SUB: return lanes_just(a, 0) | lanes_just(b, 0);
    case MC_OP_MUL: return lanes_just(a, 1) | lanes_just(b, 1);
    case MC_OP_ABS:
    case MC_OP_RELU: return ~lanes_below(a->low, 0);
    case MC_OP_SQRT: return 0;
    default: return ALL_LANES;
    }
}

/* Gives the lanes in which an operand takes the entry's place, and its needs. */
MC_INLINE unsigned pass_operands(const mc_tape_entry *entry, mc_octet_note *own, mc_octet_note *notes,
                                 unsigned lanes) {
    unsigned passed = 0;
    EACH_LANE_IN(lane, lanes & lanes_that_may_pass(entry, notes)) {
        int stays = mc_operand_that_stays(entry->op, lane_bounds(&notes[entry->args[0]], lane),
                                          lane_bounds(&notes[entry->args[entry->arity > 1]], lane),
                                          lane_bounds(&notes[entry->args[entry->arity - 1]], lane));
        if (stays == MC_KEPT) continue;
        own->stays[stays] |= 1U << lane;
        passed |= 1U << lane;
    }
    for (int arg = 0; passed && arg < entry->arity; arg++) {
        mc_octet_note *operand = &notes[entry->args[arg]];
        unsigned below = lanes_capped(own, BELOW), above = lanes_capped(own, ABOVE);
        need_within(operand, own->stays[arg] & below, BELOW, own->cap);
        need_within(operand, own->stays[arg] & above, ABOVE, own->cap);
        need_exactly(operand, own->stays[arg] & ~(below | above));
    }
    return passed;
}

MC_INLINE void choose_fate(const mc_tape_entry *entry, mc_octet_note *own, mc_octet_note *notes) {
    unsigned folded = own->single & ~(own->may_be_nan | own->may_be_negative_zero);
    own->folded = (uint8_t)(folded && mc_may_be_folded(entry) ? folded & own->needed : 0);
    memset(own->stays, 0, sizeof own->stays);
    unsigned lanes = own->needed & ~own->folded;
    if (entry->kind == MC_ENTRY_APPLY) {
        if (mc_is_minimum(entry->op)) return choose_extreme(entry, own, notes, lanes, BELOW);
        if (mc_is_maximum(entry->op)) return choose_extreme(entry, own, notes, lanes, ABOVE);
        lanes &= ~pass_operands(entry, own, notes, lanes);
    }
    for (int arg = 0; arg < entry->arity; arg++)
        need_exactly(&notes[entry->args[arg]], lanes);
}

MC_INLINE unsigned lanes_replaced(const mc_octet_note *note) {
    return note->stays[0] | note->stays[1] | note->stays[2];
}

typedef struct {
    uint32_t lengths[MC_OCTET], costs[MC_OCTET];
} tape_sizes;

MC_INLINE tape_sizes choose_fates(const mc_tape_entry *tape, uint32_t length, mc_octet_note *notes,
                                  unsigned lanes) {
    tape_sizes sizes = {{0}, {0}};
    need_exactly(&notes[length - 1], lanes);
    for (uint32_t n = length; n-- > 0;) {
        mc_octet_note *own = &notes[n];
        if (!own->needed) continue;
        choose_fate(&tape[n], own, notes);
        uint32_t written = own->needed & ~lanes_replaced(own), kept = written & ~own->folded,
                 cost = tape[n].cost;
#pragma omp simd
        for (uint32_t lane = 0; lane < MC_OCTET; lane++) {
            sizes.lengths[lane] += written >> lane & 1;
            sizes.costs[lane] += -(kept >> lane & 1) & cost;
        }
    }
    return sizes;
}

MC_INLINE void write_shortened(const mc_tape_entry *tape, uint32_t length, mc_octet_note *notes,
                               unsigned lanes, mc_tape_entry *const *outs) {
    uint32_t counts[MC_OCTET] = {0};
    for (uint32_t n = 0; n < length; n++) {
        mc_octet_note *own = &notes[n];
        if (!(own->needed & lanes)) continue;
        mc_tape_entry entry = tape[n];
        entry.home = MC_NO_REGISTER;
        const uint32_t *places[3];
        MC_UNROLL
        for (int arg = 0; arg < 3; arg++)
            places[arg] = arg < entry.arity ? notes[entry.args[arg]].place : NULL;
        unsigned replaced = lanes_replaced(own) & lanes;
        EACH_LANE_IN(lane, own->needed & lanes & ~replaced) {
            mc_tape_entry *out = &outs[lane][own->place[lane] = counts[lane]++];
            *out = entry;
            MC_UNROLL
            for (int arg = 0; arg < 3; arg++)
                if (places[arg]) out->args[arg] = places[arg][lane];
        }
        EACH_LANE_IN(lane, own->folded & lanes)
        outs[lane][own->place[lane]] = mc_folded_entry(entry.type, own->low[lane]);
        for (int arg = 0; replaced && arg < entry.arity; arg++)
            EACH_LANE_IN(lane, own->stays[arg] & lanes) own->place[lane] = places[arg][lane];
    }
}

MC_INLINE void shorten(const mc_judging *a, mc_taped_box *boxes, unsigned lanes, mc_octet_note *notes,
                       mc_box_tally *own) {
    const mc_tape_entry *tape = a->tapes + boxes->first;
    uint32_t length = boxes->length;
    tape_sizes sizes = choose_fates(tape, length, notes, lanes);
    mc_tape_entry *outs[MC_OCTET] = {0};
    unsigned shortened = 0;
    EACH_LANE_IN(lane, lanes) {
        own->cost += sizes.costs[lane];
        if (!mc_take_tape(a, &boxes[lane], sizes.lengths[lane])) continue;
        shortened |= 1U << lane;
        outs[lane] = a->shortened + boxes[lane].first;
    }
    write_shortened(tape, length, notes, shortened, outs);
    EACH_LANE_IN(lane, shortened) mc_give_registers(outs[lane], boxes[lane].length, (uint32_t *)notes, 1);
}

static void judge(const mc_judging *shared, int64_t first, mc_octet_note *notes, mc_box_tally *own) {
    const mc_judging a = *shared;
    mc_taped_box boxes[MC_OCTET];
    int32_t *verdicts = a.verdicts + first;
    unsigned present = 0, kept = 0;
    for (int lane = 0; lane < MC_OCTET; lane++) { /* the first box exists, and stands for those that do not */
        if (first + lane < a.end) verdicts[lane] = MC_ALL_BELOW;
        if (first + lane < a.end && mc_find_box(&a, first + lane, &boxes[lane]))
            present |= 1U << lane;
        else
            boxes[lane] = boxes[0];
    }
    bound_octet(&a, boxes, notes);
    EACH_LANE_IN(lane, present) {
        mc_interval bounds = lane_bounds(&notes[boxes->length - 1], lane);
        if (a.bounds) a.bounds[first + lane] = bounds;
        verdicts[lane] = mc_verdict_on(&a, bounds);
        own->missing |= verdicts[lane] == MC_AS_IF_MISSING;
        kept |= (unsigned)!verdicts[lane] << lane;
    }
    if (!kept) return;
    if (a.shortens) shorten(&a, boxes, kept, notes, own);
    int32_t number = (int32_t)mc_atomic_add_uint32(&a.tally->kept, (uint32_t)mc_popcount(kept));
    EACH_LANE_IN(lane, kept) mc_keep_box(&a, boxes[lane], verdicts[lane] = number++, own);
}

const mc_octet_loops MC_FOR_ISA(mc_octet_loops) = {judge};
