/* Turns sizes into starts; a block takes a span of a list. A first launch only totals the spans. */
#include "kernels/common/ordering/starts.h"
#include "kernels/cuda/core/warp.cuh"

MC_KERNEL(MC_THREADS)(MC_PARAMETER mc_starts_request request, bool only_totals) {
    int list = blockIdx.x / request.spans, span = blockIdx.x % request.spans;
    const uint32_t *sizes = request.of.sizes[list];
    uint64_t *span_totals = request.totals + request.of.lists + list * request.spans;
    int64_t count = request.of.count, first = span * request.span_length,
            end = MC_MIN(first + request.span_length, count + 1);
    uint64_t own = 0, total;
    if (only_totals) {
#pragma unroll 4
        for (int64_t at = first + threadIdx.x; at < MC_MIN(end, count); at += MC_THREADS)
            own += sizes[at];
        block_running_sum(own, total);
        if (threadIdx.x == 0) span_totals[span] = total;
        return;
    }

    for (int earlier = threadIdx.x; earlier < span; earlier += MC_THREADS)
        own += span_totals[earlier];
    block_running_sum(own, total);
    for (; first < end; first += MC_STARTS_TILE) {
        int64_t at = first + MC_STARTS_PER_THREAD * threadIdx.x;
        uint32_t held[MC_STARTS_PER_THREAD];
        uint64_t sum = 0, of_tile;
        MC_UNROLL
        for (int n = 0; n < MC_STARTS_PER_THREAD; n++)
            sum += held[n] = at + n < count ? sizes[at + n] : 0;
        uint32_t start = (uint32_t)(total + block_running_sum(sum, of_tile) - sum);
        MC_UNROLL
        for (int n = 0; n < MC_STARTS_PER_THREAD; start += held[n++])
            if (at + n <= count) request.of.starts[list][at + n] = start;
        total += of_tile;
    }
    if (span == request.spans - 1 && threadIdx.x == 0) request.totals[list] = total;
}
