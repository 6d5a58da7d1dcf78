/* Routines on the commonest extents, unrolled. */
#include "kernels/cpu/linalg/portable/matrix_loop.h"

#define MC_SMALL MC_INLINE
#define MC_SMALL_UNROLL MC_UNROLL
#include "kernels/common/linalg/small_floats.h"

/* X(id, name, m, n, k), with 1 for an extent that the signature lacks. */
// clang-format off
#define OF_SIZE(X, N) \
    X(MATMUL, matmul, N, N, N) X(MATMUL, matmul, N, 1, N) X(MATMUL, matmul, 1, N, N) \
    X(DOT, dot, 1, N, 1) X(LENGTH, length, 1, N, 1) X(NORMALIZE, normalize, 1, N, 1) \
    X(QR, qr, N, N, 1) X(SVD, svd, N, N, 1) X(EIGH, eigh, 1, N, 1)
#define FIXED(X) \
    OF_SIZE(X, 2) OF_SIZE(X, 3) OF_SIZE(X, 4) \
    X(CROSS, cross, 1, 1, 1) X(TRANSFORM_POINT, transform_point, 1, 1, 1) \
    X(TRANSFORM_VECTOR, transform_vector, 1, 1, 1) X(QUAT_MUL, quat_mul, 1, 1, 1) \
    X(QUAT_ROTATE, quat_rotate, 1, 1, 1) X(QUAT_TO_MATRIX, quat_to_matrix, 1, 1, 1) X(COMPOSE, compose, 1, 1, 1)
// clang-format on

#define SCRATCH(T) T scratch[MC_ROUTINE_SCRATCH(4 * 4)]
#define LOOPS(id, name, M, N, K)                                                                    \
    MC_MATRIX_LOOP(name##M##N##K##_float32, name, float32, float, ((mc_extents){M, N, K}), SCRATCH) \
    MC_MATRIX_LOOP(name##M##N##K##_float64, name, float64, double, ((mc_extents){M, N, K}), SCRATCH)
FIXED(LOOPS)

#define ENTRY(id, name, M, N, K) \
    {MC_ROUTINE_##id, {M, N, K}, {{name##M##N##K##_float32, name##M##N##K##_float64}}},
const mc_fixed_matrix_loops mc_unrolled_matrix_loops[] = {FIXED(ENTRY){MC_ROUTINE_COUNT}};
