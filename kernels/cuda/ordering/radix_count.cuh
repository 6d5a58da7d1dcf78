/* Counts the digits of each tile. */
#include "kernels/cuda/ordering/radix.cuh"

MC_KERNEL(MC_RADIX)(MC_PARAMETER mc_radix_request request) {
    __shared__ uint32_t counts[MC_RADIX];
    radix_tile tile = tile_of(request);
    bits_t values[PER_THREAD];
    MC_UNROLL
    for (int n = 0; n < PER_THREAD; n++)
        values[n] = tile.from[min(n * MC_RADIX + (int)threadIdx.x, tile.count - 1)];
    counts[threadIdx.x] = 0;
    __syncthreads();
    MC_UNROLL
    for (int n = 0; n < PER_THREAD; n++)
        if (n * MC_RADIX + (int)threadIdx.x < tile.count)
            atomicAdd(&counts[digit_of(request, values[n])], 1U);
    __syncthreads();
    *tile.own_count = counts[threadIdx.x];
}
