/* Factorisations and solvers over LAPACK, for both devices. Every term is a stack of matrices. */
#include "linalg/dense_library.h"
#include "linalg/dense_product.h"
#include "linalg/dense_scope.h"

#include <float.h>
#include <limits.h>
#include <math.h>

enum { ACROSS_COLUMNS = 1 << 2, ACROSS_MATRIX = 1 << 1 | 1 << 2, ACROSS_STACK = 7 };

static const mc_order column_major = {{0, 2, 1}};

typedef struct {
    mc_scope scope;
    mc_matrix_request *request;
    mc_dtype dtype; /* of the arithmetic */
    int64_t count;  /* of the matrices in `a` */
    int m, n;
    mc_argument a;      /* a column-major copy of the first input */
    mc_argument finite; /* for each matrix; the identity stands in for the others */
    mc_argument failed; /* likewise, for the routines that can fail */
    bool needs_float64;
} problem;

static mc_argument allocate(problem *p, int rows, int columns, mc_dtype dtype) {
    mc_array *out = mc_scope_handle(&p->scope);
    mc_shape shape = {3, {p->count, rows, columns}};
    MC_STEP(&p->scope, mc_array_allocate(&shape, &column_major, dtype, p->request->device, out));
    return (mc_argument){out};
}

static mc_argument positions(problem *p, int rows, int columns) {
    mc_array *out = mc_scope_handle(&p->scope);
    mc_scalar range[] = {{MC_INT64, .i = 0}, {MC_INT64, .i = rows * columns - 1}, {MC_INT64, .i = 1}};
    MC_STEP(&p->scope, mc_arange(range, MC_INT32, p->request->device, out));
    MC_STEP(&p->scope, mc_reshape(out, &(mc_shape){3, {1, rows, columns}}, out));
    return (mc_argument){out};
}

/* Where an element's row compares so with its column. */
static mc_argument mask(problem *p, mc_op comparison, int rows, int columns) {
    return mc_scope_apply(&p->scope, comparison,
                          (mc_argument[]){positions(p, rows, 1), positions(p, 1, columns)}, 2);
}

static mc_argument masked(problem *p, mc_argument x, mc_op comparison, int rows, int columns) {
    mc_argument kept = mask(p, comparison, rows, columns);
    return MC_APPLY(&p->scope, WHERE, kept, x, mc_number(0));
}

/* The first `count` matrices of an input: all of them, or one. */
static mc_argument input(problem *p, int index, int64_t count) {
    const mc_array *given = &p->request->inputs[index];
    mc_layout layout = given->view->layout;
    int rows = layout.shape.ndim - 2;
    for (int n = 0; n < rows && count == 1; n++)
        layout.shape.extent[n] = 1;
    mc_shape stack = {3, {count, layout.shape.extent[rows], layout.shape.extent[rows + 1]}};
    mc_array *out = mc_scope_handle(&p->scope);
    MC_STEP(&p->scope, mc_array_view(given, &layout, out));
    MC_STEP(&p->scope, mc_reshape(out, &stack, out));
    return (mc_argument){out};
}

/* LAPACK may print or loop on NaN and infinity, so it never sees them. */
static void load(problem *p, mc_argument a) {
    mc_scope *s = &p->scope;
    p->finite = mc_scope_reduce(s, MC_APPLY(s, ISFINITE, a), MC_ALL, ACROSS_MATRIX);
    mc_argument identity = mask(p, MC_OP_EQ, p->m, p->n);
    p->a = mc_scope_copy(s, MC_APPLY(s, WHERE, p->finite, a, identity), &column_major, p->dtype);
}

/* cuSOLVER's decompositions lose digits on tiny numbers, so they get the matrix near 1. Gives its scale. */
static mc_argument load_scaled(problem *p, mc_argument a) {
    mc_array *scale = mc_scope_handle(&p->scope);
    MC_STEP(&p->scope, mc_scale_of(a.array, ACROSS_MATRIX, scale));
    load(p, MC_APPLY(&p->scope, DIV, a, (mc_argument){scale}));
    return (mc_argument){scale};
}

static void load_stack(problem *p) { load(p, input(p, 0, p->count)); }

static void load_triangle(problem *p, bool upper) {
    load(p, masked(p, input(p, 0, p->count), upper ? MC_OP_LE : MC_OP_GE, p->n, p->n));
}

static void store(problem *p, int index, mc_argument x) {
    mc_scope *s = &p->scope;
    if (p->failed.array) x = MC_APPLY(s, WHERE, p->failed, mc_number(0), x);
    x = mc_scope_copy(s, MC_APPLY(s, WHERE, p->finite, x, mc_number(NAN)), &mc_row_major, p->request->dtype);
    MC_STEP(s, mc_reshape(x.array, &p->request->output_shapes[index], &p->request->outputs[index]));
}

