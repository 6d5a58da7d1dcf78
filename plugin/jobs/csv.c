/* Reading and writing tables as jobs. */
#include "jobs/job.h"

static mc_status load(mc_call *call) {
    mc_csv_options *options = call->settings;
    options->text_names = call->texts[1];
    mc_array *out = call->outputs;
    return mc_load_csv(call->texts[0], options, &(mc_csv_table){&out[0], &out[1], &out[2]});
}

static mc_status save(mc_call *call) {
    mc_array *in = call->twins;
    return mc_save_csv(&(mc_csv_table){&in[0], &in[1], &in[2]}, call->texts[0]);
}

static const mc_call_kind loading = {load}, saving = {save, .writes_file = true};

mc_status mc_load_csv_start(const char *path, const mc_csv_options *options, mc_job **job) {
    return mc_job_start(
        &(mc_call_request){&loading, {NULL}, {path, options->text_names}, options, sizeof *options}, job);
}

mc_status mc_load_csv_finish(mc_job *job, const mc_csv_table *out) {
    return mc_job_finish(job, &loading, (mc_array *[]){out->types, out->numbers, out->texts}, 3, NULL, 0);
}

mc_status mc_save_csv_start(const mc_csv_table *table, const char *path, mc_job **job) {
    return mc_job_start(&(mc_call_request){&saving, {table->types, table->numbers, table->texts}, {path}},
                        job);
}

mc_status mc_save_csv_finish(mc_job *job) { return mc_job_finish(job, &saving, NULL, 0, NULL, 0); }
