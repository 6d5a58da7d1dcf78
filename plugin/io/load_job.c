/* Reading a volume in the background. */
#include <string.h>
#include <unistd.h>

#include "array/array.h"
#include "core/job.h"
#include "core/memory.h"

typedef struct {
    mc_volume_options options;
    mc_array data;
    mc_volume_info info;
    char path[];
} loading;

/* A mapped file is read only when it is touched. One too large to stay in memory would be read twice. */
static mc_status page_in(const mc_array *data, const mc_job *job) {
    mc_array_info about;
    MC_TRY(mc_array_describe(data, &about));
    int64_t page = sysconf(_SC_PAGESIZE), bytes = about.size * mc_dtype_size(about.dtype);
    bool fits = bytes / page <= sysconf(_SC_PHYS_PAGES) / 4;
    if (about.device != MC_CPU || !fits || !mc_layout_is_dense(&data->view->layout)) return MC_OK;
    const void *first;
    MC_TRY(mc_array_data(data, &first));
    for (int64_t offset = 0; offset < bytes && !mc_job_is_awaited(job); offset += page)
        (void)((const volatile char *)first)[offset];
    return MC_OK;
}

static mc_status load(void *context, const mc_job *job) {
    loading *call = context;
    MC_TRY(mc_load_volume(call->path, &call->options, &call->data, &call->info));
    return page_in(&call->data, job);
}

static void release(void *context) {
    loading *call = context;
    mc_array_release(&call->data);
    mc_record_free(call);
}

static const mc_job_kind load_kind = {load, release};

mc_status mc_load_volume_start(const char *path, const mc_volume_options *options, mc_job **job) {
    if (!path || !options || !job)
        return mc_fail(MC_ERR_ARGUMENT, "the path, the options or the output is NULL");
    size_t path_size = strlen(path) + 1;
    loading *call = mc_record_allocate(sizeof *call + path_size);
    if (!call) return MC_ERR_MEMORY;
    *call = (loading){.options = *options};
    memcpy(call->path, path, path_size);
    return mc_job_start(&load_kind, call, job);
}

mc_status mc_load_volume_finish(mc_job *job, mc_array *data, mc_volume_info *info) {
    if (!data || !info) return mc_fail(MC_ERR_ARGUMENT, "an output is NULL");
    void *context;
    MC_TRY(mc_job_finish(job, &load_kind, &context));
    loading *call = context;
    if (!call->data.view) return mc_fail(MC_ERR_ARGUMENT, "the job has handed over its volume already");
    mc_array_move(&call->data, data);
    *info = call->info;
    return MC_OK;
}
