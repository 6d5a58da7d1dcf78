/* Evaluation as a job. It computes a twin of the array, whose bytes go to the original at the finish. */
#include "array/kept_formula.h"
#include "core/devices.h"
#include "jobs/job.h"

typedef struct {
    mc_array original;
    mc_value *contents; /* at the start. NULL for pinned memory, which has no versions */
    mc_device device;
} evaluation;

static bool needs_computing(const mc_value *value) {
    return value->expression && !mc_value_is_compact(value);
}

static mc_status run(mc_call *call) {
    const mc_array *twin = call->inputs[0];
    const evaluation *about = call->settings;
    if (!twin) return mc_core_of(about->device)->synchronize(about->device);
    mc_expect_passes(1, twin->view->storage->value->count);
    return mc_array_view(twin, &twin->view->layout, &call->outputs[0]); /* outputs get evaluated */
}

static void release(void *settings) {
    evaluation *about = settings;
    mc_array_release(&about->original);
    mc_value_release(about->contents);
}

static const mc_call_kind kind = {run, release};

mc_status mc_eval_start(const mc_array *a, mc_job **job) {
    MC_TRY(mc_array_check(a));
    const mc_storage *storage = a->view->storage;
    evaluation about = {.device = a->view->device};
    MC_TRY(mc_end_formula(a->view->storage));
    MC_TRY(mc_array_view(a, &a->view->layout, &about.original));
    if (!storage->pinned) about.contents = mc_value_retain(storage->value);
    const mc_array *lazy = needs_computing(storage->value) ? a : NULL;
    return mc_job_start(&(mc_call_request){&kind, {lazy}, {NULL}, &about, sizeof about}, job);
}

static mc_status give(evaluation *about, const mc_array *twin, mc_array *out) {
    mc_value *contents = about->contents;
    const mc_view *view = about->original.view;
    if (contents && needs_computing(contents)) mc_value_store(contents, &twin->view->storage->value->buffer);
    if (!contents || contents == view->storage->value) {
        mc_array_move(&about->original, out);
        return MC_OK;
    }
    MC_TRY(mc_array_of_value(mc_value_retain(contents), &view->layout, out));
    out->view->dtype = view->dtype;
    return MC_OK;
}

mc_status mc_eval_finish(mc_job *job, mc_array *out) {
    if (!out) return mc_fail(MC_ERR_ARGUMENT, "the output is NULL");
    evaluation about;
    mc_array twin = {0};
    MC_TRY(mc_job_finish(job, &kind, (mc_array *[]){&twin}, 1, &about, sizeof about));
    mc_status status = give(&about, &twin, out);
    mc_array_release(&twin);
    release(&about);
    return status;
}
