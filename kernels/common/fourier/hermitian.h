/* In half of a real signal's spectrum, the terms at both ends of the halved axis are the conjugates of their
 * mirror images. cuFFT's result is undefined where they are not. Taking the mean of the two gives what NumPy
 * does, which drops the imaginary part that would be left. */
#pragma once
#include "kernels/common/core/pass.h"
#include "kernels/common/core/reals.h"

typedef struct {
    const void *from;
    void *to;
    bool single;
    int64_t lengths[3]; /* of each signal of the batch; the last is halved */
    double scale;
} mc_half_spectrum;

MC_PASS(mc_make_hermitian, mc_half_spectrum, 2) {
    int64_t terms = a->lengths[2] / 2 + 1, line = index / terms, term = index - line * terms;
    double real = mc_load_real(a->from, a->single, 2 * index);
    double imaginary = mc_load_real(a->from, a->single, 2 * index + 1);
    if (term == 0 || 2 * term == a->lengths[2]) {
        int64_t planes = a->lengths[0], rows = a->lengths[1], row = line % rows, plane = line / rows % planes;
        int64_t mirrored = line + ((planes - plane) % planes - plane) * rows + (rows - row) % rows - row;
        real = (real + mc_load_real(a->from, a->single, 2 * (mirrored * terms + term))) / 2;
        imaginary = (imaginary - mc_load_real(a->from, a->single, 2 * (mirrored * terms + term) + 1)) / 2;
    }
    mc_store_real(a->to, a->single, 2 * index, real * a->scale);
    mc_store_real(a->to, a->single, 2 * index + 1, imaginary * a->scale);
}
