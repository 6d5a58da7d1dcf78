/* Meshing labels as a job. */
#include "jobs/job.h"

typedef struct {
    mc_label_options options;
    mc_affine affine;
    mc_simplify_options limits;
    mc_label_meshes meshes;
} settings;

static void release(void *what) { mc_label_meshes_release(&((settings *)what)->meshes); }

static mc_status mesh_labels(mc_call *call) {
    settings *what = call->settings;
    if (what->options.affine) what->options.affine = &what->affine;
    if (what->options.simplify) what->options.simplify = &what->limits;
    return mc_mesh_labels_with(call->inputs[0], &what->options, &what->meshes);
}

static const mc_call_kind labels_kind = {mesh_labels, release};

mc_status mc_mesh_labels_start(const mc_array *labels, const mc_label_options *options, mc_job **job) {
    if (!labels || !options) return mc_fail(MC_ERR_ARGUMENT, "the labels or the options are NULL");
    settings what = {*options};
    if (options->affine) what.affine = *options->affine;
    if (options->simplify) what.limits = *options->simplify;
    return mc_job_start(&(mc_call_request){&labels_kind, {labels}, {NULL}, &what, sizeof what}, job);
}

mc_status mc_mesh_labels_finish(mc_job *job, mc_label_meshes *out) {
    if (!out) return mc_fail(MC_ERR_ARGUMENT, "the output is NULL");
    settings what;
    MC_TRY(mc_job_finish(job, &labels_kind, NULL, 0, &what, sizeof what));
    *out = what.meshes;
    return MC_OK;
}
