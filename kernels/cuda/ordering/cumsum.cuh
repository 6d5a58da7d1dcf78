/* Running sums: a warp takes a segment of a row, or a thread a segment of a column or a very short row. */
#include "kernels/cuda/ordering/numbers.cuh"

/* Adding -0 changes no float, not even -0. */
#define NOTHING (-sum_t(0))

MC_INLINE void scan_by_warp(const mc_scan_request &request, int64_t item) {
    if (item >= request.outer * request.segments) return;
    int64_t start = item % request.segments * request.segment_length,
            first = item / request.segments * request.length + start;
    int count = (int)MC_MIN(request.segment_length, request.length - start);
    const value_t *from = (const value_t *)request.from + first;
    sum_t *totals = (sum_t *)request.totals;
    sum_t sum = NOTHING, carry = request.out && start ? totals[item - 1] : NOTHING;
    for (int done = 0; done < count; done += BATCH * MC_WARP) {
        sum_t terms[BATCH];
        MC_UNROLL
        for (int n = 0; n < BATCH; n++) {
            int at = done + n * MC_WARP + lane_id();
            terms[n] = at < count ? (sum_t)number_of(from[at]) : NOTHING;
        }
        MC_UNROLL
        for (int n = 0; n < BATCH; n++) {
            if (done + n * MC_WARP >= count) break;
            int at = done + n * MC_WARP + lane_id();
            sum_t running = sum + warp_running_sum(terms[n]);
            if (request.out && at < count) ((result_t *)request.out)[first + at] = result_of(carry + running);
            sum = from_lane(running, MC_WARP - 1);
        }
    }
    if (!request.out && lane_id() == 0) totals[item] = sum;
}

MC_INLINE void scan_by_thread(const mc_scan_request &request, int64_t item) {
    if (item >= request.outer * request.segments * request.inner) return;
    int64_t slab = item / request.inner, start = slab % request.segments * request.segment_length;
    int64_t first = (slab / request.segments * request.length + start) * request.inner + item % request.inner;
    int count = (int)MC_MIN(request.segment_length, request.length - start);
    const value_t *from = (const value_t *)request.from + first;
    sum_t *totals = (sum_t *)request.totals;
    sum_t sum = NOTHING, carry = request.out && start ? totals[item - request.inner] : NOTHING;
    for (int done = 0; done < count; done += BATCH) {
        sum_t terms[BATCH];
        MC_UNROLL
        for (int n = 0; n < BATCH; n++)
            terms[n] = done + n < count ? (sum_t)number_of(from[(done + n) * request.inner]) : NOTHING;
        MC_UNROLL
        for (int n = 0; n < BATCH; n++) {
            sum += terms[n];
            if (request.out && done + n < count)
                ((result_t *)request.out)[first + (done + n) * request.inner] = result_of(carry + sum);
        }
    }
    if (!request.out) totals[item] = sum;
}

MC_KERNEL(MC_THREADS)(MC_PARAMETER mc_scan_request request, bool by_warp) {
    int64_t thread = (int64_t)blockIdx.x * MC_THREADS + threadIdx.x;
    if (by_warp)
        scan_by_warp(request, thread / MC_WARP);
    else
        scan_by_thread(request, thread);
}
