/* One level of pruning: bounds a formula over boxes, and keeps those where the surface may be. */
#pragma once
#include "kernels/common/array/shorten.h"
#include "kernels/common/core/atomics.h"
#include "kernels/common/core/pass.h"
#include "kernels/common/surface/boxes.h"

typedef struct {
    uint64_t tape_end;     /* it goes on past the capacity */
    uint64_t length, cost; /* of the kept boxes' tapes, together; the cost only if they are shortened */
    uint32_t kept, longest, missing;
} mc_box_tally;

typedef struct {
    mc_box_grid grid;
    int32_t level;
    double threshold;
    bool is_closed, is_inside_below;
    bool splits;   /* the boxes are the eight children of each given one */
    bool shortens; /* a tape that finds no space is not shortened, which changes no result */
    const mc_tape_input *inputs;
    const mc_tape_call *calls;
    mc_input_ranges stored;     /* without these, inputs are scanned */
    const mc_tape_entry *tapes; /* from the whole formula on */
    /* The same, or else a space that also starts with the whole formula, and gets every other tape anew. */
    mc_tape_entry *shortened;
    uint64_t tape_capacity;
    const mc_taped_box *given;

    /* An index takes every `step`th box from first + index * spacing, and has notes of its own. */
    int64_t first, end, spacing, step, share;
    mc_notes notes;
    int64_t note_spacing;

    int32_t *verdicts;
    mc_taped_box *kept;
    mc_interval *bounds; /* may be NULL */
    mc_box_tally *tally;
} mc_judging;

MC_INLINE mc_interval mc_bound_input(const mc_judging *a, const mc_tape_entry *entry, const int32_t at[3]) {
    const mc_tape_input *input = &a->inputs[entry->args[0]];
    if (entry->kind == MC_ENTRY_LOAD) {
        mc_interval range = a->stored.starts ? a->stored.ranges[a->stored.starts[entry->args[0]] +
                                                                mc_range_place(&a->grid, a->level, input, at)]
                                             : mc_scan_input(input, mc_samples_near(&a->grid, a->level, at));
        return mc_as_type(entry->type, range.low > range.high ? mc_or_nan(mc_between(0, 0), true) : range);
    }
    mc_sample_box box = mc_samples_near(&a->grid, a->level, at);
    int64_t low = input->offset, high = input->offset;
    MC_UNROLL
    for (int axis = 0; axis < 3; axis++) {
        int64_t first = box.first[axis] * input->strides[axis], last = box.last[axis] * input->strides[axis];
        low += MC_MIN(first, last);
        high += MC_MAX(first, last);
    }
    return mc_as_integers(MC_STORED_INT64, (double)low, (double)high);
}

/* A GPU has no pointers to functions here, so the source before this header lists the calls. */
#ifndef MC_TAPE_CALLS
#define MC_TAPE_CALLS(X)
#endif
#define MC_BOUND_CALL(code, name, variant) \
    case code: name##_bounds((const name##_context *)call->context, variant, in, out); break;

MC_SELDOM void mc_bound_call(MC_OPTIONAL int code, const mc_tape_call *call, const mc_interval *in,
                             mc_interval *out) {
    for (int n = 0; n < MC_INTRINSIC_RESULTS; n++)
        out[n] = mc_anything();
#ifdef __CUDACC_RTC__
    switch (code) {
        MC_TAPE_CALLS(MC_BOUND_CALL)
    default: break;
    }
#else
    const mc_intrinsic *intrinsic = call->intrinsic;
    if (intrinsic->bound) intrinsic->bound(call->context, (int)call->variant, in, out);
#endif
}

MC_INLINE mc_interval mc_bound_tape(const mc_judging *a, const mc_taped_box *box, mc_notes notes) {
    mc_interval in[MC_INTRINSIC_OPERANDS], out[MC_INTRINSIC_RESULTS], bounds = mc_anything();
    for (uint32_t n = 0; n < box->length; n++) {
        const mc_tape_entry *entry = &a->tapes[box->first + n];
        switch (entry->kind) {
        case MC_ENTRY_LOAD:
        case MC_ENTRY_INDEX: bounds = mc_bound_input(a, entry, box->at); break;
        case MC_ENTRY_OPERAND: in[entry->op] = *mc_operand_bounds(notes, entry, 0); break;
        case MC_ENTRY_CALL: mc_bound_call(entry->op, &a->calls[entry->args[1]], in, out); break;
        case MC_ENTRY_RESULT: bounds = mc_as_type(entry->type, out[entry->op]); break;
        default: bounds = mc_bound_entry(entry, notes);
        }
        mc_note_at(notes, n)->bounds = bounds;
        mc_note_at(notes, n)->need = MC_UNNEEDED;
    }
    return bounds;
}

