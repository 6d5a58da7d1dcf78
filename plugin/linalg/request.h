/* A batch of matrix problems, checked and evaluated, as the engines take it. */
#pragma once
#include "array/array.h"
#include "kernels/common/linalg/routines.h"

typedef struct {
    mc_routine routine;
    mc_extents extents;
    mc_device device;
    mc_dtype dtype; /* of every operand: float32, float64, uint64 for integers, or float16 for cuBLAS */
    mc_shape batch; /* no extent of it or of an operand is 0 */
    int input_count, output_count;
    /* Stored views of any strides: the batch's axes, then those of the signature. Never written. */
    mc_array inputs[MC_ROUTINE_OPERANDS];
    mc_shape output_shapes[MC_ROUTINE_OPERANDS]; /* likewise */
    bool tf32;
    bool seeks_failure; /* else nobody reads first_failure */

    /* The engine sets these: row-major arrays, which its caller releases, also on failure; and -1 or the
     * first row-major place in the batch whose matrix is singular or not positive definite. The outputs of
     * every such place are zeros. NaN is no failure: it gives NaN. */
    mc_array outputs[MC_ROUTINE_OPERANDS];
    int64_t first_failure;
} mc_matrix_request;

enum { MC_ALWAYS_SMALL = 8 }; /* rows and columns */

/* Whether the small engine should take the request. Like the next, it needs no inputs yet. */
bool mc_small_takes(const mc_matrix_request *request);
mc_status mc_small_run(mc_matrix_request *request);

/* What is neither small nor BLAS's, as fused sums: long vectors, and large products of integers. Its inputs
 * may be lazy. */
bool mc_sums_take(const mc_matrix_request *request);
mc_status mc_sums_run(mc_matrix_request *request);

/* Short vectors that are lazily stacked, which it keeps lazy. Its inputs are lazy, and so are its outputs. */
bool mc_components_take(const mc_matrix_request *request, const mc_array *const *inputs);
mc_status mc_components_run(mc_matrix_request *request);

/* A float64 power of two near the largest magnitude along the axes, which are kept. Dividing by it is exact.
 */
mc_status mc_scale_of(const mc_array *a, unsigned axes, mc_array *scale);

/* The routines from MATMUL to EIGH, but for those on vectors. */
mc_status mc_dense_run(mc_matrix_request *request);
