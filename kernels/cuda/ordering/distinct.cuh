/* Counts or keeps the first of each run of equal values. A warp takes a segment. */
#include "kernels/common/ordering/ordering.h"
#include "kernels/cuda/core/warp.cuh"

MC_KERNEL(MC_THREADS)(MC_PARAMETER mc_distinct_request request) {
    int64_t segment = ((int64_t)blockIdx.x * MC_THREADS + threadIdx.x) / MC_WARP;
    int64_t first = segment * MC_SEGMENT, end = MC_MIN(first + MC_SEGMENT, request.count);
    if (first >= end) return;
    const bits_t *sorted = (const bits_t *)request.sorted;
    uint64_t kept = request.out && segment ? request.totals[segment - 1] : 0;
    for (; first < end; first += MC_WARP) {
        int64_t at = first + lane_id();
        /* Every lane reads: with these reads behind a condition, NVRTC 12.1 to 12.6 never finishes. */
        int64_t own = MC_MIN(at, end - 1);
        bool differs =
            mc_key(sorted[own], request.coding) != mc_key(sorted[MC_MAX(own - 1, 0)], request.coding);
        bool is_first = at < end && (at == 0 || differs);
        unsigned firsts = __ballot_sync(ALL_LANES, is_first);
        if (request.out && is_first)
            ((bits_t *)request.out)[kept + __popc(firsts & ((1U << lane_id()) - 1))] = sorted[at];
        kept += __popc(firsts);
    }
    if (!request.out && lane_id() == 0) request.totals[segment] = kept;
}