/* 0 if the surface may be there. A closed surface counts NaN as outside. */
MC_INLINE int32_t mc_verdict_on(const mc_judging *a, mc_interval bounds) {
    int32_t side = bounds.low >= a->threshold ? MC_ALL_ABOVE : bounds.high < a->threshold ? MC_ALL_BELOW : 0;
    if (!side || !bounds.may_be_nan) return side;
    if (!a->is_closed) return MC_AS_IF_MISSING;
    return (side == MC_ALL_BELOW) == a->is_inside_below ? 0 : side;
}

/* Points a box at space for its shortened tape, if there is some. One that is barely shorter is not worth
 * that, where the old one stays. */
MC_INLINE bool mc_take_tape(const mc_judging *a, mc_taped_box *box, uint32_t length) {
    bool stays = a->shortened == a->tapes || box->first == 0;
    if (stays && length >= box->length - box->length / 16) return false;
    uint64_t first = mc_atomic_add_uint64(&a->tally->tape_end, length);
    if (first + length > a->tape_capacity) return false;
    box->first = (uint32_t)first;
    box->length = length;
    return true;
}

/* Gives the cost. */
MC_INLINE uint32_t mc_shorten_for(const mc_judging *a, mc_taped_box *box, mc_notes notes) {
    const mc_tape_entry *tape = a->tapes + box->first;
    uint32_t length = box->length;
    mc_tape_size size = mc_choose_fates(tape, length, notes);
    if (mc_take_tape(a, box, size.length)) mc_write_shortened(tape, length, notes, a->shortened + box->first);
    return size.cost;
}

/* False for a child that lies beyond the grid. */
MC_INLINE bool mc_find_box(const mc_judging *a, int64_t number, mc_taped_box *box) {
    *box = a->given[a->splits ? number / 8 : number];
    MC_UNROLL
    for (int axis = 0; axis < 3; axis++) {
        if (a->splits) box->at[axis] = 2 * box->at[axis] + (int32_t)(number >> (2 - axis) & 1);
        if (box->at[axis] >= mc_boxes_along(&a->grid, a->level, axis)) return false;
    }
    return true;
}

MC_INLINE void mc_keep_box(const mc_judging *a, mc_taped_box box, int32_t verdict, mc_box_tally *own) {
    own->length += box.length;
    own->longest = MC_MAX(own->longest, box.length);
    a->kept[verdict] = box;
}

/* Adds what one worker has found. */
MC_INLINE void mc_add_to_tally(const mc_judging *a, mc_box_tally own) {
    if (own.missing) MC_POKE(&a->tally->missing, 1);
    if (!own.length) return;
    mc_atomic_add_uint64(&a->tally->length, own.length);
    mc_atomic_add_uint64(&a->tally->cost, own.cost);
    mc_atomic_max_uint32(&a->tally->longest, own.longest);
}

MC_INLINE int32_t mc_judge_box(const mc_judging *a, int64_t number, mc_notes notes, mc_box_tally *own) {
    mc_taped_box box;
    if (!mc_find_box(a, number, &box)) return MC_ALL_BELOW;
    mc_interval bounds = mc_bound_tape(a, &box, notes);
    if (a->bounds) a->bounds[number] = bounds;
    int32_t verdict = mc_verdict_on(a, bounds);
    own->missing |= verdict == MC_AS_IF_MISSING;
    if (verdict) return verdict;
    if (a->shortens) own->cost += mc_shorten_for(a, &box, notes);
    verdict = (int32_t)mc_atomic_add_uint32(&a->tally->kept, 1);
    mc_keep_box(a, box, verdict, own);
    return verdict;
}

MC_PASS(mc_judge_boxes, mc_judging, 1 << 16) {
    mc_notes notes = {a->notes.first + index * a->note_spacing, a->notes.stride};
    mc_box_tally own = {0, 0, 0, 0, 0, 0};
    int64_t number = a->first + index * a->spacing;
    for (int64_t n = 0; n < a->share && number < a->end; n++, number += a->step)
        a->verdicts[number] = mc_judge_box(a, number, notes, &own);
    mc_add_to_tally(a, own);
}
