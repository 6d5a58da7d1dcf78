/* Bounds a tape over a box of positions, and drops what cannot change its result there. After Duff, Interval
 * Arithmetic and Recursive Subdivision for Implicit Functions and Constructive Solid Geometry (1992), and
 * Keeter, Massively Parallel Rendering of Complex Closed-Form Implicit Surfaces (2020). */
#pragma once
#include "kernels/common/array/bounds.h"
#include "kernels/common/array/tape.h"

/* What the consumers of an entry need. A link in a chain of minimums matters only where it is at most the
 * least upper bound in the chain, its `cap`; elsewhere it may grow. So each link is held against the best of
 * them all, and not just against its neighbour. */
enum { MC_UNNEEDED, MC_NEEDED, MC_NEEDED_BELOW_CAP, MC_NEEDED_ABOVE_CAP };

/* What becomes of a needed entry, unless it is replaced by its operand 0, 1 or 2. */
enum { MC_KEPT = 3, MC_FOLDED };

typedef struct {
    mc_interval bounds;
    double cap;
    uint32_t place; /* in the shortened tape */
    uint8_t need, fate;
} mc_note;

/* One for each entry. On a GPU, those of neighbouring threads are interleaved. */
typedef struct {
    mc_note *first;
    int64_t stride;
} mc_notes;

MC_INLINE mc_note *mc_note_at(mc_notes notes, uint32_t entry) { return notes.first + entry * notes.stride; }

MC_INLINE const mc_interval *mc_operand_bounds(mc_notes notes, const mc_tape_entry *entry, int arg) {
    return &mc_note_at(notes, entry->args[arg < entry->arity ? arg : 0])->bounds;
}

MC_INLINE mc_interval mc_bound_constant(const mc_tape_entry *entry) {
    uint64_t bits = mc_bits_of_constant(entry);
    double value = mc_stored_as_double(entry->type, &bits, 0);
    if (!mc_is_real_type(entry->type)) return mc_as_integers(entry->type, value, value);
    return value == value ? mc_including(mc_no_values(), value) : mc_or_nan(mc_between(0, 0), true);
}

/* For a constant, a cast or an operation. */
MC_INLINE mc_interval mc_bound_entry(const mc_tape_entry *entry, mc_notes notes) {
    if (entry->kind == MC_ENTRY_CONSTANT) return mc_bound_constant(entry);
    const mc_interval *a = mc_operand_bounds(notes, entry, 0);
    if (entry->kind == MC_ENTRY_APPLY) {
        mc_operation o = {entry->op, entry->from, entry->arity > 1 && entry->args[0] == entry->args[1]};
        return mc_as_type(entry->type, mc_bound_operation(o, a, mc_operand_bounds(notes, entry, 1),
                                                          mc_operand_bounds(notes, entry, 2)));
    }
    if (entry->kind == MC_ENTRY_CAST) return mc_bound_cast(entry->from, entry->type, *a);
    return mc_bound_bitcast(entry->from, entry->type, *a);
}

MC_INLINE bool mc_may_be_folded(const mc_tape_entry *entry) {
    return entry->kind != MC_ENTRY_CONSTANT && entry->kind != MC_ENTRY_OPERAND &&
           entry->kind != MC_ENTRY_CALL && entry->type != MC_STORED_FLOAT16;
}

MC_INLINE mc_tape_entry mc_folded_entry(int type, double value) {
    value += 0; /* an end may be -0 where no value is */
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    if (type != MC_STORED_FLOAT64)
        bits = type == MC_STORED_FLOAT32 ? mc_float_bits((float)value) : (uint64_t)(int64_t)value;
    return mc_constant_entry(type, bits);
}

/* The operand that an operation gives back bit for bit, or MC_KEPT. Adding 0 changes only -0. */
MC_INLINE int mc_operand_that_stays(int op, mc_interval a, mc_interval b, mc_interval c) {
    switch (op) {
    case MC_OP_WHERE: return !mc_holds_zero(a) ? 1 : !mc_may_be_true(a) ? 2 : MC_KEPT;
    case MC_OP_ADD:
        if (mc_is_just(b, 0) && !a.may_be_negative_zero) return 0;
        return mc_is_just(a, 0) && !b.may_be_negative_zero ? 1 : MC_KEPT;
    case MC_OP_SUB:
        return mc_is_just(b, 0) && !(a.may_be_negative_zero && b.may_be_negative_zero) ? 0 : MC_KEPT;
    case MC_OP_MUL: return mc_is_just(b, 1) ? 0 : mc_is_just(a, 1) ? 1 : MC_KEPT;
    case MC_OP_DIV: return mc_is_just(b, 1) ? 0 : MC_KEPT;
    case MC_OP_ABS:
    case MC_OP_RELU: return a.low >= 0 && !a.may_be_negative_zero && !a.may_be_nan ? 0 : MC_KEPT;
    case MC_OP_CLAMP: return a.low > b.high && a.high < c.low && !b.may_be_nan && !c.may_be_nan ? 0 : MC_KEPT;
    case MC_OP_LERP:
        if (mc_is_just(c, 0) && mc_is_bounded(b) && !a.may_be_negative_zero) return 0;
        return mc_is_just(c, 1) && mc_is_bounded(a) && !b.may_be_negative_zero ? 1 : MC_KEPT;
    default: return MC_KEPT;
    }
}