/* The place of the first matrix with a flag, or -1. It waits for the device. */
static int64_t first_flagged(problem *p, mc_argument flags) {
    mc_scope *s = &p->scope;
    int64_t place[3] = {0};
    mc_scalar found = {0};
    mc_argument any = mc_scope_reduce(s, flags, MC_ANY, ACROSS_STACK);
    MC_STEP(s, mc_get(any.array, place, &found));
    if (!found.i) return -1;
    mc_argument first = mc_scope_reduce(s, flags, MC_ARGMAX, ACROSS_STACK);
    MC_STEP(s, mc_get(first.array, place, &found));
    return found.i;
}

static void fail_where(problem *p, mc_argument flags) {
    p->failed = mc_scope_reduce(&p->scope, flags, MC_ANY, ACROSS_MATRIX);
    if (p->request->seeks_failure) p->request->first_failure = first_flagged(p, p->failed);
}

static mc_operands operands(problem *p, mc_argument x, bool written) {
    if (!x.array || p->scope.status != MC_OK) return (mc_operands){0};
    void *data = NULL;
    p->scope.status = written ? mc_array_writable_data((mc_array *)x.array, &data)
                              : mc_array_data(x.array, (const void **)&data);
    return (mc_operands){data, x.array->view->layout.strides[0] * mc_dtype_size(x.array->view->dtype)};
}

typedef struct {
    mc_argument vector, b, vt;
} others;

/* Runs a routine on p->a, and gives each matrix's `info`. */
static mc_argument lapack(problem *p, mc_lapack_call call, others with) {
    bool solves = call.routine == MC_GETRS || call.routine == MC_TRSM;
    mc_argument info = allocate(p, 1, 1, MC_INT32);
    call.device = p->request->device;
    call.dtype = p->dtype;
    call.a = operands(p, p->a, !solves);
    call.vector = operands(p, with.vector, !solves);
    call.b = operands(p, with.b, true);
    call.vt = operands(p, with.vt, true);
    call.info = (int *)operands(p, info, true).data;
    MC_STEP(&p->scope, mc_lapack_run(call, p->count));
    return info;
}

static mc_argument factor_lu(problem *p) {
    load_stack(p);
    mc_argument pivots = allocate(p, p->n, 1, MC_INT32);
    lapack(p, (mc_lapack_call){MC_GETRF, p->n, p->n}, (others){pivots});
    return pivots;
}

/* Gives a fraction and its exponent, so that only the result can overflow. */
static double signed_product(const double *diagonal, const int32_t *pivots, int n, int *exponent) {
    double fraction = 1;
    for (int k = 0; k < n; k++) {
        if (diagonal[k] == 0) return 0;
        int own = 0, carried = 0;
        fraction = frexp(fraction * frexp(diagonal[k], &own), &carried);
        *exponent += own + carried;
        if (pivots[k] != k + 1) fraction = -fraction;
    }
    return fraction;
}

static const void *on_host(mc_scope *s, mc_argument x, mc_dtype dtype) {
    const void *data = NULL;
    mc_array *holder = mc_scope_handle(s);
    MC_STEP(s, mc_array_packed(x.array, dtype, MC_CPU, holder, &data));
    return data;
}

static void determinant(problem *p) {
    mc_scope *s = &p->scope;
    const int32_t *pivots = on_host(s, factor_lu(p), MC_INT32);
    const double *diagonals = on_host(s, mc_scope_diagonal(s, p->a), MC_FLOAT64);
    bool is_logarithm = p->request->routine == MC_ROUTINE_SLOGDET;
    mc_array *results[2] = {0};
    double *values[2] = {0};
    for (int n = 0; n <= is_logarithm; n++) {
        results[n] = mc_scope_handle(s);
        MC_STEP(s, mc_empty(&(mc_shape){3, {p->count, 1, 1}}, MC_FLOAT64, MC_CPU, results[n]));
        values[n] = (double *)operands(p, (mc_argument){results[n]}, true).data;
        if (!values[n] || !pivots || !diagonals) return;
    }
    for (int64_t place = 0; place < p->count; place++) {
        int exponent = 0;
        double fraction = signed_product(diagonals + place * p->n, pivots + place * p->n, p->n, &exponent);
        if (is_logarithm) {
            values[0][place] = fraction > 0 ? 1 : fraction < 0 ? -1 : fraction;
            values[1][place] = log(2 * fabs(fraction)) + (exponent - 1) * MC_LOG_OF_2;
        } else {
            values[0][place] = ldexp(fraction, exponent);
        }
    }
    for (int n = 0; n <= is_logarithm; n++) {
        MC_STEP(s, mc_to_device(results[n], p->request->device, results[n]));
        store(p, n, (mc_argument){results[n]});
    }
}

