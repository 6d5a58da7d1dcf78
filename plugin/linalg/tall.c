/* Each half of the rows is factored as Q R. The two Rs, one above the other, have the R or the singular
 * values of the matrix, and the Qs turn their left factor into its own. */
#include "linalg/tall.h"

#include "linalg/dense_scope.h"

enum { MOST_ROWS = 1 << 20, MOST_ROWS_OF_GPU_SVD = 1 << 14, LEAST_ASPECT = 4 };

static bool is_wide_svd(const mc_matrix_request *request) {
    return request->routine == MC_ROUTINE_SVD && request->extents.m < request->extents.n;
}

bool mc_tall_takes(const mc_matrix_request *request) {
    bool is_svd = request->routine == MC_ROUTINE_SVD, is_wide = is_wide_svd(request);
    int rows = is_wide ? request->extents.n : request->extents.m;
    int columns = is_wide ? request->extents.m : request->extents.n;
    return (is_svd || request->routine == MC_ROUTINE_QR) && rows / LEAST_ASPECT >= columns &&
           rows > (is_svd && request->device != MC_CPU ? MOST_ROWS_OF_GPU_SVD : MOST_ROWS);
}

/* The upper or the lower half of the rows. */
static const mc_array *half_of(mc_scope *s, const mc_array *a, int row_axis, int half) {
    mc_array *out = mc_scope_handle(s);
    if (s->status != MC_OK) return out;
    mc_range ranges[MC_MAX_AXES];
    for (int axis = 0; axis <= row_axis; axis++)
        ranges[axis] = (mc_range){0, mc_array_shape(a)->extent[axis], 1};
    int64_t rows = ranges[row_axis].count;
    ranges[row_axis] = half ? (mc_range){rows / 2, rows - rows / 2, 1} : (mc_range){0, rows / 2, 1};
    MC_STEP(s, mc_slice(a, ranges, row_axis + 1, out));
    return out;
}

mc_status mc_tall_run(mc_matrix_request *request, mc_routine_runner *run) {
    mc_scope scope = {0}, *s = &scope;
    int row_axis = request->batch.ndim;
    bool is_wide = is_wide_svd(request);
    mc_argument a = {&request->inputs[0]};
    if (is_wide) a = mc_scope_transpose(s, a);
    mc_array *q[2], *r[2], *stacked = mc_scope_handle(s), *factors[MC_ROUTINE_OPERANDS];
    for (int n = 0; n < MC_ROUTINE_OPERANDS; n++)
        factors[n] = mc_scope_handle(s);

    for (int half = 0; half < 2; half++) {
        const mc_array *rows = half_of(s, a.array, row_axis, half);
        q[half] = mc_scope_handle(s);
        r[half] = mc_scope_handle(s);
        MC_STEP(s, run(MC_ROUTINE_QR, &rows, NULL, (mc_array *[]){q[half], r[half]}));
    }
    MC_STEP(s, mc_concat((const mc_array *[]){r[0], r[1]}, 2, row_axis, stacked));
    MC_STEP(s, run(request->routine, (const mc_array *[]){stacked}, NULL, factors));
    for (int half = 0; half < 2; half++) {
        const mc_array *pair[] = {q[half], half_of(s, factors[0], row_axis, half)};
        MC_STEP(s, run(MC_ROUTINE_MATMUL, pair, NULL, &q[half]));
    }
    MC_STEP(s, mc_concat((const mc_array *[]){q[0], q[1]}, 2, row_axis, factors[0]));

    for (int n = 0; n < request->output_count; n++) {
        mc_argument factor = is_wide && n != 1 ? mc_scope_transpose(s, (mc_argument){factors[2 - n]})
                                               : (mc_argument){factors[n]};
        MC_STEP(s, mc_array_copy_in_order(factor.array, &mc_row_major, request->dtype, &request->outputs[n]));
    }
    return mc_scope_close(s);
}
