/* Counts values into bins: in shared memory first, if the bins fit there. */
#include "kernels/cuda/ordering/numbers.cuh"

constexpr int SHARED_BINS = 4100;

MC_KERNEL(MC_THREADS)(MC_PARAMETER mc_tally_request request, int64_t per_block) {
    __shared__ uint32_t own[SHARED_BINS];
    int own_bins = request.bins < SHARED_BINS ? (int)request.bins + 1 : 0;
    for (int bin = threadIdx.x; bin < own_bins; bin += MC_THREADS)
        own[bin] = 0;
    __syncthreads();

    /* A run in one bin, such as a scan's background, costs one atomic addition. */
    int32_t run_bin = 0;
    uint32_t run = 0;
    auto end_run = [&] {
        if (own_bins)
            atomicAdd(&own[run_bin], run);
        else if (run)
            atomicAdd(&request.counts[run_bin], (uint64_t)run);
        run = 0;
    };
    const value_t *from = (const value_t *)request.from + blockIdx.x * per_block;
    int count = (int)MC_MIN(per_block, request.count - blockIdx.x * per_block);
    for (int first = threadIdx.x; first < count; first += BATCH * MC_THREADS) {
        value_t values[BATCH];
        MC_UNROLL
        for (int n = 0; n < BATCH; n++)
            values[n] = from[MC_MIN(first + n * MC_THREADS, count - 1)];
        MC_UNROLL
        for (int n = 0; n < BATCH; n++) {
            if (first + n * MC_THREADS >= count) break;
            int32_t bin = mc_bin_of(&request, (double)number_of(values[n]));
            if (bin != run_bin) end_run();
            run_bin = bin;
            run++;
        }
    }
    end_run();
    __syncthreads();
    for (int bin = threadIdx.x; bin < own_bins; bin += MC_THREADS)
        if (own[bin]) atomicAdd(&request.counts[bin], (uint64_t)own[bin]);
}
