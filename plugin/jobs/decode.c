/* Decoding a volume as a job. */
#include "formats/volume/decode.h"
#include "jobs/job.h"

typedef struct {
    int64_t max_bytes;
    mc_volume_options options;
    mc_volume_info info;
} decoding;

static mc_status decode(mc_call *call) {
    decoding *what = call->settings;
    const void *bytes;
    MC_TRY(mc_array_data(call->inputs[0], &bytes));
    return mc_decode_volume_with(bytes, mc_array_size(call->inputs[0]), call->texts[0], what->max_bytes,
                                 &what->options, &call->outputs[0], &what->info);
}

static const mc_call_kind kind = {decode};

mc_status mc_decode_volume_start(const void *bytes, int64_t size, const char *format, int64_t max_bytes,
                                 mc_device device, mc_job **job) {
    return mc_decode_volume_with_start(bytes, size, format, max_bytes, &(mc_volume_options){.device = device},
                                       job);
}

mc_status mc_decode_volume_with_start(const void *bytes, int64_t size, const char *format, int64_t max_bytes,
                                      const mc_volume_options *options, mc_job **job) {
    if (!options) return mc_fail(MC_ERR_ARGUMENT, "the options are NULL");
    MC_TRY(mc_decode_check(bytes, size, format, max_bytes));
    mc_array copy = {0};
    MC_TRY(mc_from_bytes(bytes, size, &(mc_shape){1, {size}}, MC_UINT8, MC_CPU, &copy));
    decoding what = {max_bytes, *options};
    mc_status status = mc_job_start(&(mc_call_request){&kind, {&copy}, {format}, &what, sizeof what}, job);
    mc_array_release(&copy);
    return status;
}

mc_status mc_decode_volume_finish(mc_job *job, mc_array *data, mc_volume_info *info) {
    if (!data || !info) return mc_fail(MC_ERR_ARGUMENT, "an output is NULL");
    decoding what;
    MC_TRY(mc_job_finish(job, &kind, &data, 1, &what, sizeof what));
    *info = what.info;
    return MC_OK;
}
