/* Routines that are one fused reduction: they read their inputs once, lazy or not, and sum in 64 bits. */
#include "array/apply.h"
#include "linalg/request.h"

bool mc_sums_take(const mc_matrix_request *request) {
    return request->dtype == MC_UINT64 || request->routine == MC_ROUTINE_DOT ||
           request->routine == MC_ROUTINE_LENGTH || request->routine == MC_ROUTINE_NORMALIZE;
}

static unsigned last_axis(const mc_array *a) { return 1U << (mc_array_shape(a)->ndim - 1); }

static mc_status dot(const mc_array *a, const mc_array *b, bool keep_axis, mc_array *out) {
    MC_TRY(mc_binary(MC_OP_MUL, a, b, out));
    return mc_reduce(out, MC_SUM, last_axis(out), keep_axis, out);
}

/* (batch, m, k, 1) times (batch, 1, k, n), summed over k. */
static mc_status multiply(mc_matrix_request *request) {
    int64_t count = mc_shape_size(&request->batch);
    const int64_t *left = mc_array_shape(&request->inputs[0])->extent + request->batch.ndim;
    int64_t n = request->output_shapes[0].extent[request->batch.ndim + 1];
    mc_array *a = &request->inputs[0], *b = &request->inputs[1], *out = &request->outputs[0];
    const void *data;
    mc_shape of_a = {4, {count, left[0], left[1], 1}}, of_b = {4, {count, 1, left[1], n}};
    MC_TRY(mc_reshape(a, &of_a, a));
    MC_TRY(mc_reshape(b, &of_b, b));
    MC_TRY(mc_array_data(a, &data)); /* each element is read many times */
    MC_TRY(mc_array_data(b, &data));
    MC_TRY(mc_binary(MC_OP_MUL, a, b, out));
    MC_TRY(mc_reduce(out, MC_SUM, 1U << 2, false, out));
    return mc_reshape(out, &request->output_shapes[0], out);
}

mc_status mc_scale_of(const mc_array *a, unsigned axes, mc_array *scale) {
    mc_argument range[] = {{scale}, {NULL, mc_real(0x1p-1022)}, {NULL, mc_real(0x1p1022)}};
    mc_argument exponent[] = {{scale}, {NULL, mc_integer(0x7ffLL << 52)}};
    MC_TRY(mc_unary(MC_OP_ABS, a, scale));
    MC_TRY(mc_reduce(scale, MC_MAXIMUM, axes, true, scale));
    MC_TRY(mc_astype(scale, MC_FLOAT64, scale));
    MC_TRY(mc_bitcast(scale, MC_INT64, scale));
    MC_TRY(mc_apply(MC_OP_BAND, exponent, 2, scale));
    MC_TRY(mc_bitcast(scale, MC_FLOAT64, scale));
    return mc_apply(MC_OP_CLAMP, range, 3, scale);
}

/* Squares of float32 are safe in float64. Those of float64 are taken of the vector over a power of two. */
static mc_status measure(mc_matrix_request *request, mc_array *scale, mc_array *length) {
    mc_array *a = &request->inputs[0], *out = &request->outputs[0];
    if (request->dtype == MC_FLOAT64) {
        MC_TRY(mc_scale_of(a, last_axis(a), scale));
        MC_TRY(mc_binary(MC_OP_DIV, a, scale, a));
    } else {
        MC_TRY(mc_astype(a, MC_FLOAT64, a));
    }
    MC_TRY(dot(a, a, true, length));
    MC_TRY(mc_unary(MC_OP_SQRT, length, length));
    if (request->routine == MC_ROUTINE_NORMALIZE) {
        MC_TRY(mc_apply(MC_OP_WHERE, (mc_argument[]){{length}, {length}, {NULL, mc_real(1)}}, 3, length));
        return mc_binary(MC_OP_DIV, a, length, out);
    }
    if (scale->view) MC_TRY(mc_binary(MC_OP_MUL, length, scale, length));
    return mc_reshape(length, &request->output_shapes[0], out);
}

mc_status mc_sums_run(mc_matrix_request *request) {
    mc_array scale = {0}, length = {0}, *out = &request->outputs[0];
    mc_status status = request->routine == MC_ROUTINE_MATMUL ? multiply(request)
                       : request->routine == MC_ROUTINE_DOT
                           ? dot(&request->inputs[0], &request->inputs[1], false, out)
                           : measure(request, &scale, &length);
    mc_array_release(&scale);
    mc_array_release(&length);
    if (status != MC_OK) return status;
    bool is_ready = request->routine == MC_ROUTINE_DOT && out->view->dtype == request->dtype &&
                    mc_layout_is_row_major(&out->view->layout); /* a copy would cost a GPU a launch */
    return is_ready ? MC_OK : mc_array_copy_in_order(out, &mc_row_major, request->dtype, out);
}
