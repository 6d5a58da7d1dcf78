/* Products of sparse matrices with dense ones, which are row-major. */
#pragma once
#include "kernels/common/sparse/rows.h"

enum { MC_COLUMNS_AT_ONCE = 4 };

typedef struct {
    mc_sparse_rows matrix;
    const void *dense;
    void *out;
    int64_t rows, width; /* of `out` */
    bool single;
} mc_sparse_product;

MC_INLINE void mc_multiply_tile(const mc_sparse_product *a, int64_t tile, bool single, double *sums) {
    int length = mc_tile_length(tile, a->rows);
    mc_row_products(&a->matrix, a->dense, single, tile * MC_TILE, length, sums);
    MC_EACH_AT_ONCE(row, length) { mc_store_real(a->out, single, tile * MC_TILE + row, sums[row]); }
}

/* Tiled. */
MC_PASS(mc_multiply_vector, mc_sparse_product, MC_TILE) {
    MC_OF_TILE double sums[MC_TILE];
    if (a->single)
        mc_multiply_tile(a, MC_TILE_OF(index), true, sums);
    else
        mc_multiply_tile(a, MC_TILE_OF(index), false, sums);
}

/* Columns past the last repeat it. */
MC_INLINE void mc_multiply_group(const mc_sparse_product *a, int64_t index, bool single) {
    const mc_sparse_rows *m = &a->matrix;
    int64_t groups = mc_ceil_div(a->width, MC_COLUMNS_AT_ONCE), row = index / groups;
    int64_t first = index % groups * MC_COLUMNS_AT_ONCE, last = a->width - 1;
    uint32_t block_row = (uint32_t)row / m->block_rows, within = (uint32_t)row % m->block_rows;
    double sums[MC_COLUMNS_AT_ONCE] = {0};
    for (int64_t entry = m->starts[block_row], end = m->starts[block_row + 1]; entry < end; entry++) {
        for (uint32_t n = 0; n < m->block_columns; n++) {
            double value =
                mc_load_real(m->values, single, (entry * m->block_rows + within) * m->block_columns + n);
            int64_t line = ((int64_t)m->columns[entry] * m->block_columns + n) * a->width;
            MC_UNROLL
            for (int column = 0; column < MC_COLUMNS_AT_ONCE; column++)
                sums[column] += value * mc_load_real(a->dense, single, line + MC_MIN(first + column, last));
        }
    }
    MC_UNROLL
    for (int column = 0; column < MC_COLUMNS_AT_ONCE; column++)
        mc_store_real(a->out, single, row * a->width + MC_MIN(first + column, last), sums[column]);
}

MC_PASS(mc_multiply_columns, mc_sparse_product, MC_COLUMNS_AT_ONCE) {
    if (a->single)
        mc_multiply_group(a, index, true);
    else
        mc_multiply_group(a, index, false);
}

typedef struct {
    const uint32_t *rows, *columns;
    const void *left, *right;
    void *out;
    int64_t block_rows, block_columns, width;
    bool single;
} mc_sparse_sampling;

/* `left` is a gradient, and where it is zero nothing is added, even of an infinity. */
MC_PASS(mc_sample_product, mc_sparse_sampling, 8) {
    int64_t block_row = index / a->block_columns, entry = block_row / a->block_rows;
    int64_t row = a->rows[entry] * a->block_rows + block_row % a->block_rows;
    int64_t column = a->columns[entry] * a->block_columns + index % a->block_columns;
    double sum = 0;
    for (int64_t n = 0; n < a->width; n++) {
        double left = mc_load_real(a->left, a->single, row * a->width + n);
        if (left != 0) sum += left * mc_load_real(a->right, a->single, column * a->width + n);
    }
    mc_store_real(a->out, a->single, index, sum);
}
