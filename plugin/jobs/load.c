/* Reading a volume as a job. */
#include <unistd.h>

#include "jobs/job.h"

typedef struct {
    mc_volume_options options;
    mc_volume_info info;
} loading;

/* A mapped file is read only when it is touched, which would hold up the host. That is no use to a thread
 * that is blocked already, and a file too large to stay in memory would be read twice. */
static mc_status page_in(const mc_array *data) {
    mc_array_info about;
    MC_TRY(mc_array_describe(data, &about));
    int64_t page = sysconf(_SC_PAGESIZE), bytes = about.size * mc_dtype_size(about.dtype);
    bool fits = bytes / page <= sysconf(_SC_PHYS_PAGES) / 4;
    if (about.device != MC_CPU || !fits || !mc_layout_is_dense(&data->view->layout)) return MC_OK;
    const void *first;
    MC_TRY(mc_array_data(data, &first));
    for (int64_t offset = 0; offset < bytes && !mc_get_watch()->awaited; offset += page) {
        MC_TRY(mc_check_interrupt());
        mc_report_progress(offset, bytes);
        (void)((const volatile char *)first)[offset];
    }
    return MC_OK;
}

static mc_status load(mc_call *call) {
    loading *volume = call->settings;
    volume->options.series = call->texts[1];
    MC_TRY(mc_load_volume(call->texts[0], &volume->options, &call->outputs[0], &volume->info));
    return page_in(&call->outputs[0]);
}

static const mc_call_kind kind = {load, .slow_to_stop = true};

mc_status mc_load_volume_start(const char *path, const mc_volume_options *options, mc_job **job) {
    if (!path || !options) return mc_fail(MC_ERR_ARGUMENT, "the path or the options are NULL");
    loading volume = {*options};
    return mc_job_start(&(mc_call_request){&kind, {NULL}, {path, options->series}, &volume, sizeof volume},
                        job);
}

mc_status mc_load_volume_finish(mc_job *job, mc_array *data, mc_volume_info *info) {
    if (!data || !info) return mc_fail(MC_ERR_ARGUMENT, "an output is NULL");
    loading volume;
    MC_TRY(mc_job_finish(job, &kind, &data, 1, &volume, sizeof volume));
    *info = volume.info;
    return MC_OK;
}
