/* Running sums: a warp takes a segment of a row, or a thread a segment of a column or a very short row. */
#include "cuda/numbers.cuh"

/* Adding -0 changes no float, not even -0. */
#define NOTHING (-sum_t(0))

MC_INLINE void scan_by_warp(const mc_scan_job &job, int64_t item) {
    if (item >= job.outer * job.segments) return;
    int64_t start = item % job.segments * job.segment_length,
            first = item / job.segments * job.length + start;
    int count = (int)MC_MIN(job.segment_length, job.length - start);
    const value_t *from = (const value_t *)job.from + first;
    sum_t *totals = (sum_t *)job.totals;
    sum_t sum = NOTHING, carry = job.out && start ? totals[item - 1] : NOTHING;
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
            if (job.out && at < count) ((result_t *)job.out)[first + at] = result_of(carry + running);
            sum = from_lane(running, MC_WARP - 1);
        }
    }
    if (!job.out && lane_id() == 0) totals[item] = sum;
}

MC_INLINE void scan_by_thread(const mc_scan_job &job, int64_t item) {
    if (item >= job.outer * job.segments * job.inner) return;
    int64_t slab = item / job.inner, start = slab % job.segments * job.segment_length;
    int64_t first = (slab / job.segments * job.length + start) * job.inner + item % job.inner;
    int count = (int)MC_MIN(job.segment_length, job.length - start);
    const value_t *from = (const value_t *)job.from + first;
    sum_t *totals = (sum_t *)job.totals;
    sum_t sum = NOTHING, carry = job.out && start ? totals[item - job.inner] : NOTHING;
    for (int done = 0; done < count; done += BATCH) {
        sum_t terms[BATCH];
        MC_UNROLL
        for (int n = 0; n < BATCH; n++)
            terms[n] = done + n < count ? (sum_t)number_of(from[(done + n) * job.inner]) : NOTHING;
        MC_UNROLL
        for (int n = 0; n < BATCH; n++) {
            sum += terms[n];
            if (job.out && done + n < count)
                ((result_t *)job.out)[first + (done + n) * job.inner] = result_of(carry + sum);
        }
    }
    if (!job.out) totals[item] = sum;
}

MC_KERNEL(MC_THREADS)(MC_PARAMETER mc_scan_job job, bool by_warp) {
    int64_t thread = (int64_t)blockIdx.x * MC_THREADS + threadIdx.x;
    if (by_warp)
        scan_by_warp(job, thread / MC_WARP);
    else
        scan_by_thread(job, thread);
}
