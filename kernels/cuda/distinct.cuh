/* Counts or keeps the first of each run of equal values. A warp takes a segment. */
#include "common/ordering.h"
#include "cuda/warp.cuh"

MC_KERNEL(MC_THREADS)(MC_PARAMETER mc_distinct_job job) {
    int64_t segment = ((int64_t)blockIdx.x * MC_THREADS + threadIdx.x) / MC_WARP;
    int64_t first = segment * MC_SEGMENT, end = MC_MIN(first + MC_SEGMENT, job.count);
    if (first >= end) return;
    const bits_t *sorted = (const bits_t *)job.sorted;
    uint64_t kept = job.out && segment ? job.totals[segment - 1] : 0;
    for (; first < end; first += MC_WARP) {
        int64_t at = first + lane_id();
        bool is_first =
            at < end && (at == 0 || mc_key(sorted[at], job.coding) != mc_key(sorted[at - 1], job.coding));
        unsigned firsts = __ballot_sync(ALL_LANES, is_first);
        if (job.out && is_first)
            ((bits_t *)job.out)[kept + __popc(firsts & ((1U << lane_id()) - 1))] = sorted[at];
        kept += __popc(firsts);
    }
    if (!job.out && lane_id() == 0) job.totals[segment] = kept;
}
