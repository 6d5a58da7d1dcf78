/* Building a hash grid as a job. */
#include "jobs/job.h"
#include "spatial/grid.h"

_Static_assert((int)MC_GRID_ARRAYS <= (int)MC_CALL_ARRAYS, "a call holds all of a grid's arrays");

typedef struct {
    mc_hash_grid_options options;
    mc_grid_view view;
} building;

static mc_status build(mc_call *call) {
    building *what = call->settings;
    return mc_grid_build(call->inputs[0], &what->options, call->outputs, &what->view);
}

static const mc_call_kind kind = {build};

mc_status mc_hash_grid_build_start(const mc_array *points, const mc_hash_grid_options *options,
                                   mc_job **job) {
    MC_TRY(mc_grid_check_source(points, options));
    building what = {*options};
    return mc_job_start(&(mc_call_request){&kind, {points}, {NULL}, &what, sizeof what}, job);
}

mc_status mc_hash_grid_build_finish(mc_job *job, mc_hash_grid *out) {
    mc_array arrays[MC_GRID_ARRAYS] = {0};
    mc_array *outputs[] = {&arrays[0], &arrays[1], &arrays[2]};
    building what = {0};
    mc_status status = mc_job_finish(job, &kind, outputs, MC_GRID_ARRAYS, &what, sizeof what);
    return mc_grid_deliver(status, arrays, &what.view, out);
}
