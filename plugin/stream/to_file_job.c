/* mc_mesh_to_file as a job. */
#include "jobs/job.h"
#include "stream/to_file.h"

typedef struct {
    mc_volume_source source;
    mc_stream_options options;
    mc_affine affine;
    mc_mesh_size size;
    bool looks_for_rim, has_rim;
} streaming;

static mc_status run(mc_call *call) {
    streaming *what = call->settings;
    what->source.array = call->inputs[0];
    what->options.surface.mask = call->inputs[1];
    if (what->options.surface.affine) what->options.surface.affine = &what->affine;
    what->source.path = call->texts[1];
    what->source.options.series = call->texts[2];
    what->source.unit = call->texts[3];
    what->options.save.unit = call->texts[4];
    what->source.options.dataset = call->texts[5];
    return mc_stream_to_file(&what->source, &what->options, call->texts[0], &what->size,
                             what->looks_for_rim ? &what->has_rim : NULL);
}

static const mc_call_kind kind = {run, .writes_file = true};

static mc_status start(const mc_volume_source *source, const mc_stream_options *options, const char *path,
                       bool looks_for_rim, mc_job **job) {
    if (!source || !options) return mc_fail(MC_ERR_ARGUMENT, "the source or the options are NULL");
    streaming what = {.source = *source, .options = *options, .looks_for_rim = looks_for_rim};
    if (options->surface.affine) what.affine = *options->surface.affine;
    mc_call_request request = {&kind,
                               {source->path ? NULL : source->array, options->surface.mask},
                               {path, source->path, source->options.series, source->unit, options->save.unit,
                                source->options.dataset},
                               &what,
                               sizeof what};
    return mc_job_start(&request, job);
}

mc_status mc_stream_with_rim_start(const mc_volume_source *source, const mc_stream_options *options,
                                   const char *path, mc_job **job) {
    return start(source, options, path, true, job);
}

mc_status mc_stream_with_rim_finish(mc_job *job, mc_mesh_size *size, bool *has_rim) {
    streaming what;
    MC_TRY(mc_job_finish(job, &kind, NULL, 0, &what, sizeof what));
    if (size) *size = what.size;
    *has_rim = what.has_rim;
    return MC_OK;
}

mc_status mc_mesh_to_file_start(const mc_volume_source *source, const mc_stream_options *options,
                                const char *path, mc_job **job) {
    return start(source, options, path, false, job);
}

mc_status mc_mesh_to_file_finish(mc_job *job, mc_mesh_size *size) {
    return mc_stream_with_rim_finish(job, size, &(bool){0});
}
