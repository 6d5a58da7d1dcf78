/* Distances, morphology and medians as jobs. */
#include "jobs/job.h"
#include "volume/field.h"

typedef struct {
    mc_affine affine;
    bool is_signed;
    mc_morphology operation;
    double radius;
    int64_t reach;
} settings;

static mc_status run_distance(mc_call *call) {
    const settings *given = call->settings;
    return mc_mask_distance(call->inputs[0], &given->affine, given->is_signed, &call->outputs[0]);
}

static mc_status run_thickness(mc_call *call) {
    const settings *given = call->settings;
    return mc_mask_thickness(call->inputs[0], &given->affine, &call->outputs[0]);
}

static mc_status run_morph(mc_call *call) {
    const settings *given = call->settings;
    return mc_mask_morph(call->inputs[0], &given->affine, given->operation, given->radius, &call->outputs[0]);
}

static mc_status run_median(mc_call *call) {
    const settings *given = call->settings;
    return mc_median_filter(call->inputs[0], given->reach, &call->outputs[0]);
}

static const mc_call_kind distance = {run_distance}, thickness = {run_thickness}, morph = {run_morph},
                          median = {run_median};

static mc_status start(const mc_call_kind *kind, const mc_array *field, settings given, mc_job **job) {
    MC_TRY(mc_field_check(field));
    return mc_job_start(&(mc_call_request){kind, {field}, {NULL}, &given, sizeof given}, job);
}

static mc_status finish(const mc_call_kind *kind, mc_job *job, mc_array *out) {
    if (!out) return mc_fail(MC_ERR_ARGUMENT, "the output is NULL");
    return mc_job_finish(job, kind, &out, 1, NULL, 0);
}

mc_status mc_mask_distance_start(const mc_array *mask, const mc_affine *affine, bool is_signed,
                                 mc_job **job) {
    MC_TRY(mc_affine_check(affine));
    return start(&distance, mask, (settings){*affine, is_signed}, job);
}

mc_status mc_mask_thickness_start(const mc_array *mask, const mc_affine *affine, mc_job **job) {
    MC_TRY(mc_affine_check(affine));
    return start(&thickness, mask, (settings){*affine}, job);
}

mc_status mc_mask_morph_start(const mc_array *mask, const mc_affine *affine, mc_morphology operation,
                              double radius, mc_job **job) {
    MC_TRY(mc_affine_check(affine));
    return start(&morph, mask, (settings){*affine, .operation = operation, .radius = radius}, job);
}

mc_status mc_median_filter_start(const mc_array *field, int64_t reach, mc_job **job) {
    return start(&median, field, (settings){.reach = reach}, job);
}

mc_status mc_mask_distance_finish(mc_job *job, mc_array *out) { return finish(&distance, job, out); }
mc_status mc_mask_thickness_finish(mc_job *job, mc_array *out) { return finish(&thickness, job, out); }
mc_status mc_mask_morph_finish(mc_job *job, mc_array *out) { return finish(&morph, job, out); }
mc_status mc_median_filter_finish(mc_job *job, mc_array *out) { return finish(&median, job, out); }
