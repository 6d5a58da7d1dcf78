/* Building a hash grid as a job. */
#include "jobs/job.h"
#include "spatial/grid.h"

typedef struct {
    mc_hash_grid_options options;
    mc_hash_grid built;
} building;

static mc_status build(mc_call *call) {
    building *what = call->settings;
    MC_TRY(mc_hash_grid_build(call->inputs[0], &what->options, &what->built));
    return mc_eval(&what->built.grid->arrays[MC_GRID_COORDINATES]); /* waits for a GPU */
}

static void release(void *settings) { mc_hash_grid_release(&((building *)settings)->built); }

static const mc_call_kind kind = {build, release};

mc_status mc_hash_grid_build_start(const mc_array *points, const mc_hash_grid_options *options,
                                   mc_job **job) {
    MC_TRY(mc_grid_check_source(points, options));
    building what = {*options};
    return mc_job_start(&(mc_call_request){&kind, {points}, {NULL}, &what, sizeof what}, job);
}

mc_status mc_hash_grid_build_finish(mc_job *job, mc_hash_grid *out) {
    if (!out) return mc_fail(MC_ERR_ARGUMENT, "the output is NULL");
    building what;
    MC_TRY(mc_job_finish(job, &kind, NULL, 0, &what, sizeof what));
    mc_hash_grid_release(out);
    *out = what.built;
    return MC_OK;
}
