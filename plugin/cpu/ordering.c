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

#define DEFINE_LOOPS(name, T, kind, Sum, zero, Out, out_kind, Quantile, quantile_kind)                 \
    static void scan_rows_##name(const void *context, int64_t first, int64_t end) {                    \
        const mc_scan_request request = *(const mc_scan_request *)context;                             \
        const T *from = request.from;                                                                  \
        Out *out = request.out;                                                                        \
        Sum *totals = request.totals;                                                                  \
        for (int64_t item = first, row = first / request.segments, segment = first % request.segments; \
             item < end; item++) {                                                                     \
            int64_t at = row * request.length + segment * request.segment_length;                      \
            int64_t stop = MC_MIN(at + request.segment_length, (row + 1) * request.length);            \
            Sum sum = zero, carry = out && segment ? totals[item - 1] : zero;                          \
            for (; at < stop; at++) {                                                                  \
                sum += (Sum)MC_NUMBER_OF_##kind(from[at]);                                             \
                if (out) out[at] = MC_TO_##out_kind(Out, carry + sum, UNSIGNED);                       \
            }                                                                                          \
            if (!out) totals[item] = sum;                                                              \
            if (++segment == request.segments) segment = 0, row++;                                     \
        }                                                                                              \
    }                                                                                                  \
                                                                                                       \
    static void scan_columns_##name(const void *context, int64_t first, int64_t end) {                 \
        const mc_scan_request request = *(const mc_scan_request *)context;                             \
        const T *from = request.from;                                                                  \
        Out *out = request.out;                                                                        \
        Sum *totals = request.totals, sums[COLUMNS], carries[COLUMNS];                                 \
        int64_t bands = mc_ceil_div(request.inner, COLUMNS);                                           \
        for (int64_t item = first; item < end; item++) {                                               \
            int64_t slab = item / bands, column = item % bands * COLUMNS;                              \
            int64_t start = slab % request.segments * request.segment_length;                          \
            int64_t width = MC_MIN(COLUMNS, request.inner - column),                                   \
                    total_at = slab * request.inner + column;                                          \
            int64_t at = (slab / request.segments * request.length + start) * request.inner + column;  \
            for (int64_t n = 0; n < width; n++) {                                                      \
                sums[n] = zero;                                                                        \
                carries[n] = out && start ? totals[total_at - request.inner + n] : zero;               \
            }                                                                                          \
            for (int64_t left = MC_MIN(request.segment_length, request.length - start); left--;        \
                 at += request.inner)                                                                  \
                for (int64_t n = 0; n < width; n++) {                                                  \
                    sums[n] += (Sum)MC_NUMBER_OF_##kind(from[at + n]);                                 \
                    if (out) out[at + n] = MC_TO_##out_kind(Out, carries[n] + sums[n], UNSIGNED);      \
                }                                                                                      \
            if (!out) memcpy(totals + total_at, sums, (size_t)width * sizeof(Sum));                    \
        }                                                                                              \
    }                                                                                                  \
                                                                                                       \
    static void quantile_##name(const void *context, int64_t first, int64_t end) {                     \
        const mc_quantile_request *request = context;                                                  \
        for (int64_t row = first; row < end; row++) {                                                  \
            const T *sorted = (const T *)request->sorted + row * request->length;                      \
            double last = (double)MC_NUMBER_OF_##kind(sorted[request->length - 1]);                    \
            double low = (double)MC_NUMBER_OF_##kind(sorted[request->below]);                          \
            double high = (double)MC_NUMBER_OF_##kind(sorted[request->below + (request->weight > 0)]); \
            double value = isnan(last) ? last : mc_interpolate(low, high, request->weight);            \
            ((Quantile *)request->out)[row] = MC_TO_##quantile_kind(Quantile, value, FLOAT);           \
        }                                                                                              \
    }
#define AS_LOOPS(id, name, T, kind, ...) RESULTS_OF_##kind(DEFINE_LOOPS, name, T, kind)
MC_TYPES(AS_LOOPS, )

#define AS_ENTRY(id, name, ...) [MC_##id] = {scan_rows_##name, scan_columns_##name, quantile_##name},
static const struct {
    mc_range_work scan_rows, scan_columns, quantile;
} loops[MC_DTYPE_COUNT] = {MC_TYPES(AS_ENTRY, )};

static mc_status scan(mc_device device, mc_dtype dtype, const mc_scan_request *request) {
    (void)device;
    mc_count_launch();
    return mc_share_items(request->inner == 1 ? loops[dtype].scan_rows : loops[dtype].scan_columns, request,
                          request->outer * request->segments * mc_ceil_div(request->inner, COLUMNS),
                          MC_MIN(request->length, request->segment_length) * MC_MIN(request->inner, COLUMNS));
}

static mc_status quantile(mc_device device, mc_dtype dtype, const mc_quantile_request *request) {
    (void)device;
    mc_count_launch();
    return mc_share_items(loops[dtype].quantile, request, request->rows, 1);
}

const mc_ordering_table mc_cpu_ordering = {
    .sort = mc_cpu_sort,
    .quantile = quantile,
    .distinct = mc_cpu_distinct,
    .scan = scan,
    .extremes = mc_cpu_extremes,
    .tally = mc_cpu_tally,
};
