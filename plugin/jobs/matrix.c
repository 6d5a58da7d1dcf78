/* Matrix routines as jobs. */
#include "array/value.h"
#include "jobs/job.h"
#include "linalg/dense_library.h"
#include "linalg/dense_scope.h"
#include "linalg/job.h"
#include "linalg/table.h"

enum { FACTORISATION_PASSES = 5 }; /* about; most of them check, copy and scale */

_Static_assert((int)MC_ROUTINE_OPERANDS <= (int)MC_CALL_ARRAYS, "a call holds every operand");

typedef struct {
    int routine;
    mc_matrix_options options;
} application;

/* One, and another for each factor that must be computed or converted first. */
static int product_passes(const mc_call *call) {
    int passes = 1;
    for (int n = 0; n < 2 && call->inputs[n]; n++) {
        const mc_view *view = call->inputs[n]->view;
        passes += view->storage->value->expression || view->dtype < MC_FLOAT32;
    }
    return passes;
}

static mc_status apply(mc_call *call) {
    const application *what = call->settings;
    mc_expect_passes(what->routine == MC_ROUTINE_MATMUL ? product_passes(call) : FACTORISATION_PASSES, 0);
    mc_array *outputs[] = {&call->outputs[0], &call->outputs[1], &call->outputs[2]};
    return mc_routine_apply(what->routine, call->inputs, &what->options, outputs);
}

/* Loading OpenBLAS swaps the environment and holds locks, which a host must not meet in setenv or fork. So
 * the thread that starts the job loads it, and leaves any failure for the job to find. */
static mc_status start(const mc_call_request *request, mc_job **job) {
    for (int n = 0; n < MC_CALL_ARRAYS; n++) {
        const mc_view *view = request->inputs[n] ? request->inputs[n]->view : NULL;
        if (!view || view->device != MC_CPU) continue;
        mc_matrix_job like = {.device = MC_CPU};
        for (int axis = MC_MAX(view->layout.shape.ndim - 2, 0); axis < view->layout.shape.ndim; axis++)
            like.extents.m = (int)MC_MIN(MC_MAX(like.extents.m, view->layout.shape.extent[axis]), INT32_MAX);
        if (!mc_small_takes(&like)) mc_lapack_open(MC_CPU);
    }
    return mc_job_start(request, job);
}

static const mc_call_kind routine_kind = {apply, .slow_to_stop = true, .uses_lapack = true};

mc_status mc_routine_start(int routine, const mc_array *const *inputs, const mc_matrix_options *options,
                           mc_job **job) {
    if (!mc_routine_describe(routine)) return mc_fail(MC_ERR_ARGUMENT, "unknown routine %d", routine);
    if (!inputs) return mc_fail(MC_ERR_ARGUMENT, "the inputs are NULL");
    application what = {routine, options ? *options : (mc_matrix_options){0}};
    mc_call_request request = {&routine_kind, .settings = &what, sizeof what};
    for (int n = 0; n < mc_signature_of((mc_routine)routine).input_count; n++)
        request.inputs[n] = inputs[n];
    return start(&request, job);
}

mc_status mc_routine_finish(mc_job *job, mc_array *const *outputs) {
    if (!outputs) return mc_fail(MC_ERR_ARGUMENT, "the outputs are NULL");
    return mc_job_finish(job, &routine_kind, outputs, MC_ROUTINE_OPERANDS, NULL, 0);
}

/* The last two axes swapped, or with `as_column` a new last axis. */
static mc_term turned(mc_scope *s, mc_term x, bool as_column) {
    mc_array *out = mc_scope_handle(s);
    if (!out) return (mc_term){0};
    mc_layout layout = x.array->view->layout;
    int last = layout.shape.ndim - 1;
    if (as_column) {
        layout.shape.extent[layout.shape.ndim++] = 1;
    } else {
        mc_order order = mc_row_major;
        order.axis[last] = last - 1;
        order.axis[last - 1] = last;
        layout = mc_layout_permuted(&layout, &order);
    }
    s->status = mc_array_view(x.array, &layout, out);
    return (mc_term){out};
}

static mc_term product(mc_scope *s, mc_term a, mc_term b) {
    mc_array *out = mc_scope_handle(s);
    MC_STEP(s, mc_routine_apply(MC_ROUTINE_MATMUL, (const mc_array *[]){a.array, b.array}, NULL, &out));
    return (mc_term){out};
}

/* 0 for the values that are cut. */
static mc_term reciprocals(mc_scope *s, mc_term values, double rcond) {
    if (s->status != MC_OK || mc_array_size(values.array) == 0) return values;
    mc_term largest = mc_scope_reduce(s, values, MC_MAXIMUM, 1U << (mc_array_shape(values.array)->ndim - 1));
    mc_term is_cut = MC_APPLY(s, LE, values, MC_APPLY(s, MUL, largest, mc_number(rcond)));
    return MC_APPLY(s, WHERE, is_cut, mc_number(0), MC_APPLY(s, DIV, mc_number(1), values));
}

/* The steps of lua/mooncube/matrix/least_squares.lua, which keeps their results for its gradient. */
static mc_status least_squares(mc_call *call) {
    mc_scope scope = {0}, *s = &scope;
    mc_array *parts[] = {mc_scope_handle(s), mc_scope_handle(s), mc_scope_handle(s)};
    mc_expect_passes(FACTORISATION_PASSES + 2, 0);
    MC_STEP(s, mc_routine_apply(MC_ROUTINE_SVD, call->inputs, NULL, parts));
    mc_term scales = turned(s, reciprocals(s, (mc_term){parts[1]}, *(double *)call->settings), true);
    mc_term projected = product(s, turned(s, (mc_term){parts[0]}, false), (mc_term){call->inputs[1]});
    mc_term scaled = MC_APPLY(s, MUL, scales, projected);
    mc_term x = product(s, turned(s, (mc_term){parts[2]}, false), scaled);
    if (s->status == MC_OK) mc_array_move((mc_array *)x.array, &call->outputs[0]);
    return mc_scope_close(s);
}

static const mc_call_kind least_squares_kind = {least_squares, .slow_to_stop = true, .uses_lapack = true};

mc_status mc_least_squares_start(const mc_array *a, const mc_array *b, double rcond, mc_job **job) {
    if (!(rcond >= 0)) return mc_fail(MC_ERR_ARGUMENT, "rcond must be 0 or more, not %g", rcond);
    return start(&(mc_call_request){&least_squares_kind, {a, b}, {NULL}, &rcond, sizeof rcond}, job);
}

mc_status mc_least_squares_finish(mc_job *job, mc_array *x) {
    return mc_job_finish(job, &least_squares_kind, &x, 1, NULL, 0);
}
