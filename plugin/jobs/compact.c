/* Making a field compact as a job. */
#include "jobs/job.h"
#include "volume/field.h"

static mc_status run(mc_call *call) { return mc_field_compact(call->inputs[0], &call->outputs[0]); }

static const mc_call_kind kind = {run};

mc_status mc_field_compact_start(const mc_array *field, mc_job **job) {
    MC_TRY(mc_field_check(field));
    return mc_job_start(&(mc_call_request){&kind, {field}, {NULL}, "", 0}, job);
}

mc_status mc_field_compact_finish(mc_job *job, mc_array *out) {
    if (!out) return mc_fail(MC_ERR_ARGUMENT, "the output is NULL");
    return mc_job_finish(job, &kind, &out, 1, NULL, 0);
}