MC_INLINE void mc_add_need(mc_note *note, int need, double cap) {
    if (note->need == need)
        cap = need == MC_NEEDED_BELOW_CAP ? MC_MAX(cap, note->cap) : MC_MIN(cap, note->cap);
    note->need = (uint8_t)(note->need == need || note->need == MC_UNNEEDED ? need : MC_NEEDED);
    note->cap = cap;
}

MC_INLINE bool mc_is_minimum(int op) { return op == MC_OP_MINIMUM || op == MC_OP_LEAKY_MIN; }
MC_INLINE bool mc_is_maximum(int op) { return op == MC_OP_MAXIMUM || op == MC_OP_LEAKY_MAX; }

/* Decides a minimum or a maximum, and tells its operands. */
MC_INLINE int mc_choose_extreme(const mc_tape_entry *entry, const mc_note *own, mc_notes notes,
                                bool is_minimum) {
    int need = is_minimum ? MC_NEEDED_BELOW_CAP : MC_NEEDED_ABOVE_CAP, fate = MC_KEPT;
    double cap = is_minimum ? own->bounds.high : own->bounds.low;
    if (own->need == need) cap = is_minimum ? MC_MIN(cap, own->cap) : MC_MAX(cap, own->cap);
    for (int arg = 0; arg < 2; arg++) {
        mc_note *operand = mc_note_at(notes, entry->args[arg]);
        bool loses = is_minimum ? operand->bounds.low > cap : operand->bounds.high < cap;
        if (loses && !operand->bounds.may_be_nan && fate == MC_KEPT)
            fate = 1 - arg;
        else
            mc_add_need(operand, need, cap);
    }
    if (fate == MC_KEPT && entry->arity > 2) mc_add_need(mc_note_at(notes, entry->args[2]), MC_NEEDED, 0);
    return fate;
}

MC_INLINE int mc_choose_fate(const mc_tape_entry *entry, const mc_note *own, mc_notes notes) {
    if (mc_is_just(own->bounds, own->bounds.low) && !own->bounds.may_be_negative_zero &&
        mc_may_be_folded(entry))
        return MC_FOLDED;
    if (entry->kind == MC_ENTRY_APPLY) {
        if (mc_is_minimum(entry->op) || mc_is_maximum(entry->op))
            return mc_choose_extreme(entry, own, notes, mc_is_minimum(entry->op));
        int stays =
            mc_operand_that_stays(entry->op, *mc_operand_bounds(notes, entry, 0),
                                  *mc_operand_bounds(notes, entry, 1), *mc_operand_bounds(notes, entry, 2));
        if (stays != MC_KEPT) {
            mc_add_need(mc_note_at(notes, entry->args[stays]), own->need, own->cap);
            return stays;
        }
    }
    for (int arg = 0; arg < entry->arity; arg++)
        mc_add_need(mc_note_at(notes, entry->args[arg]), MC_NEEDED, 0);
    return MC_KEPT;
}

typedef struct {
    uint32_t length, cost;
} mc_tape_size;

/* For notes that have their bounds, and no need yet. Gives the size of the shortened tape. */
MC_INLINE mc_tape_size mc_choose_fates(const mc_tape_entry *tape, uint32_t length, mc_notes notes) {
    mc_tape_size size = {0, 0};
    mc_add_need(mc_note_at(notes, length - 1), MC_NEEDED, 0);
    for (uint32_t n = length; n-- > 0;) {
        mc_note *own = mc_note_at(notes, n);
        if (own->need == MC_UNNEEDED) continue;
        own->fate = (uint8_t)mc_choose_fate(&tape[n], own, notes);
        size.length += own->fate >= MC_KEPT;
        size.cost += own->fate == MC_KEPT ? tape[n].cost : 0;
    }
    return size;
}

MC_INLINE void mc_write_shortened(const mc_tape_entry *tape, uint32_t length, mc_notes notes,
                                  mc_tape_entry *out) {
    uint32_t count = 0;
    for (uint32_t n = 0; n < length; n++) {
        mc_note *own = mc_note_at(notes, n);
        if (own->need == MC_UNNEEDED) continue;
        if (own->fate < MC_KEPT) {
            own->place = mc_note_at(notes, tape[n].args[own->fate])->place;
            continue;
        }
        mc_tape_entry entry =
            own->fate == MC_FOLDED ? mc_folded_entry(tape[n].type, own->bounds.low) : tape[n];
        MC_UNROLL
        for (int arg = 0; arg < 3; arg++)
            if (arg < entry.arity) entry.args[arg] = mc_note_at(notes, entry.args[arg])->place;
        entry.home = MC_NO_REGISTER;
        out[own->place = count++] = entry;
    }
    mc_give_registers(out, count, &notes.first->place,
                      notes.stride * (int64_t)(sizeof(mc_note) / sizeof(uint32_t)));
}
