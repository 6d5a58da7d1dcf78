/* Running sums: a warp takes a segment of a row, or a thread a segment of a column or a very short row. */
#include "kernels/cuda/ordering/numbers.cuh"

/* Adding -0 changes no float, not even -0. */
#define NOTHING (-sum_t(0))

/* Neighbours that one lane takes: they share its accesses and, what costs more, the warp's shuffles. */
constexpr int WIDE = 4;
template <typename T, int WIDTH> struct alignas(MC_MIN(WIDTH * sizeof(T), 16)) neighbours { T at[WIDTH]; };

/* Alignment decides only how memory is reached, so it does not show in the bits. */
template <int WIDTH> MC_INLINE void scan_by_warp(const mc_scan_request &request, int64_t item) {
    typedef neighbours<value_t, WIDTH> values_t;
    typedef neighbours<result_t, WIDTH> results_t;
    constexpr int STEP = WIDTH * MC_WARP, STEPS = WIDTH == 1 ? BATCH : BATCH / 2;
    if (item >= request.outer * request.segments) return;
    int64_t start = item % request.segments * request.segment_length,
            first = item / request.segments * request.length + start;
    int count = (int)MC_MIN(request.segment_length, request.length - start);
    const value_t *from = (const value_t *)request.from + first;
    result_t *out = request.out ? (result_t *)request.out + first : nullptr;
    bool is_aligned = WIDTH == 1 || (count % WIDTH == 0 && (uint64_t)from % alignof(values_t) == 0 &&
                                     (uint64_t)out % alignof(results_t) == 0);
    sum_t *totals = (sum_t *)request.totals;
    sum_t sum = NOTHING, carry = out && start ? totals[item - 1] : NOTHING;
    for (int done = 0; done < count; done += STEPS * STEP) {
        /* Lanes past the end read the last elements, so that no load waits for a branch. */
        int own_first = done + lane_id() * WIDTH;
        values_t values[STEPS];
        if (is_aligned) {
            MC_UNROLL
            for (int n = 0; n < STEPS; n++)
                values[n] = *(const values_t *)(from + min(own_first + n * STEP, count - WIDTH));
        } else {
            MC_UNROLL
            for (int n = 0; n < STEPS * WIDTH; n++)
                values[n / WIDTH].at[n % WIDTH] =
                    from[min(own_first + n / WIDTH * STEP + n % WIDTH, count - 1)];
        }
        MC_UNROLL
        for (int n = 0; n < STEPS; n++) {
            if (done + n * STEP >= count) break;
            int at = own_first + n * STEP;
            sum_t own[WIDTH], own_sum = NOTHING;
            MC_UNROLL
            for (int k = 0; k < WIDTH; k++)
                own[k] = own_sum += at + k < count ? (sum_t)number_of(values[n].at[k]) : NOTHING;
            sum_t running = sum + warp_running_sum(own_sum);
            if (out) {
                sum_t below = WIDTH == 1 ? sum : __shfl_up_sync(ALL_LANES, running, 1);
                if (lane_id() == 0) below = sum;
                results_t results;
                MC_UNROLL
                for (int k = 0; k < WIDTH; k++)
                    results.at[k] = result_of(carry + (k == WIDTH - 1 ? running : below + own[k]));
                if (is_aligned && at < count) *(results_t *)(out + at) = results;
                MC_UNROLL
                for (int k = 0; k < WIDTH; k++)
                    if (!is_aligned && at + k < count) out[at + k] = results.at[k];
            }
            sum = from_lane(running, MC_WARP - 1);
        }
    }
    if (!out && lane_id() == 0) totals[item] = sum;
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
    if (by_warp && (request.outer == 1 || request.length % WIDE == 0))
        scan_by_warp<WIDE>(request, thread / MC_WARP);
    else if (by_warp)
        scan_by_warp<1>(request, thread / MC_WARP);
    else
        scan_by_thread(request, thread);
}
