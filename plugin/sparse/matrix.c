#include "sparse/matrix.h"

#include "kernels/common/sparse/products.h"

mc_status mc_sparse_read(mc_scratch *scratch, const mc_linear_operator *matrix, mc_dtype dtype,
                         mc_sparse_rows *rows) {
    MC_TRY(mc_array_check(matrix->starts));
    MC_TRY(mc_array_check(matrix->columns));
    MC_TRY(mc_array_check(matrix->values));
    MC_TRY(mc_array_check_same_device(matrix->starts, matrix->values));
    const mc_shape *shape = mc_array_shape(matrix->values);
    if (shape->ndim != 3 || shape->extent[0] != mc_array_size(matrix->columns))
        return mc_fail(MC_ERR_SHAPE, "the matrix has %lld entries, but its values are the %s",
                       (long long)mc_array_size(matrix->columns), mc_show_array(matrix->values).text);
    rows->block_rows = (uint32_t)shape->extent[1];
    rows->block_columns = (uint32_t)shape->extent[2];
    MC_TRY(mc_scratch_read(scratch, matrix->starts, MC_INT32, &rows->starts));
    MC_TRY(mc_scratch_read(scratch, matrix->columns, MC_INT32, &rows->columns));
    return mc_scratch_read(scratch, matrix->values, dtype, &rows->values);
}

static mc_dtype real_type(const mc_array *a, const mc_array *b) {
    mc_dtype promoted = mc_promote(a->view->dtype, b->view->dtype);
    return mc_is_float(promoted) ? mc_working_dtype(promoted) : MC_FLOAT64;
}

/* A `width` below 0 stands for any. */
static mc_status read_dense(mc_scratch *scratch, const mc_array *dense, int64_t rows, int64_t *width,
                            mc_dtype dtype, const void **data) {
    const mc_shape *shape = mc_array_shape(dense);
    if (shape->ndim != 2 || shape->extent[0] != rows || (*width >= 0 && shape->extent[1] != *width))
        return mc_fail(MC_ERR_SHAPE, "the %s does not fit the sparse matrix", mc_show_array(dense).text);
    *width = shape->extent[1];
    return mc_scratch_read(scratch, dense, dtype, data);
}

static mc_status multiply(mc_scratch *scratch, const mc_sparse_pattern *pattern, const mc_array *values,
                          const mc_array *dense, mc_array *out) {
    mc_device device = scratch->device;
    mc_dtype dtype = real_type(values, dense);
    mc_linear_operator matrix = {MC_SPARSE_OPERATOR, pattern->starts, pattern->columns, values};
    mc_sparse_product product = {.width = -1, .single = dtype == MC_FLOAT32};
    MC_TRY(mc_sparse_read(scratch, &matrix, dtype, &product.matrix));
    MC_TRY(read_dense(scratch, dense, pattern->column_count * product.matrix.block_columns, &product.width,
                      dtype, &product.dense));
    product.rows = pattern->row_count * product.matrix.block_rows;
    MC_TRY(mc_empty(&(mc_shape){2, {product.rows, product.width}}, dtype, device, out));
    MC_TRY(mc_array_writable_data(out, &product.out));
    int64_t count = product.width == 1 ? mc_tiled_count(device, product.rows)
                                       : product.rows * mc_ceil_div(product.width, MC_COLUMNS_AT_ONCE);
    return mc_run_weighted(device, product.width == 1 ? mc_multiply_vector : mc_multiply_columns, &product,
                           count, mc_sparse_row_length(&matrix));
}

static mc_status check_operands(const mc_array *a, const mc_array *b) {
    MC_TRY(mc_array_check(a));
    MC_TRY(mc_array_check(b));
    return mc_array_check_same_device(a, b);
}

mc_status mc_sparse_multiply(const mc_sparse_pattern *pattern, const mc_array *values, const mc_array *dense,
                             mc_array *out) {
    MC_TRY(check_operands(values, dense));
    mc_scratch scratch = {values->view->device};
    mc_array result = {0};
    mc_status status = mc_scratch_end(&scratch, multiply(&scratch, pattern, values, dense, &result));
    return mc_array_deliver(status, &result, out);
}

static mc_status sample(mc_scratch *scratch, const mc_sparse_pattern *pattern, const mc_array *left,
                        const mc_array *right, mc_sparse_sampling sampling, mc_array *out) {
    mc_dtype dtype = real_type(left, right);
    sampling.single = dtype == MC_FLOAT32;
    MC_TRY(read_dense(scratch, left, pattern->row_count * sampling.block_rows, &sampling.width, dtype,
                      &sampling.left));
    MC_TRY(read_dense(scratch, right, pattern->column_count * sampling.block_columns, &sampling.width, dtype,
                      &sampling.right));
    MC_TRY(mc_scratch_read(scratch, pattern->rows, MC_INT32, &sampling.rows));
    MC_TRY(mc_scratch_read(scratch, pattern->columns, MC_INT32, &sampling.columns));
    mc_shape shape = {3, {mc_array_size(pattern->rows), sampling.block_rows, sampling.block_columns}};
    MC_TRY(mc_empty(&shape, dtype, scratch->device, out));
    MC_TRY(mc_array_writable_data(out, &sampling.out));
    return MC_RUN_PASS(scratch->device, mc_sample_product, mc_shape_size(&shape), &sampling);
}

mc_status mc_sparse_sample(const mc_sparse_pattern *pattern, const mc_array *left, const mc_array *right,
                           int64_t block_rows, int64_t block_columns, mc_array *out) {
    MC_TRY(check_operands(left, right));
    mc_scratch scratch = {left->view->device};
    mc_array result = {0};
    mc_sparse_sampling sampling = {.block_rows = block_rows, block_columns, -1};
    mc_status status = mc_scratch_end(&scratch, sample(&scratch, pattern, left, right, sampling, &result));
    return mc_array_deliver(status, &result, out);
}