/* A pivot that has overflowed counts too. */
static mc_argument lost_pivots(problem *p) {
    mc_scope *s = &p->scope;
    double rounding = (p->dtype == MC_FLOAT32 ? FLT_EPSILON : DBL_EPSILON) / 2;
    mc_argument terms = MC_APPLY(s, ABS, MC_APPLY(s, MUL, p->a, mc_scope_transpose(s, p->a)));
    mc_argument subtracted =
        mc_scope_reduce(s, masked(p, terms, MC_OP_GT, p->n, p->n), MC_SUM, ACROSS_COLUMNS);
    mc_argument noise = MC_APPLY(s, MUL, subtracted, mc_number(MC_MAX(p->n, MC_PIVOT_ROUNDINGS) * rounding));
    return MC_APPLY(s, LOGICAL_NOT, MC_APPLY(s, GT, MC_APPLY(s, ABS, mc_scope_diagonal(s, p->a)), noise));
}

static mc_argument right_sides(problem *p) {
    mc_scope *s = &p->scope;
    if (p->request->routine != MC_ROUTINE_INVERSE)
        return mc_scope_copy(s, input(p, 1, mc_shape_size(&p->request->batch)), &column_major, p->dtype);
    mc_argument b = allocate(p, p->n, p->n, p->dtype), identity = mask(p, MC_OP_EQ, p->n, p->n);
    MC_STEP(s, mc_assign((mc_array *)b.array, identity.array));
    return b;
}

/* Right sides that share one matrix lie side by side in memory, as the columns of a single problem. */
static int column_count(const problem *p) {
    if (p->request->routine == MC_ROUTINE_INVERSE) return p->n;
    return (int)(mc_shape_size(&p->request->batch) / p->count * p->request->extents.k);
}

static void solve(problem *p) {
    mc_argument pivots = factor_lu(p), lost = lost_pivots(p);
    if (p->dtype == MC_FLOAT32) {
        p->needs_float64 = first_flagged(p, lost) >= 0;
        if (p->needs_float64) return;
    } else {
        fail_where(p, lost);
    }
    mc_argument b = right_sides(p);
    lapack(p, (mc_lapack_call){MC_GETRS, p->n, column_count(p)}, (others){pivots, b});
    store(p, 0, b);
}

static void substitute(problem *p) {
    mc_scope *s = &p->scope;
    mc_lapack_call call = {MC_TRSM, p->n, column_count(p),
                           .upper = p->request->routine == MC_ROUTINE_SOLVE_UPPER};
    load_triangle(p, call.upper);
    mc_argument b = right_sides(p);
    lapack(p, call, (others){.b = b});
    call.transposed = true;
    if (p->request->routine == MC_ROUTINE_CHOLESKY_SOLVE) lapack(p, call, (others){.b = b});
    fail_where(p, MC_APPLY(s, EQ, mc_scope_diagonal(s, p->a), mc_number(0)));
    store(p, 0, b);
}

static void cholesky(problem *p) {
    mc_scope *s = &p->scope;
    load_triangle(p, false);
    mc_argument info = lapack(p, (mc_lapack_call){MC_POTRF, p->n, p->n}, (others){0});
    mc_argument positive = MC_APPLY(s, GT, mc_scope_diagonal(s, p->a), mc_number(0));
    fail_where(p, MC_APPLY(s, LOGICAL_OR, info, MC_APPLY(s, LOGICAL_NOT, positive)));
    store(p, 0, masked(p, p->a, MC_OP_GE, p->n, p->n)); /* cuSOLVER may use the rest as workspace */
}

static void qr(problem *p) {
    mc_scope *s = &p->scope;
    int least = MC_MIN(p->m, p->n);
    mc_argument scale = load_scaled(p, input(p, 0, p->count));
    others scales = {allocate(p, least, 1, p->dtype)};
    lapack(p, (mc_lapack_call){MC_GEQRF, p->m, p->n}, scales);
    mc_argument signs = MC_APPLY(s, SIGN, mc_scope_diagonal(s, p->a));
    signs = mc_scope_copy(s, signs, &mc_row_major, p->dtype);
    mc_argument r = MC_APPLY(s, MUL, mc_scope_corner(s, p->a, least, p->n), MC_APPLY(s, MUL, signs, scale));
    store(p, 1, masked(p, r, MC_OP_LE, least, p->n));
    lapack(p, (mc_lapack_call){MC_ORGQR, p->m, least}, scales);
    store(p, 0, MC_APPLY(s, MUL, mc_scope_corner(s, p->a, p->m, least), mc_scope_transpose(s, signs)));
}

