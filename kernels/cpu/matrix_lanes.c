/* Elimination on a problem in each vector lane. */
#include "cpu/matrix.h"

#define MC_SMALL MC_INLINE
#define MC_SMALL_UNROLL MC_UNROLL
#include "common/small_floats.h"

#define LOOP(name, type, T, N, b_size, x_size)                                                   \
    static bool name##_##type##_##N(mc_matrix_block *block) {                                    \
        const T *as = block->inputs[0], *bs = block->inputs[1];                                  \
        T *xs = block->outputs[0];                                                               \
        int32_t any_failed = 0;                                                                  \
        MC_INDEPENDENT                                                                           \
        for (int lane = 0; lane < MC_MATRIX_LANES; lane++) {                                     \
            T a[N * N], b[N * N], x[N * N], scratch[N * N];                                      \
            MC_EACH(i, 0, N *N) a[i] = as[i * MC_MATRIX_LANES + lane];                           \
            MC_EACH(i, 0, b_size) b[i] = bs[i * MC_MATRIX_LANES + lane];                         \
            bool regular = mc_##name##_##type((mc_extents){1, N, 1}, a, b, b, x, x, x, scratch); \
            MC_EACH(i, 0, x_size) xs[i * MC_MATRIX_LANES + lane] = x[i];                         \
            any_failed |= block->failed[lane] = !regular;                                        \
        }                                                                                        \
        return any_failed;                                                                       \
    }

/* X(id, name, n, the elements of the second input, those of the output) */
#define OF_SIZE(X, N)    \
    X(DET, det, N, 0, 1) \
    X(INVERSE, inverse, N, 0, N *N) X(CHOLESKY, cholesky, N, 0, N *N) X(SOLVE, solve, N, N, N)
#define FIXED(X) OF_SIZE(X, 2) OF_SIZE(X, 3) OF_SIZE(X, 4)

#define LOOPS(id, name, N, ...) \
    LOOP(name, float32, float, N, __VA_ARGS__) LOOP(name, float64, double, N, __VA_ARGS__)
FIXED(LOOPS)

#define ENTRY(id, name, N, ...) {MC_ROUTINE_##id, {1, N, 1}, {{name##_float32_##N, name##_float64_##N}}},
static const mc_fixed_matrix_loops list[] = {FIXED(ENTRY){MC_ROUTINE_COUNT}};
const mc_lane_matrix_loops MC_FOR_ISA(mc_lane_matrix_loops) = {list};
