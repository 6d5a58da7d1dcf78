/* Adds up the blocks' totals of a gradient, with a warp for each element. Needs real_t. */
#include "kernels/common/network/network.h"
#include "kernels/cuda/core/warp.cuh"

MC_KERNEL(MC_THREADS)(MC_PARAMETER mc_block_totals request) {
    int place = (blockIdx.x * MC_THREADS + threadIdx.x) / MC_WARP;
    if (place >= request.inputs * request.outputs) return;
    const real_t *totals = (const real_t *)request.totals + place / request.inputs * request.share.columns +
                           mc_column_of_input(request.share, place % request.inputs);
    double sum = 0;
#pragma unroll 8
    for (int64_t block = lane_id(); block < request.blocks; block += MC_WARP)
        sum += totals[block * request.total_count];
    sum = warp_running_sum(sum);
    if (lane_id() == MC_WARP - 1) ((real_t *)request.out)[place] = (real_t)sum;
}
