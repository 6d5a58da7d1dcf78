/* An iterative solver as a job. */
#include "jobs/job.h"

typedef struct {
    mc_linear_system system;
    mc_solver_report report;
} solving;

enum { OPERATOR_ARRAYS = 3, B = MC_OPERATORS * OPERATOR_ARRAYS, START };
_Static_assert((int)START < (int)MC_CALL_ARRAYS, "a call holds every array of a system");

static mc_status solve(mc_call *call) {
    solving *what = call->settings;
    const mc_array *const *inputs = call->inputs;
    for (int n = 0; n < MC_OPERATORS; n++, inputs += OPERATOR_ARRAYS)
        what->system.operators[n] =
            (mc_linear_operator){what->system.operators[n].kind, inputs[0], inputs[1], inputs[2]};
    what->system.b = call->inputs[B];
    what->system.start = call->inputs[START];
    mc_solver *solver = NULL;
    MC_TRY(mc_solver_make(&what->system, &solver));
    mc_status status = mc_solver_advance(solver, NULL, &what->report, &call->outputs[0]);
    mc_solver_free(solver);
    return status;
}

static const mc_call_kind kind = {solve};

mc_status mc_solver_start(const mc_linear_system *system, mc_job **job) {
    const mc_linear_operator *a = &system->operators[MC_SYSTEM], *m = &system->operators[MC_PRECONDITIONER];
    if (a->kind == MC_CALLERS_OPERATOR || m->kind == MC_CALLERS_OPERATOR)
        return mc_fail(MC_ERR_ARGUMENT, "a job cannot call a function, so async needs sparse matrices");
    solving what = {*system};
    mc_call_request request = {
        &kind,
        {a->starts, a->columns, a->values, m->starts, m->columns, m->values, system->b, system->start},
        .settings = &what,
        sizeof what,
    };
    return mc_job_start(&request, job);
}

mc_status mc_solver_finish(mc_job *job, mc_solver_report *report, mc_array *x) {
    solving what;
    MC_TRY(mc_job_finish(job, &kind, &x, 1, &what, sizeof what));
    *report = what.report;
    return MC_OK;
}
