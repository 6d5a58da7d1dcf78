/* Fills a random array, one block of bits in each thread. Needs DRAW, element_t and PER_BLOCK. */
#include "kernels/common/array/draws.h"
#include "kernels/cuda/core/warp.cuh"

struct alignas(PER_BLOCK * sizeof(element_t)) drawn {
    element_t at[PER_BLOCK];
};

MC_KERNEL(MC_THREADS)(MC_PARAMETER mc_distribution from, element_t *data, int64_t count) {
    int64_t block = (int64_t)blockIdx.x * MC_THREADS + threadIdx.x, left = count - block * PER_BLOCK;
    drawn values;
    DRAW(&from, block, true, values.at);
    if (left >= PER_BLOCK) {
        ((drawn *)data)[block] = values;
        return;
    }
    MC_UNROLL
    for (int n = 0; n < PER_BLOCK; n++)
        if (n < left) data[block * PER_BLOCK + n] = values.at[n];
}
