/* One decomposition in each block. plugin/cuda/matrix.c defines the names in capitals. */
#include "kernels/cuda/core/warp.cuh"

#define MC_TOGETHER(i, count)                                               \
    for (bool is_first = true; is_first; is_first = false, __syncthreads()) \
        for (int i = threadIdx.x; i < (count); i += THREADS)
#define MC_ANYONE __syncthreads_or
#include "kernels/common/linalg/block_decompositions.h"

MC_KERNEL(THREADS)(MC_PARAMETER mc_block_operands operands) {
    __shared__ REAL table[IN_SHARED ? HEIGHT : 1][WIDTH];
    __shared__ mc_block_notes notes;
    auto own = [&](int n) { return (REAL *)(operands.data[n] + blockIdx.x * operands.steps[n]); };
    auto spilled = (REAL(*)[WIDTH])operands.tables + (int64_t)blockIdx.x * HEIGHT;
    bool converged = ROUTINE({own(0), own(1), own(2), own(3), IN_SHARED ? table : spilled, &notes});
    if (threadIdx.x == 0) operands.info[blockIdx.x] = !converged;
}