static void require_convergence(problem *p, mc_argument info) {
    if (first_flagged(p, info) >= 0)
        MC_STEP(&p->scope, mc_fail(MC_ERR_ARGUMENT, "the decomposition of a matrix did not converge"));
}

static void svd(problem *p) {
    mc_scope *s = &p->scope;
    mc_argument a = input(p, 0, p->count);
    bool wide = p->m < p->n;
    if (wide) {
        a = mc_scope_transpose(s, a);
        p->m = p->request->extents.n;
        p->n = p->request->extents.m;
    }
    mc_argument scale = load_scaled(p, a);
    others factors = {allocate(p, p->n, 1, p->dtype), allocate(p, p->m, p->n, p->dtype),
                      allocate(p, p->n, p->n, p->dtype)};
    require_convergence(p, lapack(p, (mc_lapack_call){MC_GESVD, p->m, p->n}, factors));
    store(p, 0, wide ? mc_scope_transpose(s, factors.vt) : factors.b);
    store(p, 1, MC_APPLY(s, MUL, factors.vector, scale));
    store(p, 2, wide ? mc_scope_transpose(s, factors.b) : factors.vt);
}

static void eigh(problem *p) {
    mc_argument scale = load_scaled(p, masked(p, input(p, 0, p->count), MC_OP_GE, p->n, p->n));
    mc_argument values = allocate(p, p->n, 1, p->dtype);
    require_convergence(p, lapack(p, (mc_lapack_call){MC_SYEVD, p->n, p->n}, (others){values}));
    store(p, 0, MC_APPLY(&p->scope, MUL, values, scale));
    store(p, 1, p->a);
}

/* Whether a batch of right sides has one matrix, and fits in one call. */
static bool shares_matrix(const mc_matrix_request *request) {
    for (int n = 0; n < request->batch.ndim; n++)
        if (request->batch.extent[n] > 1 && request->inputs[0].view->layout.strides[n]) return false;
    return request->input_count == 2 && mc_array_size(&request->inputs[1]) <= INT_MAX;
}

static int row_count(const mc_matrix_request *request) {
    return (int)mc_array_shape(&request->inputs[0])->extent[request->batch.ndim];
}

static mc_status factor(mc_matrix_request *request, mc_dtype dtype, bool *needs_float64) {
    problem p = {.request = request,
                 .dtype = dtype,
                 .count = shares_matrix(request) ? 1 : mc_shape_size(&request->batch),
                 .m = row_count(request),
                 .n = request->extents.n};
    switch (request->routine) {
    case MC_ROUTINE_DET:
    case MC_ROUTINE_SLOGDET: determinant(&p); break;
    case MC_ROUTINE_INVERSE:
    case MC_ROUTINE_SOLVE: solve(&p); break;
    case MC_ROUTINE_CHOLESKY: cholesky(&p); break;
    case MC_ROUTINE_QR: qr(&p); break;
    case MC_ROUTINE_SVD: svd(&p); break;
    case MC_ROUTINE_EIGH: eigh(&p); break;
    default: substitute(&p);
    }
    *needs_float64 = p.needs_float64;
    return mc_scope_close(&p.scope);
}

/* LAPACK counts a matrix's elements, and its workspace, in 32 bits. */
static mc_status check_size(const mc_matrix_request *request) {
    double m = row_count(request), n = request->extents.n, least = MC_MIN(m, n);
    double most = m * MC_MAX(n, request->extents.k);
    if (request->routine == MC_ROUTINE_SVD || request->routine == MC_ROUTINE_EIGH)
        most += 4 * least * (least + 2);
    if (most <= INT_MAX) return MC_OK;
    return mc_fail(MC_ERR_SHAPE, "a problem of %.0f by %.0f is too large for LAPACK's 32-bit sizes", m,
                   MC_MAX(n, request->extents.k));
}

mc_status mc_dense_run(mc_matrix_request *request) {
    request->first_failure = -1;
    if (request->routine == MC_ROUTINE_MATMUL) {
        MC_TRY(mc_lapack_open(request->device));
        return mc_dense_multiply(request);
    }
    MC_TRY(check_size(request));
    bool needs_float64 = false;
    MC_TRY(factor(request, request->dtype, &needs_float64));
    return needs_float64 ? factor(request, MC_FLOAT64, &needs_float64) : MC_OK;
}
