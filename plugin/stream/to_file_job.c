/* mc_mesh_to_file as a job. */
#include "jobs/job.h"

typedef struct {
    mc_volume_source source;
    mc_stream_options options;
    mc_affine affine;
    mc_mesh_size size;
} streaming;

static mc_status run(mc_call *call) {
    streaming *what = call->settings;
    what->source.array = call->inputs[0];
    what->options.surface.mask = call->inputs[1];
    if (what->options.surface.affine) what->options.surface.affine = &what->affine;
    what->source.path = call->texts[1];
    what->source.options.series = call->texts[2];
    return mc_mesh_to_file(&what->source, &what->options, call->texts[0], &what->size);
}

static const mc_call_kind kind = {run, .writes_file = true};

mc_status mc_mesh_to_file_start(const mc_volume_source *source, const mc_stream_options *options,
                                const char *path, mc_job **job) {
    if (!source || !options) return mc_fail(MC_ERR_ARGUMENT, "the source or the options are NULL");
    streaming what = {.source = *source, .options = *options};
    if (options->surface.affine) what.affine = *options->surface.affine;
    mc_call_request request = {&kind,
                               {source->path ? NULL : source->array, options->surface.mask},
                               {path, source->path, source->options.series},
                               &what,
                               sizeof what};
    return mc_job_start(&request, job);
}

mc_status mc_mesh_to_file_finish(mc_job *job, mc_mesh_size *size) {
    streaming what;
    MC_TRY(mc_job_finish(job, &kind, NULL, 0, &what, sizeof what));
    if (size) *size = what.size;
    return MC_OK;
}
