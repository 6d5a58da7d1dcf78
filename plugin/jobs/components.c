/* Labelling a mask, filling its holes and measuring labels as jobs. */
#include "jobs/job.h"
#include "volume/field.h"

typedef struct {
    mc_component_options options;
    int64_t count;
} labelling;

static mc_status label(mc_call *call) {
    labelling *what = call->settings;
    return mc_mask_components(call->inputs[0], &what->options, &call->outputs[0], &what->count);
}

static const mc_call_kind labelling_kind = {label};

mc_status mc_mask_components_start(const mc_array *mask, const mc_component_options *options, mc_job **job) {
    MC_TRY(mc_field_check(mask));
    if (!options) return mc_fail(MC_ERR_ARGUMENT, "the options are NULL");
    labelling what = {*options};
    return mc_job_start(&(mc_call_request){&labelling_kind, {mask}, {NULL}, &what, sizeof what}, job);
}

mc_status mc_mask_components_finish(mc_job *job, mc_array *labels, int64_t *count) {
    if (!labels || !count) return mc_fail(MC_ERR_ARGUMENT, "an output is NULL");
    labelling what;
    MC_TRY(mc_job_finish(job, &labelling_kind, &labels, 1, &what, sizeof what));
    *count = what.count;
    return MC_OK;
}

static mc_status fill(mc_call *call) { return mc_mask_fill_holes(call->inputs[0], &call->outputs[0]); }

static const mc_call_kind filling_kind = {fill};

mc_status mc_mask_fill_holes_start(const mc_array *mask, mc_job **job) {
    MC_TRY(mc_field_check(mask));
    return mc_job_start(&(mc_call_request){&filling_kind, {mask}, {NULL}, "", 0}, job);
}

mc_status mc_mask_fill_holes_finish(mc_job *job, mc_array *out) {
    if (!out) return mc_fail(MC_ERR_ARGUMENT, "the output is NULL");
    return mc_job_finish(job, &filling_kind, &out, 1, NULL, 0);
}

/* There are more columns than a call has outputs. */
typedef struct {
    bool has_affine;
    mc_affine affine;
    mc_array columns[MC_STAT_COLUMNS];
} measuring;

static void release_columns(void *what) {
    for (int n = 0; n < MC_STAT_COLUMNS; n++)
        mc_array_release(((measuring *)what)->columns + n);
}

static mc_status measure(mc_call *call) {
    measuring *what = call->settings;
    mc_array *columns[MC_STAT_COLUMNS];
    for (int n = 0; n < MC_STAT_COLUMNS; n++)
        columns[n] = what->columns + n;
    return mc_label_stats(call->inputs[0], call->inputs[1], what->has_affine ? &what->affine : NULL, columns);
}

static const mc_call_kind measuring_kind = {measure, release_columns};

mc_status mc_label_stats_start(const mc_array *labels, const mc_array *values, const mc_affine *affine,
                               mc_job **job) {
    MC_TRY(mc_field_check(labels));
    measuring what = {affine != NULL};
    if (affine) what.affine = *affine;
    return mc_job_start(&(mc_call_request){&measuring_kind, {labels, values}, {NULL}, &what, sizeof what},
                        job);
}

mc_status mc_label_stats_finish(mc_job *job, mc_array *const *columns) {
    if (!columns) return mc_fail(MC_ERR_ARGUMENT, "the list of outputs is NULL");
    measuring what;
    MC_TRY(mc_job_finish(job, &measuring_kind, NULL, 0, &what, sizeof what));
    for (int n = 0; n < MC_STAT_COLUMNS; n++)
        if (columns[n]) mc_array_move(what.columns + n, columns[n]);
    release_columns(&what);
    return MC_OK;
}
