/* Lowers `first_bad` to the first entry with a bad index. */
#include "kernels/common/indexing/indexing.h"
#include "kernels/cuda/core/warp.cuh"

MC_KERNEL(MC_THREADS)(MC_PARAMETER mc_index_check check, int64_t *first_bad) {
    int64_t entry = (int64_t)blockIdx.x * MC_THREADS + threadIdx.x;
    if (entry < check.count && mc_index_is_bad(&check, entry) && entry < *first_bad)
        atomicMin(first_bad, entry);
}
