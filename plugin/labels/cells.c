#include "labels/cells.h"

#include "kernels/common/labels/cell_search.h"
#include "labels/rounding.h"

mc_status mc_check_item_count(int64_t count) {
    if (count < UINT32_MAX) return MC_OK;
    return mc_fail(MC_ERR_UNSUPPORTED, "the labels' surfaces are too large to number in 32 bits");
}

mc_status mc_number_items(mc_device device, uint32_t *counts, int64_t count, int64_t *total) {
    MC_TRY(mc_exclusive_scan(device, counts, count, counts, total));
    return mc_check_item_count(*total);
}

static mc_status read_samples(mc_scratch *scratch, const mc_array *labels, const mc_order *order,
                              mc_dtype dtype, mc_label_samples *volume) {
    *volume = (mc_label_samples){.size = mc_dtypes[dtype].size, UINT64_MAX, UINT64_MAX};
    for (int axis = 0; axis < 3; axis++)
        volume->extent[axis] = (int32_t)mc_array_shape(labels)->extent[order->axis[axis]];
    if (mc_is_float(dtype)) {
        const mc_scalar infinity = mc_real(INFINITY);
        volume->magnitude_bits = mc_low_bits(8 * volume->size - 1);
        volume->infinity = mc_scalar_to_element(&infinity, dtype) & volume->magnitude_bits;
    }
    mc_array turned = {0};
    mc_status status = mc_permute(labels, order->axis, &turned);
    if (status == MC_OK) status = mc_scratch_read(scratch, &turned, dtype, &volume->samples);
    mc_array_release(&turned);
    return status;
}

static mc_status refuse_fractions(mc_device device, const mc_cell_search *search, mc_dtype dtype) {
    int64_t first = 0, size = search->volume.size;
    mc_element bits = 0;
    MC_READ_BACK(device, &first, search->first_fraction, 1);
    if (first == INT64_MAX) return MC_OK;
    MC_TRY(mc_copy_bytes(MC_CPU, &bits, device, (const char *)search->volume.samples + first * size,
                         (size_t)size));
    return mc_fail(MC_ERR_ARGUMENT, "labels are whole numbers, but the data holds %g",
                   mc_scalar_of_element(&bits, dtype).f);
}

static mc_status list_cells(mc_scratch *scratch, mc_scratch *temporary, mc_cell_search *search,
                            mc_dtype dtype) {
    mc_device device = scratch->device;
    mc_mixed_cells *cells = &search->cells;
    const int32_t *extent = search->volume.extent;
    int64_t row_words = extent[2] / MC_CELLS_IN_A_WORD + 1, plane_words = row_words * (extent[1] + 1);
    int64_t words = plane_words * (extent[0] + 1);
    if (words >= UINT32_MAX)
        return mc_fail(MC_ERR_UNSUPPORTED, "the volume is too large: the limit is 2^37 samples");
    cells->row_words = (uint32_t)row_words;
    cells->plane_words = (uint32_t)plane_words;
    MC_TAKE(scratch, words, cells->words);
    MC_TAKE(temporary, words + 1, search->counts);
    if (mc_is_float(dtype)) {
        MC_TAKE(temporary, 1, search->first_fraction);
        MC_TRY(mc_fill64(device, (uint64_t *)search->first_fraction, 1, INT64_MAX));
    }
    MC_TRY(MC_RUN_PASS(device, mc_mark_mixed_cells, words, search));
    if (mc_is_float(dtype)) MC_TRY(refuse_fractions(device, search, dtype));
    MC_TRY(mc_number_items(device, search->counts, words, &cells->count));
    MC_TAKE(scratch, cells->count, cells->places);
    return MC_RUN_PASS(device, mc_list_mixed_cells, words, search);
}

/* Only labels that hold a fraction pay for the attempt to round them. */
static mc_status list_cells_of(const mc_array *labels, const mc_order *order, mc_dtype dtype,
                               mc_scratch *scratch, mc_scratch *temporary, mc_cell_search *search) {
    MC_TRY(read_samples(temporary, labels, order, dtype, &search->volume));
    mc_status status = list_cells(scratch, temporary, search, dtype);
    if (status != MC_ERR_ARGUMENT || !mc_is_float(dtype)) return status;
    mc_array rounded = {0};
    MC_TRY(mc_round_scaled_labels(labels, &rounded));
    if (!rounded.view) return status;
    status = read_samples(temporary, &rounded, order, dtype, &search->volume);
    mc_array_release(&rounded);
    return status == MC_OK ? list_cells(scratch, temporary, search, dtype) : status;
}

static mc_status list_entries(mc_scratch *scratch, mc_scratch *temporary, mc_cell_search *search) {
    mc_device device = scratch->device;
    mc_mixed_cells *cells = &search->cells;
    MC_TAKE(scratch, cells->count + 1, cells->first_entries);
    MC_TAKE(temporary, cells->count, search->codes_of_cell);
    MC_TRY(MC_RUN_PASS(device, mc_count_entries, cells->count, search));
    MC_TRY(mc_number_items(device, cells->first_entries, cells->count, &cells->entry_count));
    MC_TAKE(scratch, cells->entry_count, cells->codes);
    MC_TAKE(scratch, cells->entry_count, search->cell_of_entry);
    MC_TAKE(temporary, cells->entry_count, search->labels);
    return MC_RUN_PASS(device, mc_write_entries, cells->count, search);
}

static mc_status number_labels(mc_scratch *scratch, mc_scratch *temporary, mc_cell_search *search,
                               int64_t *part_count) {
    mc_device device = scratch->device;
    int64_t count = search->cells.entry_count;
    MC_TAKE(scratch, count, search->order);
    MC_TAKE(scratch, count, search->cells.parts);
    MC_TAKE(temporary, count, search->sorted_labels);
    MC_TAKE(temporary, count + 1, search->counts);
    MC_TRY(mc_sort_keys64(device, search->labels, NULL, count, 8 * search->volume.size, search->sorted_labels,
                          search->order));
    MC_TRY(MC_RUN_PASS(device, mc_mark_new_label, count, search));
    MC_TRY(mc_number_items(device, search->counts, count, part_count));
    MC_TAKE_ZEROS(scratch, *part_count + 2, search->found);
    MC_TRY(mc_fill32(device, &search->found[*part_count + 1].start, 1, (uint32_t)count));
    return MC_RUN_PASS(device, mc_number_label, count, search);
}

mc_status mc_survey_labels(mc_scratch *scratch, mc_scratch *host, const mc_array *labels,
                           const mc_order *order, mc_label_survey *survey) {
    mc_dtype dtype = mc_has_raw_bools(labels) ? MC_UINT8 : labels->view->dtype;
    mc_scratch temporary = {scratch->device};
    mc_cell_search search = {0};
    int64_t part_count = 0;
    mc_status status = list_cells_of(labels, order, dtype, scratch, &temporary, &search);
    if (status == MC_OK) status = list_entries(scratch, &temporary, &search);
    if (status == MC_OK) status = number_labels(scratch, &temporary, &search, &part_count);
    MC_TRY(mc_scratch_end(&temporary, status));
    *survey =
        (mc_label_survey){search.cells, dtype, part_count, search.order, search.cell_of_entry, search.found};
    MC_TAKE(host, part_count + 2, survey->found_on_host);
    MC_READ_BACK(scratch->device, survey->found_on_host, survey->found, part_count + 2);
    return MC_OK;
}
