#include "kernels/common/shape/label_stats.h"
#include "core/threads.h"
#include "ordering/primitives.h"
#include "volume/field.h"

enum { FIRST_SLOTS = 1 << 14, SLOT_GROWTH = 8 };
static const int64_t MOST_SLOTS = 1LL << 31;

static mc_dtype wide_dtype(const mc_typed_samples *samples) {
    return samples->is_float ? MC_FLOAT64 : samples->is_unsigned64 ? MC_UINT64 : MC_INT64;
}

static mc_status read_in_order(mc_scratch *scratch, const mc_array *a, const mc_order *order,
                               mc_typed_samples *samples) {
    mc_dtype dtype = a->view->dtype;
    *samples = (mc_typed_samples){NULL, mc_stored_type(dtype), (int)mc_dtypes[dtype].size, mc_is_float(dtype),
                                  dtype == MC_UINT64};
    mc_layout layout = mc_layout_permuted(&a->view->layout, order);
    mc_array permuted = {0};
    MC_TRY(mc_array_view(a, &layout, &permuted));
    mc_status status = mc_scratch_read(scratch, &permuted, dtype, &samples->data);
    mc_array_release(&permuted);
    return status;
}

static mc_status run_on_samples(mc_device device, const mc_pass *pass, const mc_label_survey *survey) {
    return mc_run_pass(device, pass, survey, mc_ceil_div(survey->size, survey->samples_each));
}

/* Tries ever larger tables, until the labels fill at most half of one. */
static mc_status find_labels(mc_scratch *scratch, mc_label_survey *survey, int64_t *count) {
    for (int64_t slots = FIRST_SLOTS;; slots = MC_MIN(slots * SLOT_GROWTH, MOST_SLOTS)) {
        survey->slot_count = (uint32_t)slots;
        survey->most_labels = (uint32_t)(slots / 2);
        MC_TAKE_ZEROS(scratch, slots, survey->slots);
        MC_TAKE_ZEROS(scratch, 1, survey->census);
        MC_TAKE(scratch, survey->most_labels, survey->ranks);
        MC_TRY(run_on_samples(scratch->device, &mc_find_labels, survey));
        mc_label_census census;
        MC_READ_BACK(scratch->device, &census, survey->census, 1);
        if (census.has_fraction)
            return mc_fail(MC_ERR_ARGUMENT, "the labels must be whole numbers of at most 64 bits, or NaN");
        *count = census.count;
        if (census.count <= survey->most_labels) return MC_OK;
        if (slots == MOST_SLOTS) return mc_fail(MC_ERR_UNSUPPORTED, "there are more than 2^30 labels");
    }
}

static mc_status make_columns(mc_device device, mc_label_survey *survey, int64_t rows, bool has_values,
                              mc_array *columns) {
    mc_dtype label = survey->labels.is_unsigned64 ? MC_UINT64 : MC_INT64, value = wide_dtype(&survey->values);
    const struct {
        int width;
        mc_dtype dtype;
        void *pointer;
    } kinds[MC_STAT_COLUMNS] = {
        [MC_STAT_LABEL] = {0, label, &survey->label},
        [MC_STAT_COUNT] = {0, MC_INT64, &survey->count},
        [MC_STAT_CENTRE] = {3, MC_FLOAT64, &survey->centre},
        [MC_STAT_LOW] = {3, MC_FLOAT64, &survey->low},
        [MC_STAT_HIGH] = {3, MC_FLOAT64, &survey->high},
        [MC_STAT_FIRST] = {3, MC_INT64, &survey->first},
        [MC_STAT_LAST] = {3, MC_INT64, &survey->last},
        [MC_STAT_MEAN] = {0, MC_FLOAT64, &survey->mean},
        [MC_STAT_MIN] = {0, value, &survey->min},
        [MC_STAT_MAX] = {0, value, &survey->max},
    };
    for (int n = 0; n < (has_values ? MC_STAT_COLUMNS : MC_STAT_MEAN); n++)
        MC_TRY(mc_new_rows(device, rows, kinds[n].width, kinds[n].dtype, columns + n, kinds[n].pointer));
    return MC_OK;
}

