/* Checks a call, picks its engine, and converts what goes in and comes out. */
#include "linalg/job.h"
#include "linalg/table.h"

#include <stdio.h>

typedef struct {
    mc_signature signature;
    mc_routine_plan plan;
    mc_matrix_job job;
} call;

static bool is_empty(const call *c) {
    return mc_shape_size(&c->plan.batch) == 0 || c->plan.m == 0 || c->plan.n == 0 || c->plan.k == 0;
}

/* What is left to give is an empty sum, or for a determinant an empty product. */
static mc_status run_empty(mc_matrix_job *job) {
    mc_scalar value = mc_whole(job->routine == MC_ROUTINE_DET);
    for (int n = 0; n < job->output_count; n++) {
        MC_TRY(mc_full(&job->output_shapes[n], &value, job->dtype, job->device, &job->outputs[n]));
    }
    return MC_OK;
}

/* Converted before it is broadcast, so that each element is stored once. */
static mc_status take_input(call *c, int n, const mc_array *input, bool stays_lazy) {
    mc_array *own = &c->job.inputs[n];
    const void *data;
    const mc_shape *given = mc_array_shape(input);
    mc_shape shape = c->plan.batch;
    for (int axis = given->ndim - c->signature.inputs[n].ndim; axis < given->ndim; axis++)
        shape.extent[shape.ndim++] = given->extent[axis];
    if (input->view->dtype != c->job.dtype) {
        MC_TRY(mc_astype(input, c->job.dtype, own));
        input = own;
    }
    if (!stays_lazy) MC_TRY(mc_array_data(input, &data));
    return mc_broadcast(input, &shape, own);
}

static mc_status run(call *c, const mc_array *const *inputs) {
    mc_matrix_job *job = &c->job;
    if (is_empty(c)) return run_empty(job);
    bool sums = !mc_small_takes(job) && mc_sums_take(job);
    if (!sums && MC_MAX(MC_MAX(c->plan.m, c->plan.n), c->plan.k) > INT32_MAX)
        return mc_fail(MC_ERR_SHAPE, "a matrix has at most %d rows and columns", INT32_MAX);
    for (int n = 0; n < job->input_count; n++)
        MC_TRY(take_input(c, n, inputs[n], sums));
    return sums ? mc_sums_run(job) : mc_small_takes(job) ? mc_small_run(job) : mc_dense_run(job);
}

static mc_status report_failure(const mc_matrix_job *job, int index_base) {
    const char *fault = job->routine == MC_ROUTINE_CHOLESKY ? "not positive definite" : "singular";
    if (job->batch.ndim == 0) return mc_fail(MC_ERR_SINGULAR, "the matrix is %s", fault);
    mc_shape place = job->batch;
    int64_t rest = job->first_failure;
    for (int axis = place.ndim - 1; axis >= 0; rest /= job->batch.extent[axis--])
        place.extent[axis] = rest % job->batch.extent[axis] + index_base;
    char single[24];
    snprintf(single, sizeof single, "%lld", (long long)place.extent[0]);
    return mc_fail(MC_ERR_SINGULAR, "matrix %s of the batch of shape %s is %s",
                   place.ndim == 1 ? single : mc_show_shape(&place).text, mc_show_shape(&job->batch).text,
                   fault);
}

static mc_status plan_call(int routine, const mc_array *const *inputs, call *c) {
    if (!mc_routine_describe(routine)) return mc_fail(MC_ERR_ARGUMENT, "unknown routine %d", routine);
    c->signature = mc_signature_of((mc_routine)routine);
    mc_shape shapes[MC_ROUTINE_OPERANDS];
    mc_dtype dtypes[MC_ROUTINE_OPERANDS];
    for (int n = 0; n < c->signature.input_count; n++) {
        MC_TRY(mc_array_check(inputs[n]));
        MC_TRY(mc_array_check_same_device(inputs[0], inputs[n]));
        shapes[n] = *mc_array_shape(inputs[n]);
        dtypes[n] = inputs[n]->view->dtype;
    }
    return mc_routine_check(routine, shapes, dtypes, &c->plan);
}

static int saturated(int64_t extent) { return (int)MC_MIN(extent, INT32_MAX); }

mc_status mc_routine_apply(int routine, const mc_array *const *inputs, const mc_matrix_options *options,
                           mc_array *const *outputs) {
    static const mc_matrix_options defaults;
    if (!options) options = &defaults;
    call c;
    MC_TRY(plan_call(routine, inputs, &c));
    const mc_routine_plan *plan = &c.plan;
    mc_matrix_job *job = &c.job;
    *job = (mc_matrix_job){(mc_routine)routine,
                           {saturated(plan->m), saturated(plan->n), saturated(plan->k)},
                           inputs[0]->view->device,
                           mc_is_float(plan->dtype) ? mc_working_dtype(plan->dtype) : MC_UINT64,
                           plan->batch,
                           plan->input_count,
                           plan->output_count,
                           .tf32 = options->tf32,
                           .seeks_failure = !options->zero_if_singular,
                           .first_failure = -1};
    memcpy(job->output_shapes, plan->outputs, sizeof plan->outputs);

    mc_status status = run(&c, inputs);
    if (status == MC_OK && job->seeks_failure && job->first_failure >= 0)
        status = report_failure(job, options->index_base);
    for (int n = 0; n < job->output_count && status == MC_OK; n++)
        if (job->outputs[n].view->dtype != plan->dtype)
            status = mc_astype(&job->outputs[n], plan->dtype, &job->outputs[n]);
    for (int n = 0; n < MC_ROUTINE_OPERANDS; n++) {
        if (status == MC_OK && n < job->output_count) mc_array_move(&job->outputs[n], outputs[n]);
        mc_array_release(&job->inputs[n]);
        mc_array_release(&job->outputs[n]);
    }
    return status;
}
