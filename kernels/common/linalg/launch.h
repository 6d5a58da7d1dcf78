/* What the host and a GPU must agree on for small matrices. */
#pragma once
#include "kernels/common/core/launch.h"

enum { MC_SMALL_THREADS = 128 };

typedef struct {
    const void *data;
    int64_t row_stride, column_stride, batch_strides[MC_GRID_AXES];
} mc_strided_matrices;

typedef struct {
    mc_strided_matrices inputs[3];
    void *outputs[3];
    uint64_t *failure; /* NULL, or raised to how far from the batch's end a failing problem starts */
} mc_small_operands;

/* A block that decomposes an m by n matrix works in a table of MC_EVEN(n) columns. It has MC_EVEN(m) rows,
 * and n more for Jacobi's turns. */
#define MC_EVEN(count) (((count) + 1) / 2 * 2)

typedef struct {
    char *data[4]; /* a, vector, b and vt, as in mc_lapack_call */
    int64_t steps[4];
    int *info;
    void *tables; /* if shared memory is too small for one */
} mc_block_operands;