static mc_status measure(mc_scratch *scratch, const mc_array *labels, const mc_array *values,
                         const mc_affine *affine, mc_array *columns) {
    mc_device device = scratch->device;
    mc_label_survey survey = {.size = mc_array_size(labels),
                              .samples_each = device == MC_CPU ? MC_STAT_SAMPLES : MC_GPU_STAT_SAMPLES};
    mc_order order = mc_layout_order(&labels->view->layout);
    for (int n = 0; n < 3; n++) {
        survey.axis[n] = order.axis[n];
        survey.extent[n] = mc_array_shape(labels)->extent[order.axis[n]];
        if ((double)survey.size * (double)survey.extent[n] >= 0x1p64)
            return mc_fail(MC_ERR_UNSUPPORTED, "the sum of the samples' indices must stay below 2^63");
    }
    memcpy(survey.affine, affine->rows, sizeof survey.affine);
    MC_TRY(read_in_order(scratch, labels, &order, &survey.labels));
    if (values) MC_TRY(read_in_order(scratch, values, &order, &survey.values));

    int64_t count = 0;
    uint64_t *sorted = NULL;
    MC_TRY(find_labels(scratch, &survey, &count));
    MC_TAKE(scratch, count, sorted);
    MC_TRY(mc_sort_keys64(device, survey.ranks, NULL, count, 64, sorted, NULL));
    survey.ranks = sorted;
    MC_TAKE(scratch, survey.slot_count, survey.rows);
    MC_TAKE_ZEROS(scratch, count, survey.tallies);
    MC_TRY(make_columns(device, &survey, count, values != NULL, columns));
    MC_TRY(MC_RUN_PASS(device, mc_give_labels_rows, count, &survey));
    MC_TRY(run_on_samples(device, &mc_tally_labels, &survey));
    if (values) MC_TRY(run_on_samples(device, &mc_sum_label_values, &survey));
    MC_TRY(MC_RUN_PASS(device, mc_write_label_stats, count, &survey));
    for (int n = MC_STAT_MIN; values && n <= MC_STAT_MAX; n++)
        MC_TRY(mc_astype(columns + n, values->view->dtype, columns + n));
    return MC_OK;
}

mc_status mc_label_stats(const mc_array *labels, const mc_array *values, const mc_affine *affine,
                         mc_array *const *columns) {
    static const mc_affine identity = {{{1, 0, 0, 0}, {0, 1, 0, 0}, {0, 0, 1, 0}}};
    MC_TRY(mc_field_check(labels));
    if (!columns) return mc_fail(MC_ERR_ARGUMENT, "the list of outputs is NULL");
    if (affine) MC_TRY(mc_affine_check(affine));
    if (values) {
        MC_TRY(mc_array_check(values));
        MC_TRY(mc_array_check_same_device(labels, values));
        if (!mc_shape_equal(mc_array_shape(labels), mc_array_shape(values)))
            return mc_fail(MC_ERR_SHAPE, "the labels have the shape %s, but the values are an %s",
                           mc_show_shape(mc_array_shape(labels)).text, mc_show_array(values).text);
    }
    mc_scratch scratch = {labels->view->device};
    mc_array results[MC_STAT_COLUMNS] = {0};
    mc_expect_passes(values ? 3 : 2, 0);
    mc_status status =
        mc_scratch_end(&scratch, measure(&scratch, labels, values, affine ? affine : &identity, results));
    for (int n = 0; n < MC_STAT_COLUMNS; n++) {
        if (status == MC_OK && columns[n]) mc_array_move(results + n, columns[n]);
        mc_array_release(results + n);
    }
    return status;
}
