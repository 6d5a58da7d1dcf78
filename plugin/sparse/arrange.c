/* Sorts pairs of indices into the pattern of a sparse matrix. The sort is stable, so repeats keep their
 * order.
 */
#include "kernels/common/sparse/arrange.h"
#include "indexing/indices.h"
#include "ordering/primitives.h"

static mc_status read_indices(mc_scratch *scratch, const mc_array *indices, const mc_sparse_pattern *pattern,
                              int axis, const int64_t **data) {
    mc_array checked = {0};
    mc_shape shape = {2, {pattern->row_count, pattern->column_count}};
    mc_status status = mc_checked_indices(indices, &(mc_index_range){NULL, &shape, axis, 1}, &checked);
    if (status == MC_OK) status = mc_scratch_read(scratch, &checked, MC_INT64, data);
    mc_array_release(&checked);
    return status;
}

static mc_status make_keys(mc_scratch *scratch, const mc_array *rows, const mc_array *columns,
                           const mc_sparse_pattern *pattern, mc_arrangement arrangement) {
    MC_TRY(read_indices(scratch, rows, pattern, 0, &arrangement.given_rows));
    MC_TRY(read_indices(scratch, columns, pattern, 1, &arrangement.given_columns));
    return MC_RUN_PASS(scratch->device, mc_make_sparse_key, arrangement.count, &arrangement);
}

static mc_status arrange(mc_scratch *scratch, const mc_array *rows, const mc_array *columns,
                         const mc_sparse_pattern *entries, mc_sparse_pattern *repeats) {
    mc_device device = scratch->device;
    int64_t count = mc_array_size(rows);
    mc_arrangement a = {.count = count, .column_bits = mc_bits_below(entries->column_count)};
    mc_scratch of_indices = {device};
    MC_TAKE(scratch, count, a.keys);
    MC_TRY(mc_scratch_end(&of_indices, make_keys(&of_indices, rows, columns, entries, a)));

    uint32_t *order = NULL;
    MC_TAKE(scratch, count, a.sorted);
    MC_TRY(mc_new_rows(device, count, 0, MC_INT32, repeats->columns, &order));
    MC_TRY(mc_sort_keys64(device, a.keys, NULL, count, mc_bits_below(entries->row_count) + a.column_bits,
                          a.sorted, order));

    MC_TRY(mc_new_rows(device, count + 1, 0, MC_INT32, repeats->rows, &a.entry_of));
    MC_TRY(MC_RUN_PASS(device, mc_mark_last_repeat, count, &a));
    MC_TRY(mc_exclusive_scan(device, a.entry_of, count, a.entry_of, &a.entry_count));
    MC_TRY(mc_slice(repeats->rows, &(mc_range){0, count, 1}, 1, repeats->rows));
    repeats->row_count = a.entry_count;
    repeats->column_count = count;

    MC_TRY(mc_new_rows(device, a.entry_count + 1, 0, MC_INT32, repeats->starts, &a.firsts));
    MC_TRY(mc_new_rows(device, a.entry_count, 0, MC_INT32, entries->rows, &a.rows));
    MC_TRY(mc_new_rows(device, a.entry_count, 0, MC_INT32, entries->columns, &a.columns));
    MC_TRY(mc_new_rows(device, entries->row_count + 1, 0, MC_INT32, entries->starts, &a.starts));
    MC_TRY(MC_RUN_PASS(device, mc_list_sparse_entry, count + 1, &a));
    return MC_RUN_PASS(device, mc_find_row_start, entries->row_count + 1, &a);
}

mc_status mc_sparse_arrange(const mc_array *rows, const mc_array *columns, const mc_sparse_pattern *entries,
                            mc_sparse_pattern *repeats) {
    MC_TRY(mc_array_check(rows));
    MC_TRY(mc_array_check(columns));
    MC_TRY(mc_array_check_same_device(rows, columns));
    if (!mc_shape_equal(mc_array_shape(rows), mc_array_shape(columns)))
        return mc_fail(MC_ERR_SHAPE, "the rows and the columns differ in shape");
    if (MC_MAX(mc_array_size(rows), MC_MAX(entries->row_count, entries->column_count)) >= INT32_MAX)
        return mc_fail(MC_ERR_UNSUPPORTED, "a sparse matrix takes at most %d rows, columns and values",
                       INT32_MAX - 1);
    mc_scratch scratch = {rows->view->device};
    return mc_scratch_end(&scratch, arrange(&scratch, rows, columns, entries, repeats));
}
