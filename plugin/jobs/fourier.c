/* A Fourier transform as a job. */
#include "fourier/plans.h"
#include "jobs/job.h"

static mc_status transform(mc_call *call) {
    return mc_fourier(call->inputs[0], call->settings, &call->outputs[0]);
}

static const mc_call_kind kind = {transform, .slow_to_stop = true};

mc_status mc_fourier_start(const mc_array *a, const mc_fourier_options *options, mc_job **job) {
    MC_TRY(mc_array_check(a));
    MC_TRY(mc_fourier_open(a->view->device)); /* loading holds locks, which a host must not meet in a fork */
    return mc_job_start(&(mc_call_request){&kind, {a}, {NULL}, options, sizeof *options}, job);
}

mc_status mc_fourier_finish(mc_job *job, mc_array *out) {
    return mc_job_finish(job, &kind, &out, 1, NULL, 0);
}
