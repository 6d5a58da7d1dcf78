/* Packs a bit for each result of a generated program: whether it reaches the threshold. Needs UNROLL. */
#include "kernels/common/surface/launch.h"

MC_KERNEL(MC_THREADS)
(MC_PARAMETER arguments a, MC_PARAMETER mc_element_grid grid, MC_PARAMETER mc_classify_request request) {
    constexpr int SHARING = 32 / PACK; /* lanes that fill 32 bits */
    index_t first = (index_t)blockIdx.x * (MC_THREADS * UNROLL) + threadIdx.x, count = (index_t)grid.count;
    pack<result_t, PACK> values[UNROLL];

    MC_UNROLL
    for (int n = 0; n < UNROLL; n++) {
        index_t at[AXES];
        locate(grid, MC_MIN(first + n * MC_THREADS, count - 1), PACK, at);
        values[n] = evaluate(a, at, valid_lanes<PACK, RAGGED>(at, request.samples));
    }

    result_t threshold = reinterpret<result_t>(request.threshold);
    index_t padded_count = (count + 2 * SHARING - 1) & -(2 * SHARING);
    bool saw_nan = false;
    MC_UNROLL
    for (int n = 0; n < UNROLL; n++) {
        uint32_t bits = 0;
        MC_UNROLL
        for (int lane = 0; lane < PACK; lane++) {
            bits |= (uint32_t)(values[n].at[lane] >= threshold) << lane;
            saw_nan |= values[n].at[lane] != values[n].at[lane];
        }
        if (PACK == 1) {
            bits = __ballot_sync(ALL_LANES, bits);
        } else {
            bits <<= threadIdx.x % SHARING * PACK;
            MC_UNROLL
            for (int distance = 1; distance < SHARING; distance *= 2)
                bits |= __shfl_xor_sync(ALL_LANES, bits, distance);
        }
        index_t position = first + n * MC_THREADS;
        if (threadIdx.x % SHARING == 0 && position < padded_count)
            request.bits[(uint64_t)position / SHARING] = bits ^ request.flip;
    }
    if (saw_nan && !*request.saw_nan) *request.saw_nan = 1;
}
