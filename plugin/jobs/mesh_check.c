/* Checking a mesh as a job. */
#include "jobs/job.h"
#include "mesh/checks.h"

enum { CHECK_PASSES = 32 };

typedef struct {
    int64_t index_base;
    mc_mesh_report report;
} settings;

static mc_status check(mc_call *call) {
    settings *what = call->settings;
    mc_mesh mesh = {call->inputs[0], call->inputs[1], NULL, what->index_base};
    mc_expect_passes(CHECK_PASSES, 0);
    return mc_mesh_check(&mesh, &what->report, &call->outputs[0]);
}

static const mc_call_kind check_kind = {check};

mc_status mc_mesh_check_start(const mc_mesh *mesh, mc_job **job) {
    MC_TRY(mc_mesh_check_shapes(mesh));
    settings what = {mesh->index_base};
    return mc_job_start(
        &(mc_call_request){&check_kind, {mesh->vertices, mesh->faces}, {NULL}, &what, sizeof what}, job);
}

mc_status mc_mesh_check_finish(mc_job *job, mc_mesh_report *report, mc_array *faulty_faces) {
    if (!report) return mc_fail(MC_ERR_ARGUMENT, "the report is NULL");
    settings what;
    MC_TRY(mc_job_finish(job, &check_kind, &faulty_faces, 1, &what, sizeof what));
    *report = what.report;
    return MC_OK;
}
