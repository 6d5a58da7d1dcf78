/* One quantile of each sorted row. */
#include "kernels/cuda/ordering/numbers.cuh"

MC_KERNEL(MC_THREADS)(MC_PARAMETER mc_quantile_request request) {
    int64_t row = (int64_t)blockIdx.x * MC_THREADS + threadIdx.x;
    if (row >= request.rows) return;
    const value_t *sorted = (const value_t *)request.sorted + row * request.length;
    double last = number_of(sorted[request.length - 1]);
    double low = number_of(sorted[request.below]),
           high = number_of(sorted[request.below + (request.weight > 0)]);
    ((result_t *)request.out)[row] =
        result_of(last != last ? last : mc_interpolate(low, high, request.weight));
}
