/* Matrix routines as jobs. */
#include "array/value.h"
#include "jobs/job.h"
#include "linalg/dense_library.h"
#include "linalg/dense_scope.h"
#include "linalg/request.h"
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

/* Loading OpenBLAS reads the environment and holds locks, which a host must not meet in setenv or fork. So
 * the thread that starts the job loads it, and leaves any failure for the job to find. */
static mc_status start(const mc_call_request *request, mc_job **job) {
    for (int n = 0; n < MC_CALL_ARRAYS; n++) {
        const mc_view *view = request->inputs[n] ? request->inputs[n]->view : NULL;
        if (!view || view->device != MC_CPU) continue;
        mc_matrix_request like = {.device = MC_CPU};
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
static mc_argument turned(mc_scope *s, mc_argument x, bool as_column) {
    mc_array *out = mc_scope_handle(s);
    if (!out || !x.array) return (mc_argument){0};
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
    return (mc_argument){out};
}

typedef struct {
    double rcond;
    bool scales_columns;
} cut_off;

static void run(mc_scope *s, mc_routine routine, mc_argument a, mc_argument b, mc_argument *results,
                int count) {
    static const mc_matrix_options quietly = {.zero_if_singular = true};
    mc_array *outputs[MC_ROUTINE_OPERANDS] = {0};
    for (int n = 0; n < count; n++)
        results[n] = (mc_argument){outputs[n] = mc_scope_handle(s)};
    MC_STEP(s, mc_routine_apply(routine, (const mc_array *[]){a.array, b.array}, &quietly, outputs));
}

static mc_argument result_of(mc_scope *s, mc_routine routine, mc_argument a, mc_argument b) {
    mc_argument result;
    run(s, routine, a, b, &result, 1);
    return result;
}

static mc_argument along_last_axis(mc_scope *s, mc_argument x, mc_reduction reduction) {
    if (s->status != MC_OK || !x.array) return x;
    return mc_scope_reduce(s, x, reduction, 1U << (mc_array_shape(x.array)->ndim - 1));
}

static mc_argument shortest_basis(mc_scope *s, mc_argument v, mc_argument lengths, mc_argument is_cut) {
    mc_argument factors[2], cut_columns = turned(s, turned(s, is_cut, true), false);
    mc_argument spanning = MC_APPLY(s, WHERE, cut_columns, mc_number(0), MC_APPLY(s, MUL, v, lengths));
    run(s, MC_ROUTINE_QR, spanning, (mc_argument){0}, factors, 2);
    mc_argument is_padding = MC_APPLY(s, LOGICAL_AND, cut_columns, turned(s, is_cut, true));
    mc_argument padded = MC_APPLY(s, WHERE, is_padding, mc_number(1), factors[1]);
    return turned(s, result_of(s, MC_ROUTINE_SOLVE_UPPER, padded, turned(s, factors[0], false)), false);
}

/* The steps of lua/mooncube/matrix/least_squares.lua, which keeps their results for its gradient. */
static mc_status least_squares(mc_call *call) {
    const cut_off *cut = call->settings;
    mc_scope scope = {0}, *s = &scope;
    mc_argument a = {call->inputs[0]}, none = {0}, lengths = none, divisors = none, factors[3];
    bool is_empty = mc_array_size(a.array) == 0, scales = cut->scales_columns && !is_empty;
    mc_expect_passes((scales ? 3 : 1) * FACTORISATION_PASSES + 2, 0);
    if (scales) {
        lengths = turned(s, result_of(s, MC_ROUTINE_LENGTH, turned(s, a, false), none), true);
        divisors = MC_APPLY(s, WHERE, lengths, lengths, mc_number(1));
        a = MC_APPLY(s, DIV, a, turned(s, divisors, false));
    }
    run(s, MC_ROUTINE_SVD, a, none, factors, 3);
    mc_argument values = factors[1], v = turned(s, factors[2], false);
    mc_argument largest = is_empty ? values : along_last_axis(s, values, MC_MAXIMUM);
    mc_argument is_cut = MC_APPLY(s, LE, values, MC_APPLY(s, MUL, largest, mc_number(cut->rcond)));
    mc_argument reciprocals =
        MC_APPLY(s, WHERE, is_cut, mc_number(0), MC_APPLY(s, DIV, mc_number(1), values));
    if (scales && v.array) {
        const mc_shape *shape = mc_array_shape(v.array);
        mc_argument shortest = shortest_basis(s, v, lengths, is_cut);
        mc_argument is_deficient = turned(s, along_last_axis(s, is_cut, MC_ANY), true);
        bool is_wide = shape->extent[shape->ndim - 2] > shape->extent[shape->ndim - 1];
        v = is_wide ? shortest : MC_APPLY(s, WHERE, is_deficient, shortest, MC_APPLY(s, DIV, v, divisors));
    }
    mc_argument projected =
        result_of(s, MC_ROUTINE_MATMUL, turned(s, factors[0], false), (mc_argument){call->inputs[1]});
    mc_argument x =
        result_of(s, MC_ROUTINE_MATMUL, v, MC_APPLY(s, MUL, turned(s, reciprocals, true), projected));
    if (s->status == MC_OK) mc_array_move((mc_array *)x.array, &call->outputs[0]);
    return mc_scope_close(s);
}

static const mc_call_kind least_squares_kind = {least_squares, .slow_to_stop = true, .uses_lapack = true};

mc_status mc_least_squares_start(const mc_array *a, const mc_array *b, double rcond, bool scales_columns,
                                 mc_job **job) {
    if (!(rcond >= 0)) return mc_fail(MC_ERR_ARGUMENT, "rcond must be 0 or more, not %g", rcond);
    cut_off cut = {rcond, scales_columns};
    return start(&(mc_call_request){&least_squares_kind, {a, b}, {NULL}, &cut, sizeof cut}, job);
}

mc_status mc_least_squares_finish(mc_job *job, mc_array *x) {
    return mc_job_finish(job, &least_squares_kind, &x, 1, NULL, 0);
}
