/* Adds up the blocks' totals of a gradient, with a warp for each element. Needs real_t. */
#include "common/network.h"
#include "cuda/warp.cuh"

MC_KERNEL(MC_THREADS)(MC_PARAMETER mc_block_totals job) {
    int place = (blockIdx.x * MC_THREADS + threadIdx.x) / MC_WARP;
    if (place >= job.inputs * job.outputs) return;
    const real_t *totals = (const real_t *)job.totals + place / job.inputs * job.share.columns +
                           mc_column_of_input(job.share, place % job.inputs);
    double sum = 0;
#pragma unroll 8
    for (int64_t block = lane_id(); block < job.blocks; block += MC_WARP)
        sum += totals[block * job.total_count];
    sum = warp_running_sum(sum);
    if (lane_id() == MC_WARP - 1) ((real_t *)job.out)[place] = (real_t)sum;
}
