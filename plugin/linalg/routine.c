/* Checks a call, picks its engine, and converts what goes in and comes out. */
#include "array/lazy.h"
#include "array/tiny.h"
#include "linalg/request.h"
#include "linalg/table.h"
#include "linalg/tall.h"

#include <stdio.h>

typedef struct {
    mc_signature signature;
    mc_routine_plan plan;
    mc_matrix_request request;
} call;

static bool is_empty(const call *c) {
    return mc_shape_size(&c->plan.batch) == 0 || c->plan.m == 0 || c->plan.n == 0 || c->plan.k == 0;
}

/* What is left to give is an empty sum, or for a determinant an empty product. */
static mc_status run_empty(mc_matrix_request *request) {
    bool is_product = request->routine == MC_ROUTINE_DET || request->routine == MC_ROUTINE_SLOGDET;
    for (int n = 0; n < request->output_count; n++) {
        mc_scalar value = mc_integer(is_product && n == 0);
        MC_TRY(mc_full(&request->output_shapes[n], &value, request->dtype, request->device,
                       &request->outputs[n]));
    }
    return MC_OK;
}

/* Converted before it is broadcast, so that each element is stored once. */
static mc_status take_input(call *c, int n, const mc_array *input, bool stays_lazy) {
    mc_array *own = &c->request.inputs[n];
    const void *data;
    const mc_shape *given = mc_array_shape(input);
    mc_shape shape = c->plan.batch;
    for (int axis = given->ndim - c->signature.inputs[n].ndim; axis < given->ndim; axis++)
        shape.extent[shape.ndim++] = given->extent[axis];
    if (input->view->dtype != c->request.dtype || mc_is_compact(input)) {
        MC_TRY(mc_astype(input, c->request.dtype, own));
        input = own;
    }
    if (!stays_lazy) MC_TRY(mc_array_data(input, &data));
    return mc_broadcast(input, &shape, own);
}

/* Tensor cores truncate their float32 sums, which in a longer one would show in float16. */
enum { MOST_HALF_TERMS = 1 << 14 };

static bool multiplies_halves(const mc_matrix_request *request, const mc_array *const *inputs) {
    return request->routine == MC_ROUTINE_MATMUL && request->device != MC_CPU && !mc_small_takes(request) &&
           request->extents.k <= MOST_HALF_TERMS && inputs[0]->view->dtype == MC_FLOAT16 &&
           inputs[1]->view->dtype == MC_FLOAT16;
}

static mc_status run(call *c, const mc_array *const *inputs) {
    mc_matrix_request *request = &c->request;
    if (is_empty(c)) return run_empty(request);
    bool is_lazy = mc_components_take(request, inputs);
    bool sums = !mc_small_takes(request) && mc_sums_take(request);
    if (!sums && MC_MAX(MC_MAX(c->plan.m, c->plan.n), c->plan.k) > INT32_MAX)
        return mc_fail(MC_ERR_SHAPE, "a matrix has at most %d rows and columns", INT32_MAX);
    if (!is_lazy && multiplies_halves(request, inputs)) request->dtype = MC_FLOAT16;
    for (int n = 0; n < request->input_count; n++)
        MC_TRY(take_input(c, n, inputs[n], sums || is_lazy));
    if (is_lazy) return mc_components_run(request);
    if (mc_tall_takes(request)) return mc_tall_run(request, mc_routine_apply);
    return sums                      ? mc_sums_run(request)
           : mc_small_takes(request) ? mc_small_run(request)
                                     : mc_dense_run(request);
}

static mc_status report_failure(const mc_matrix_request *request, int index_base) {
    const char *fault = request->routine == MC_ROUTINE_CHOLESKY ? "not positive definite" : "singular";
    if (request->batch.ndim == 0) return mc_fail(MC_ERR_SINGULAR, "the matrix is %s", fault);
    mc_shape place = request->batch;
    int64_t rest = request->first_failure;
    for (int axis = place.ndim - 1; axis >= 0; rest /= request->batch.extent[axis--])
        place.extent[axis] = rest % request->batch.extent[axis] + index_base;
    char single[24];
    snprintf(single, sizeof single, "%lld", (long long)place.extent[0]);
    return mc_fail(MC_ERR_SINGULAR, "matrix %s of the batch of shape %s is %s",
                   place.ndim == 1 ? single : mc_show_shape(&place).text, mc_show_shape(&request->batch).text,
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

/* What the engine of sums would give, with nothing to plan. */
static bool is_short_dot(int routine, const mc_array *const *inputs) {
    if (routine != MC_ROUTINE_DOT) return false;
    for (int n = 0; n < 2; n++)
        if (!inputs[n] || !inputs[n]->view || inputs[n]->view->storage->tag ||
            mc_array_shape(inputs[n])->ndim != 1 || !mc_is_short_run(inputs[n]))
            return false;
    int64_t count = mc_array_size(inputs[0]);
    return count > MC_ALWAYS_SMALL && count == mc_array_size(inputs[1]) &&
           inputs[0]->view->dtype == inputs[1]->view->dtype;
}

mc_status mc_routine_apply(int routine, const mc_array *const *inputs, const mc_matrix_options *options,
                           mc_array *const *outputs) {
    static const mc_matrix_options defaults;
    if (!options) options = &defaults;
    if (is_short_dot(routine, inputs)) return mc_sum_short_run(inputs[0], inputs[1], 1, 0, outputs[0]);
    call c;
    MC_TRY(plan_call(routine, inputs, &c));
    const mc_routine_plan *plan = &c.plan;
    mc_matrix_request *request = &c.request;
    *request = (mc_matrix_request){(mc_routine)routine,
                                   {saturated(plan->m), saturated(plan->n), saturated(plan->k)},
                                   inputs[0]->view->device,
                                   mc_is_float(plan->dtype) ? mc_working_dtype(plan->dtype) : MC_UINT64,
                                   plan->batch,
                                   plan->input_count,
                                   plan->output_count,
                                   .tf32 = options->tf32,
                                   .seeks_failure = !options->zero_if_singular,
                                   .first_failure = -1};
    memcpy(request->output_shapes, plan->outputs, sizeof plan->outputs);

    mc_status status = run(&c, inputs);
    if (status == MC_OK && request->seeks_failure && request->first_failure >= 0)
        status = report_failure(request, options->index_base);
    for (int n = 0; n < request->output_count && status == MC_OK; n++)
        if (request->outputs[n].view->dtype != plan->dtype)
            status = mc_astype(&request->outputs[n], plan->dtype, &request->outputs[n]);
    for (int n = 0; n < MC_ROUTINE_OPERANDS; n++) {
        if (status == MC_OK && n < request->output_count) mc_array_move(&request->outputs[n], outputs[n]);
        mc_array_release(&request->inputs[n]);
        mc_array_release(&request->outputs[n]);
    }
    return status;
}
