/* Reading a volume as a job. */
#include "jobs/job.h"

typedef struct {
    mc_volume_options options;
    mc_volume_info info;
} loading;

static mc_status load(mc_call *call) {
    loading *volume = call->settings;
    volume->options.series = call->texts[1];
    volume->options.dataset = call->texts[2];
    return mc_load_labelled(call->texts[0], &volume->options, &call->outputs[0], &volume->info,
                            &call->outputs[1]);
}

static const mc_call_kind kind = {load, .slow_to_stop = true};

mc_status mc_load_volume_start(const char *path, const mc_volume_options *options, mc_job **job) {
    if (!path || !options) return mc_fail(MC_ERR_ARGUMENT, "the path or the options are NULL");
    loading volume = {*options};
    return mc_job_start(
        &(mc_call_request){&kind, {NULL}, {path, options->series, options->dataset}, &volume, sizeof volume},
        job);
}

mc_status mc_load_volume_finish(mc_job *job, mc_array *data, mc_volume_info *info) {
    return mc_load_labelled_finish(job, data, info, NULL);
}

mc_status mc_load_labelled_finish(mc_job *job, mc_array *data, mc_volume_info *info, mc_array *labels) {
    if (!data || !info) return mc_fail(MC_ERR_ARGUMENT, "an output is NULL");
    loading volume;
    MC_TRY(mc_job_finish(job, &kind, (mc_array *[]){data, labels}, 2, &volume, sizeof volume));
    *info = volume.info;
    return MC_OK;
}
