/* What a device does for matrices. */
#pragma once
#include "array/layout.h"
#include "core/devices.h"
#include "kernels/common/linalg/routines.h"
#include "linalg/libraries/lapack.h"

typedef struct {
    const void *data;
    int rows, columns; /* a vector is one row */
    int64_t row_stride, column_stride, batch_strides[MC_MAX_AXES];
} mc_small_input;

typedef struct {
    mc_routine routine;
    mc_extents extents;
    mc_device device;
    mc_dtype dtype;
    mc_shape batch; /* with its axes merged */
    int input_count, output_count;
    mc_small_input inputs[MC_ROUTINE_OPERANDS];
    void *outputs[MC_ROUTINE_OPERANDS];
    int output_sizes[MC_ROUTINE_OPERANDS];
    bool can_fail, seeks_failure;
    int64_t first_failure; /* starts as INT64_MAX */
} mc_small_request;

typedef struct {
    mc_status (*small_matrices)(mc_small_request *request);
    /* A GPU's alone: around a call of its own libraries, whose complaint, or NULL, becomes the status. */
    mc_status (*enter)(mc_device device);
    mc_status (*leave)(mc_device device, const char *complaint);
    /* Also a GPU's: GEQRF, ORGQR, GESVD or SYEVD, with a block of threads for each problem. */
    mc_status (*decompose)(const mc_lapack_call *call);
} mc_linalg_table;
MC_DEVICE_TABLES(linalg)

static inline int mc_small_size(const mc_small_input *input) { return input->rows * input->columns; }

static inline bool mc_small_is_row_major(const mc_small_input *input) {
    return (input->columns == 1 || input->column_stride == 1) &&
           (input->rows == 1 || input->row_stride == input->columns);
}

static inline int mc_largest_extent(mc_extents e) { return MC_MAX(MC_MAX(e.m, e.n), e.k); }
