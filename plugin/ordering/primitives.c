#include "ordering/primitives.h"

#include "indexing/find.h"
#include "kernels/common/ordering/primitives.h"
#include "ordering/devices.h"
#include "ordering/scan_pair.h"

static void release_view(void *view) { mc_array_release(&(mc_array){view}); }

mc_status mc_scratch_read(mc_scratch *scratch, const mc_array *a, mc_dtype dtype, void *pointer) {
    mc_array holder = {0};
    const void *data = NULL;
    mc_status status = mc_array_packed(a, dtype, scratch->device, &holder, &data);
    memcpy(pointer, &data, sizeof data);
    MC_TRY(mc_scratch_keep(scratch, &(mc_buffer){.release = release_view, .context = holder.view}));
    return status;
}

mc_status mc_scratch_upload(mc_scratch *scratch, const void *items, int64_t count, size_t item_size,
                            void *pointer) {
    void *copy = NULL;
    MC_TRY(mc_scratch_take(scratch, count, item_size, false, &copy));
    memcpy(pointer, &copy, sizeof copy);
    return mc_copy_bytes(scratch->device, copy, MC_CPU, items, (size_t)count * item_size);
}

mc_status mc_new_rows(mc_device device, int64_t rows, int64_t columns, mc_dtype dtype, mc_array *out,
                      void *pointer) {
    void *data = NULL;
    MC_TRY(mc_empty(&(mc_shape){columns ? 2 : 1, {rows, columns}}, dtype, device, out));
    MC_TRY(mc_array_writable_data(out, &data));
    memcpy(pointer, &data, sizeof data);
    return MC_OK;
}

mc_status mc_fill32(mc_device device, uint32_t *words, int64_t count, uint32_t value) {
    return MC_RUN_PASS(device, mc_fill_each32, count, (&(mc_filling){words, value}));
}

mc_status mc_fill64(mc_device device, uint64_t *words, int64_t count, uint64_t value) {
    return MC_RUN_PASS(device, mc_fill_each64, count, (&(mc_filling){words, value}));
}

static mc_status check_count(int64_t count) {
    if (count <= UINT32_MAX) return MC_OK;
    return mc_fail(MC_ERR_UNSUPPORTED, "%lld items are too many to number in 32 bits", (long long)count);
}

static mc_status sort_keys(mc_device device, mc_dtype dtype, int64_t count, int bits,
                           mc_sort_request request) {
    if (count == 0) return MC_OK;
    MC_TRY(check_count(count));
    request.narrow_indices = true;
    request.key_bits = MC_MAX(bits, 1);
    request.rows = 1;
    request.length = count;
    request.last_needed = count - 1;
    return mc_ordering_of(device)->sort(device, dtype, &request);
}

mc_status mc_sort_keys32(mc_device device, const uint32_t *keys, const uint32_t *values, int64_t count,
                         int bits, uint32_t *sorted_keys, uint32_t *sorted_values) {
    return sort_keys(device, MC_UINT32, count, MC_MIN(bits, 32),
                     (mc_sort_request){keys, sorted_keys, sorted_values, values});
}

mc_status mc_sort_keys64(mc_device device, const uint64_t *keys, const uint32_t *values, int64_t count,
                         int bits, uint64_t *sorted_keys, uint32_t *sorted_values) {
    return sort_keys(device, MC_UINT64, count, MC_MIN(bits, 64),
                     (mc_sort_request){keys, sorted_keys, sorted_values, values});
}

static mc_status scan_sizes(mc_scratch *scratch, mc_size_scan scan, int64_t *total) {
    mc_device device = scratch->device;
    int64_t runs = scan.count / MC_RUN + 1;
    MC_TAKE(scratch, runs, scan.totals);
    MC_TRY(MC_RUN_PASS(device, mc_total_sizes, runs, &scan));
    MC_TRY(mc_scan(device, MC_UINT64, (mc_scan_request){scan.totals, scan.totals, NULL, 1, runs, 1}));
    MC_TRY(MC_RUN_PASS(device, mc_write_starts, runs, &scan));
    if (total) MC_READ_BACK(device, total, scan.totals + runs - 1, 1);
    return MC_OK;
}

static mc_status find_starts(mc_device device, mc_size_lists of, int64_t *totals) {
    if (mc_ordering_of(device)->starts) return mc_ordering_of(device)->starts(device, &of, totals);
    for (int n = 0; n < of.lists; n++) {
        mc_scratch scratch = {device};
        mc_size_scan scan = {of.sizes[n], of.count, NULL, of.starts[n]};
        MC_TRY(mc_scratch_end(&scratch, scan_sizes(&scratch, scan, totals ? totals + n : NULL)));
    }
    return MC_OK;
}

mc_status mc_exclusive_scan(mc_device device, const uint32_t *sizes, int64_t count, uint32_t *starts,
                            int64_t *total) {
    return find_starts(device, (mc_size_lists){1, count, {sizes}, {starts}}, total);
}

mc_status mc_exclusive_scan_pair(mc_device device, uint32_t *first, uint32_t *second, int64_t count,
                                 int64_t totals[2]) {
    return find_starts(device, (mc_size_lists){2, count, {first, second}, {first, second}}, totals);
}

mc_status mc_compact(mc_scratch *scratch, const uint8_t *flags, int64_t count, uint32_t **places,
                     int64_t *found) {
    MC_TRY(check_count(count));
    mc_find_request request = {flags, count, .narrow = true};
    MC_TRY(mc_count_marks(scratch, &request, found));
    MC_TAKE(scratch, *found, *places);
    request.positions = *places;
    return *found > 0 ? mc_indexing_of(scratch->device)->find(scratch->device, &request) : MC_OK;
}

/* Runs the pass on its own results, each of `result_rows` rows, until one is left. */
static mc_status fold(mc_scratch *scratch, const mc_pass *pass, mc_folding last, size_t row_size,
                      int result_rows) {
    while (last.count > MC_RUN) {
        int64_t runs = mc_ceil_div(last.count, MC_RUN);
        mc_folding step = last;
        MC_TRY(mc_scratch_take(scratch, runs * result_rows, row_size, false, &step.results));
        MC_TRY(mc_run_pass(scratch->device, pass, &step, runs));
        last.rows = step.results;
        last.count = runs * result_rows;
    }
    return mc_run_pass(scratch->device, pass, &last, 1);
}

mc_status mc_sum_rows(mc_device device, const double *rows, int64_t count, int columns, double *sums) {
    mc_scratch scratch = {device};
    mc_folding folding = {rows, count, columns, sums};
    return mc_scratch_end(&scratch, fold(&scratch, &mc_sum_run, folding, (size_t)columns * sizeof *rows, 1));
}

mc_status mc_bound_points(mc_device device, const float *points, int64_t count, float *bounds) {
    mc_scratch scratch = {device};
    mc_folding folding = {points, count, 3, bounds};
    return mc_scratch_end(&scratch, fold(&scratch, &mc_bound_run, folding, 3 * sizeof *points, 2));
}
