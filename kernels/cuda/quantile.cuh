/* One quantile of each sorted row. */
#include "cuda/numbers.cuh"

MC_KERNEL(MC_THREADS)(MC_PARAMETER mc_quantile_job job) {
    int64_t row = (int64_t)blockIdx.x * MC_THREADS + threadIdx.x;
    if (row >= job.rows) return;
    const value_t *sorted = (const value_t *)job.sorted + row * job.length;
    double last = number_of(sorted[job.length - 1]);
    double low = number_of(sorted[job.below]), high = number_of(sorted[job.below + (job.weight > 0)]);
    ((result_t *)job.out)[row] = result_of(last != last ? last : mc_interpolate(low, high, job.weight));
}
