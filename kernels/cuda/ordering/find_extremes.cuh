/* The least and greatest value that each block sees, NaN aside. */
#include "kernels/cuda/ordering/numbers.cuh"

MC_KERNEL(MC_THREADS)(const value_t *from, int64_t count, mc_extremes *of_block) {
    __shared__ mc_extremes seen[MC_THREADS];
    mc_extremes own = {INFINITY, -INFINITY};
    for (int64_t first = (int64_t)blockIdx.x * MC_THREADS * BATCH + threadIdx.x; first < count;
         first += (int64_t)gridDim.x * MC_THREADS * BATCH) {
        auto least = number_of(from[first]), most = least;
        MC_UNROLL
        for (int n = 1; n < BATCH; n++) {
            auto value = number_of(from[MC_MIN(first + n * MC_THREADS, count - 1)]);
            if (value < least || least != least) least = value;
            if (value > most || most != most) most = value;
        }
        own = {fmin(own.least, (double)least), fmax(own.most, (double)most)};
    }
    for (unsigned half = MC_THREADS / 2; half > 0; half /= 2) {
        if (threadIdx.x >= half && threadIdx.x < 2 * half) seen[threadIdx.x] = own;
        __syncthreads();
        if (threadIdx.x < half)
            own = {fmin(own.least, seen[threadIdx.x + half].least),
                   fmax(own.most, seen[threadIdx.x + half].most)};
    }
    if (threadIdx.x == 0) of_block[blockIdx.x] = own;
}
