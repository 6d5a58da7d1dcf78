#include "kernels/common/shape/components.h"
#include "core/threads.h"
#include "shape/runs.h"
#include "volume/field.h"

/* Gives whether the order that breaks ties is that of memory. */
static bool find_tie_strides(const mc_shape *shape, const mc_order *order, int64_t strides[3]) {
    int64_t by_axis[3] = {1, shape->extent[0], shape->extent[0] * shape->extent[1]}, in_memory = 1;
    bool is_same = true;
    for (int n = 2; n >= 0; n--) {
        int64_t extent = shape->extent[order->axis[n]];
        strides[n] = by_axis[order->axis[n]];
        is_same &= extent == 1 || strides[n] == in_memory;
        in_memory *= extent;
    }
    return is_same;
}

static mc_status number_by_root(mc_scratch *scratch, mc_labelling *work) {
    mc_device device = scratch->device;
    int64_t words = mc_ceil_div(work->runs.count, 64);
    MC_TRY(mc_take_counted_bits(scratch, words, &work->roots));
    MC_TRY(MC_RUN_PASS(device, mc_mark_root_runs, words, work));
    return mc_exclusive_scan(device, work->roots.before, words, work->roots.before, &work->count);
}

static mc_status number_by_first_sample(mc_scratch *scratch, mc_labelling *work) {
    mc_device device = scratch->device;
    int64_t words = mc_ceil_div(work->most_size, 64);
    MC_TAKE_ZEROS(scratch, work->count, work->tallies);
    MC_TRY(mc_take_counted_bits(scratch, words, &work->firsts));
    MC_TRY(mc_fill64(device, work->firsts.words, words, 0));
    MC_TRY(MC_RUN_PASS(device, mc_find_first_samples, mc_word_count(&work->runs.mask), work));
    MC_TRY(MC_RUN_PASS(device, mc_mark_first_samples, work->count, work));
    MC_TRY(MC_RUN_PASS(device, mc_count_first_samples, words, work));
    MC_TRY(mc_exclusive_scan(device, work->firsts.before, words, work->firsts.before, NULL));
    MC_TRY(MC_RUN_PASS(device, mc_number_runs_by_first_sample, work->runs.count, work));
    work->roots.words = NULL;
    return MC_OK;
}

/* Turns the tallies from sizes into labels. */
static mc_status label_by_size(mc_scratch *scratch, mc_labelling *work, int64_t *kept) {
    mc_device device = scratch->device;
    int64_t groups = mc_ceil_div(work->count, MC_SIZE_GROUP);
    MC_TAKE_ZEROS(scratch, MC_SIZE_CLASSES * groups + 1, work->places);
    MC_TRY(MC_RUN_PASS(device, mc_count_size_classes, groups, work));
    MC_TRY(mc_exclusive_scan(device, work->places, MC_SIZE_CLASSES * groups, work->places, kept));
    if (*kept > INT32_MAX)
        return mc_fail(MC_ERR_UNSUPPORTED, "%lld components are too many for int32 labels", (long long)*kept);

    uint32_t large_count, *sorted = NULL;
    MC_READ_BACK(device, &large_count, work->places + groups, 1);
    MC_TAKE(scratch, large_count, work->shortfalls);
    MC_TAKE(scratch, large_count, work->large);
    MC_TRY(MC_RUN_PASS(device, mc_label_small_components, groups, work));
    if (large_count < 2) return MC_OK;
    MC_TAKE(scratch, large_count, sorted);
    MC_TRY(mc_sort_keys64(device, work->shortfalls, work->large, large_count, mc_bits_below(work->most_size),
                          NULL, sorted));
    work->large = sorted;
    return MC_RUN_PASS(device, mc_label_large_components, large_count, work);
}

static mc_status label(mc_scratch *scratch, const mc_array *mask, const mc_component_options *options,
                       mc_array *labels, int64_t *count) {
    mc_device device = scratch->device;
    mc_labelling work = {.words_each = device == MC_CPU ? MC_SIZE_WORDS : MC_GPU_SIZE_WORDS,
                         .least_size = options->min_samples,
                         .most_size = mc_array_size(mask)};
    mc_order order;
    MC_TRY(mc_pack_mask(scratch, mask, &order, &work.runs.mask));
    int64_t words = mc_word_count(&work.runs.mask);
    if (words > 0) MC_TRY(mc_connect_runs(scratch, options->connectivity, &work.runs));
    if (work.runs.count > 0) {
        mc_scratch step = {device};
        MC_TRY(number_by_root(scratch, &work));
        if (!find_tie_strides(mc_array_shape(mask), &order, work.strides))
            MC_TRY(mc_scratch_end(&step, number_by_first_sample(&step, &work)));
        MC_TAKE_ZEROS(scratch, work.count, work.tallies);
        MC_TRY(MC_RUN_IN_TEAMS(device, mc_add_up_sizes, mc_ceil_div(words, work.words_each), &work));
        MC_TRY(mc_scratch_end(&step, label_by_size(&step, &work, count)));
    }
    MC_TRY(mc_new_samples(device, work.runs.mask.extent, &order, MC_INT32, labels, &work.labels));
    return MC_RUN_IN_TEAMS(device, mc_write_labels, words, &work);
}

mc_status mc_mask_components(const mc_array *mask, const mc_component_options *options, mc_array *labels,
                             int64_t *count) {
    MC_TRY(mc_field_check(mask));
    if (!options || !labels || !count) return mc_fail(MC_ERR_ARGUMENT, "the options or an output is NULL");
    int connectivity = options->connectivity;
    if (connectivity != 0 && connectivity != 6 && connectivity != 18 && connectivity != 26)
        return mc_fail(MC_ERR_ARGUMENT, "connectivity must be 6, 18 or 26, got %d", connectivity);
    mc_scratch scratch = {mask->view->device};
    mc_array result = {0};
    int64_t found = 0;
    mc_expect_passes(7, 0);
    MC_TRY(mc_array_deliver(mc_scratch_end(&scratch, label(&scratch, mask, options, &result, &found)),
                            &result, labels));
    *count = found;
    return MC_OK;
}
