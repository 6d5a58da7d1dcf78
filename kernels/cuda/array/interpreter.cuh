/* The `evaluate` of a program that is too long to compile. Needs its types, `compute`, MC_TAPE_CALLS and
 * REGISTERS. The threads of a warp read one entry together. */
#pragma once
#include "kernels/common/array/tape.h"
#include "kernels/cuda/array/program.cuh"

static_assert(PACK == 1, "an interpreter takes one position");

struct arguments {
    const mc_tape_entry *entries;
    uint64_t length;
    const mc_tape_input *inputs;
    const mc_tape_call *calls;
};

MC_INLINE int64_t offset_in(const mc_tape_input &input, const index_t (&at)[AXES]) {
    int64_t offset = input.offset;
    MC_UNROLL
    for (int axis = 0; axis < AXES; axis++)
        offset += at[axis] * input.strides[axis];
    return offset;
}

#define LOAD_WORD(ID, name, T, ...) \
    case MC_STORED_##ID: return word_of(((const T *)input.data)[offset]);
MC_INLINE uint64_t load_word(const mc_tape_input &input, int64_t offset) {
    switch (input.type) { MC_TYPES(LOAD_WORD, ) }
    return 0;
}

#define STORE_WORD(ID, name, T, ...) \
    case MC_STORED_##ID: ((T *)output.data)[offset] = reinterpret<T>(word); break;
MC_INLINE void store_word(const mc_tape_input &output, int64_t offset, uint64_t word) {
    switch (output.type) { MC_TYPES(STORE_WORD, ) }
}

#define MAKE_CALL(code, name, variant) \
    case code: name((const name##_context *)call.context, variant, in, out); break;
MC_SELDOM void make_call(int code, const mc_tape_call &call, const double *in, mc_result *out) {
    switch (code) {
        MC_TAPE_CALLS(MAKE_CALL)
    default: break;
    }
}

MC_SELDOM uint64_t interpret(arguments a, pack<index_t, 8> position) {
    index_t at[AXES];
    MC_UNROLL
    for (int axis = 0; axis < AXES; axis++)
        at[axis] = position.at[axis];
    uint64_t registers[REGISTERS], value = 0;
    double in[MC_INTRINSIC_OPERANDS];
    mc_result out[MC_INTRINSIC_RESULTS];
#pragma unroll 1
    for (uint32_t n = 0; n < (uint32_t)a.length; n++) {
        const mc_tape_entry entry = a.entries[n];
        uint64_t x[3];
        MC_UNROLL
        for (int arg = 0; arg < 3; arg++)
            x[arg] = arg < entry.arity ? registers[a.entries[entry.args[arg]].home] : 0;
        switch (entry.kind) {
        case MC_ENTRY_APPLY:
        case MC_ENTRY_CAST: value = compute(mc_form_of(entry), x[0], x[1], x[2]); break;
        case MC_ENTRY_CONSTANT: value = mc_bits_of_constant(&entry); break;
        case MC_ENTRY_LOAD:
            value = load_word(a.inputs[entry.args[0]], offset_in(a.inputs[entry.args[0]], at));
            break;
        case MC_ENTRY_INDEX: value = (uint64_t)offset_in(a.inputs[entry.args[0]], at); break;
        case MC_ENTRY_BITCAST: value = x[0]; break;
        case MC_ENTRY_OPERAND: in[entry.op] = reinterpret<double>(x[0]); break;
        case MC_ENTRY_CALL: make_call(entry.op, a.calls[entry.args[1]], in, out); break;
        case MC_ENTRY_RESULT: value = reinterpret<uint64_t>(out[entry.op]); break;
        default: store_word(a.inputs[entry.args[1]], offset_in(a.inputs[entry.args[1]], at), x[0]);
        }
        registers[entry.home] = value;
    }
    return value;
}

MC_INLINE pack<result_t, PACK> evaluate(const arguments &a, const index_t (&at)[AXES], int) {
    pack<index_t, 8> position = {};
    MC_UNROLL
    for (int axis = 0; axis < AXES; axis++)
        position.at[axis] = at[axis];
    return {{reinterpret<result_t>(interpret(a, position))}};
}
