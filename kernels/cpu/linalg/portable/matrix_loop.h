/* A loop that takes one problem at a time. */
#pragma once
#include "kernels/cpu/linalg/matrix.h"

#define MC_MATRIX_LOOP(loop, name, type, T, extents, scratch_for)                                            \
    static bool loop(mc_matrix_block *block) {                                                               \
        const T *restrict a = block->inputs[0], *restrict b = block->inputs[1],                              \
                          *restrict c = block->inputs[2];                                                    \
        T *restrict x = block->outputs[0], *restrict y = block->outputs[1], *restrict z = block->outputs[2]; \
        const int *in = block->input_steps, *out = block->output_steps;                                      \
        scratch_for(T);                                                                                      \
        bool any_failed = false;                                                                             \
        for (int64_t n = 0; n < block->count; n++) {                                                         \
            bool regular = mc_##name##_##type(extents, a + n * in[0], b + n * in[1], c + n * in[2],          \
                                              x + n * out[0], y + n * out[1], z + n * out[2], scratch);      \
            any_failed |= block->failed[n] = !regular;                                                       \
        }                                                                                                    \
        return any_failed;                                                                                   \
    }
