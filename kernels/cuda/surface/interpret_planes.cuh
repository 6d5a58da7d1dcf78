/* Follows a tape at one place in several planes of a brick. A thread reads each entry once for them all, and
 * computes only once what is the same in each. Needs interpreter.cuh, and a tape that makes no call. */
#pragma once
#include "kernels/common/surface/bricks.h"

template <int PLANES>
MC_INLINE void interpret_planes(const arguments &a, const mc_box_grid &grid, int64_t first_plane,
                                index_t (&at)[3], result_t (&samples)[PLANES]) {
    static_assert(MC_THREAD_REGISTER_WORDS / PLANES <= 64, "a bit says which registers vary");
    uint64_t registers[MC_THREAD_REGISTER_WORDS / PLANES][PLANES];
    uint64_t varying = 0;
    int home = 0;
#pragma unroll 1
    for (uint32_t n = 0; n < (uint32_t)a.length; n++) {
        const mc_tape_entry entry = a.entries[n];
        home = entry.home;
        bool varies = false;
        if (entry.kind == MC_ENTRY_CONSTANT) {
            registers[home][0] = mc_bits_of_constant(&entry);
        } else if (entry.arity == 0) {
            const mc_tape_input &input = a.inputs[entry.args[0]];
            varies = input.strides[0] != 0;
#pragma unroll 1
            for (int plane = 0; plane < (varies ? PLANES : 1); plane++) {
                at[0] = mc_nearest_in_grid(&grid, 0, first_plane + plane);
                int64_t offset = offset_in(input, at);
                registers[home][plane] =
                    entry.kind == MC_ENTRY_LOAD ? load_word(input, offset) : (uint64_t)offset;
            }
        } else {
            const uint64_t *operands[3];
            int steps[3];
            MC_UNROLL
            for (int arg = 0; arg < 3; arg++) {
                int from = a.entries[arg < entry.arity ? entry.args[arg] : entry.args[0]].home;
                operands[arg] = registers[from];
                steps[arg] = (int)(varying >> from) & 1;
                varies |= steps[arg] != 0;
            }
            const int form = mc_form_of(entry);
#pragma unroll 1
            for (int plane = 0; plane < (varies ? PLANES : 1); plane++) {
                uint64_t x = operands[0][plane * steps[0]], y = operands[1][plane * steps[1]];
                uint64_t z = entry.arity > 2 ? operands[2][plane * steps[2]] : 0;
                registers[home][plane] = entry.kind == MC_ENTRY_BITCAST ? x : compute(form, x, y, z);
            }
        }
        varying = (varying & ~(1ULL << home)) | (uint64_t)varies << home;
    }
    MC_UNROLL
    for (int plane = 0; plane < PLANES; plane++)
        samples[plane] = reinterpret<result_t>(registers[home][varying >> home & 1 ? plane : 0]);
}
