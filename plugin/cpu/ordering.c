/* Running sums and quantiles on the CPU, and the table of its ordering passes. */
#include "cpu/ordering.h"
#include "core/counters.h"
#include "ordering/devices.h"

/* By kind: the type of a sum, the sum of nothing, and the type and kind of a running sum and of a quantile.
 */
#define INTEGER_RESULTS(X, name, T, kind) X(name, T, kind, uint64_t, 0, uint64_t, UNSIGNED, double, FLOAT)
#define FLOAT_RESULTS(X, name, T, kind) X(name, T, kind, double, -0.0, T, kind, T, kind)
#define RESULTS_OF_BOOL INTEGER_RESULTS
#define RESULTS_OF_SIGNED INTEGER_RESULTS
#define RESULTS_OF_UNSIGNED INTEGER_RESULTS
#define RESULTS_OF_HALF FLOAT_RESULTS
#define RESULTS_OF_FLOAT FLOAT_RESULTS

/* An item of a scan is one segment of this many neighbouring columns. */
enum { COLUMNS = 512 };

#define DEFINE_LOOPS(name, T, kind, Sum, zero, Out, out_kind, Quantile, quantile_kind)                     \
    static void scan_rows_##name(const void *context, int64_t first, int64_t end) {                        \
        const mc_scan_job job = *(const mc_scan_job *)context;                                             \
        const T *from = job.from;                                                                          \
        Out *out = job.out;                                                                                \
        Sum *totals = job.totals;                                                                          \
        for (int64_t item = first, row = first / job.segments, segment = first % job.segments; item < end; \
             item++) {                                                                                     \
            int64_t at = row * job.length + segment * job.segment_length;                                  \
            int64_t stop = MC_MIN(at + job.segment_length, (row + 1) * job.length);                        \
            Sum sum = zero, carry = out && segment ? totals[item - 1] : zero;                              \
            for (; at < stop; at++) {                                                                      \
                sum += (Sum)MC_NUMBER_OF_##kind(from[at]);                                                 \
                if (out) out[at] = MC_TO_##out_kind(Out, carry + sum, UNSIGNED);                           \
            }                                                                                              \
            if (!out) totals[item] = sum;                                                                  \
            if (++segment == job.segments) segment = 0, row++;                                             \
        }                                                                                                  \
    }                                                                                                      \
                                                                                                           \
    static void scan_columns_##name(const void *context, int64_t first, int64_t end) {                     \
        const mc_scan_job job = *(const mc_scan_job *)context;                                             \
        const T *from = job.from;                                                                          \
        Out *out = job.out;                                                                                \
        Sum *totals = job.totals, sums[COLUMNS], carries[COLUMNS];                                         \
        int64_t bands = mc_ceil_div(job.inner, COLUMNS);                                                   \
        for (int64_t item = first; item < end; item++) {                                                   \
            int64_t slab = item / bands, column = item % bands * COLUMNS;                                  \
            int64_t start = slab % job.segments * job.segment_length;                                      \
            int64_t width = MC_MIN(COLUMNS, job.inner - column), total_at = slab * job.inner + column;     \
            int64_t at = (slab / job.segments * job.length + start) * job.inner + column;                  \
            for (int64_t n = 0; n < width; n++) {                                                          \
                sums[n] = zero;                                                                            \
                carries[n] = out && start ? totals[total_at - job.inner + n] : zero;                       \
            }                                                                                              \
            for (int64_t left = MC_MIN(job.segment_length, job.length - start); left--; at += job.inner)   \
                for (int64_t n = 0; n < width; n++) {                                                      \
                    sums[n] += (Sum)MC_NUMBER_OF_##kind(from[at + n]);                                     \
                    if (out) out[at + n] = MC_TO_##out_kind(Out, carries[n] + sums[n], UNSIGNED);          \
                }                                                                                          \
            if (!out) memcpy(totals + total_at, sums, (size_t)width * sizeof(Sum));                        \
        }                                                                                                  \
    }                                                                                                      \
                                                                                                           \
    static void quantile_##name(const void *context, int64_t first, int64_t end) {                         \
        const mc_quantile_job *job = context;                                                              \
        for (int64_t row = first; row < end; row++) {                                                      \
            const T *sorted = (const T *)job->sorted + row * job->length;                                  \
            double last = (double)MC_NUMBER_OF_##kind(sorted[job->length - 1]);                            \
            double low = (double)MC_NUMBER_OF_##kind(sorted[job->below]);                                  \
            double high = (double)MC_NUMBER_OF_##kind(sorted[job->below + (job->weight > 0)]);             \
            double value = isnan(last) ? last : mc_interpolate(low, high, job->weight);                    \
            ((Quantile *)job->out)[row] = MC_TO_##quantile_kind(Quantile, value, FLOAT);                   \
        }                                                                                                  \
    }
#define AS_LOOPS(id, name, T, kind, ...) RESULTS_OF_##kind(DEFINE_LOOPS, name, T, kind)
MC_TYPES(AS_LOOPS, )

#define AS_ENTRY(id, name, ...) [MC_##id] = {scan_rows_##name, scan_columns_##name, quantile_##name},
static const struct {
    mc_range_work scan_rows, scan_columns, quantile;
} loops[MC_DTYPE_COUNT] = {MC_TYPES(AS_ENTRY, )};

static mc_status scan(mc_device device, mc_dtype dtype, const mc_scan_job *job) {
    (void)device;
    mc_count_launch();
    return mc_share_items(job->inner == 1 ? loops[dtype].scan_rows : loops[dtype].scan_columns, job,
                          job->outer * job->segments * mc_ceil_div(job->inner, COLUMNS),
                          MC_MIN(job->length, job->segment_length) * MC_MIN(job->inner, COLUMNS));
}

static mc_status quantile(mc_device device, mc_dtype dtype, const mc_quantile_job *job) {
    (void)device;
    mc_count_launch();
    return mc_share_items(loops[dtype].quantile, job, job->rows, 1);
}

const mc_ordering_table mc_cpu_ordering = {
    .sort = mc_cpu_sort,
    .quantile = quantile,
    .distinct = mc_cpu_distinct,
    .scan = scan,
    .extremes = mc_cpu_extremes,
    .tally = mc_cpu_tally,
};
