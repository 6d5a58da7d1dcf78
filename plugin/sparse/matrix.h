/* What products and solvers share. */
#pragma once
#include "kernels/common/sparse/diagonals.h"
#include "kernels/common/sparse/rows.h"
#include "ordering/primitives.h"

/* Points `rows` at a matrix on the arena's device, with its values as `dtype`, until the arena ends. */
mc_status mc_sparse_read(mc_scratch *scratch, const mc_linear_operator *matrix, mc_dtype dtype,
                         mc_sparse_rows *rows);

/* Copies a square matrix into `diagonals`, in the arena, if it has few of them and there is memory to spare.
 * Otherwise it leaves them as they are. */
mc_status mc_sparse_repack(mc_scratch *kept, const mc_sparse_rows *matrix, int64_t rows, int64_t entries,
                           bool single, mc_diagonals *diagonals);

/* The values in an average row, and at least 1. */
static inline int64_t mc_sparse_row_length(const mc_linear_operator *matrix) {
    int64_t blocks = mc_array_size(matrix->columns) / mc_array_size(matrix->starts);
    return 1 + blocks * mc_array_shape(matrix->values)->extent[2];
}

/* The indices of a tiled pass over `count` elements. */
static inline int64_t mc_tiled_count(mc_device device, int64_t count) {
    return mc_ceil_div(count, MC_TILE) * (device == MC_CPU ? 1 : MC_PASS_THREADS);
}
