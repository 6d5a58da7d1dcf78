/* A program as data, which a GPU can interpret, and which can be shortened for a box of positions. */
#pragma once
#include "kernels/common/core/intrinsic.h"
#include "kernels/common/core/types.h"

/* The entries of one call follow each other: its operands, the call, and its results. */
enum {
    MC_ENTRY_APPLY,
    MC_ENTRY_CONSTANT, /* whose bits are args[0] and args[1] */
    MC_ENTRY_LOAD,     /* of input number args[0] */
    MC_ENTRY_INDEX,
    MC_ENTRY_CAST,
    MC_ENTRY_BITCAST,
    MC_ENTRY_OPERAND, /* number `op` is args[0]; args[1] is the entry of the operand before it */
    MC_ENTRY_CALL,    /* number args[1], after the operand args[0]; `op` is the same for the same code */
    MC_ENTRY_RESULT,  /* number `op` */
    MC_ENTRY_STORE    /* of args[0], to input number args[1] */
};

enum { MC_NO_REGISTER = 0xffff };

typedef struct {
    uint8_t kind, op, from, type; /* the types are MC_STORED_..., and mean what a step's do */
    uint8_t arity;                /* how many of args are earlier entries */
    uint8_t cost;                 /* in additions */
    uint16_t home;                /* its register */
    uint32_t args[3];
} mc_tape_entry;

typedef struct {
    const void *data; /* NULL for an index */
    int64_t offset, strides[8], type;
} mc_tape_input;

typedef struct {
    uint64_t context[MC_INTRINSIC_WORDS];
    int64_t variant;
    const void *intrinsic; /* the host's */
} mc_tape_call;

/* What picks the code of an operation or a cast in a GPU's interpreter. */
enum { MC_FIRST_CAST_FORM = 128 * 16, MC_FORMS = MC_FIRST_CAST_FORM + 16 * 16 };
MC_INLINE int mc_form_of(mc_tape_entry entry) {
    return (entry.kind == MC_ENTRY_CAST ? MC_FIRST_CAST_FORM + 16 * entry.type : 16 * entry.op) + entry.from;
}

MC_INLINE mc_tape_entry mc_constant_entry(int type, uint64_t bits) {
    mc_tape_entry entry = {MC_ENTRY_CONSTANT,
                           0,
                           0,
                           (uint8_t)type,
                           0,
                           0,
                           MC_NO_REGISTER,
                           {(uint32_t)bits, (uint32_t)(bits >> 32), 0}};
    return entry;
}

MC_INLINE uint64_t mc_bits_of_constant(const mc_tape_entry *entry) {
    return entry->args[0] | (uint64_t)entry->args[1] << 32;
}

/* Gives registers to entries that have none, and gives their number. No result shares one with its operands,
 * and a shortened tape never needs more than its source. `spare` is a strided list of `length` numbers. */
MC_INLINE uint32_t mc_give_registers(mc_tape_entry *tape, uint32_t length, uint32_t *spare, int64_t stride) {
    uint32_t count = 0, spare_count = 0;
    for (uint32_t n = length; n-- > 0;) {
        for (int arg = -1; arg < tape[n].arity; arg++) {
            mc_tape_entry *needed = &tape[arg < 0 ? n : tape[n].args[arg]];
            if (needed->home == MC_NO_REGISTER)
                needed->home = (uint16_t)(spare_count ? spare[--spare_count * stride] : count++);
        }
        spare[spare_count++ * stride] = tape[n].home;
    }
    return count;
}
