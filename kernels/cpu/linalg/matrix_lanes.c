/* Elimination on a problem in each vector lane. */
#include "kernels/cpu/linalg/matrix.h"
#include "kernels/cpu/linalg/matrix_vectors.h"

#define MC_SMALL MC_INLINE
#define MC_SMALL_UNROLL MC_UNROLL
#include "kernels/common/linalg/small_floats.h"
#include "kernels/cpu/linalg/matrix_inverse.h"

/* One vector of problems is read, solved and written before the next, so that memory works meanwhile. */
#define LOOP(id, name, type, T, N, b_size, x_size)                                                   \
    static bool name##_##type##_##N(mc_matrix_block *block) {                                        \
        enum { SIZE = sizeof(T) };                                                                   \
        const char *a_rows = block->inputs[0], *b_rows = block->inputs[1];                           \
        int64_t a_step = (int64_t)block->input_steps[0] * SIZE,                                      \
                b_step = (int64_t)block->input_steps[1] * SIZE;                                      \
        int32_t any_failed = 0;                                                                      \
        bool inverts_floats = MC_ROUTINE_##id == MC_ROUTINE_INVERSE && SIZE == 4;                    \
        int64_t first = inverts_floats ? invert_while_regular(N, block) : 0;                         \
        if (first < block->count) memset(block->failed, 0, first * sizeof *block->failed);           \
        for (; first < block->count; first += LANES) {                                               \
            IN_LANES(T, (size_t)N *N) as, bs, xs;                                                    \
            int32_t *failed = block->failed + first;                                                 \
            load_problems(SIZE, N *N, a_rows + first * a_step, a_step, as.vectors);                  \
            load_problems(SIZE, b_size, b_rows + first * b_step, b_step, bs.vectors);                \
            MC_INDEPENDENT                                                                           \
            _Pragma("GCC unroll 1") for (int lane = 0; lane < LANES; lane++) {                       \
                T a[N * N], b[N * N], x[N * N], scratch[N * N];                                      \
                MC_EACH(i, 0, N *N) a[i] = as.at[i][lane];                                           \
                MC_EACH(i, 0, b_size) b[i] = bs.at[i][lane];                                         \
                bool regular = mc_##name##_##type((mc_extents){1, N, 1}, a, b, b, x, x, x, scratch); \
                MC_EACH(i, 0, x_size) xs.at[i][lane] = x[i];                                         \
                any_failed |= failed[lane] = !regular;                                               \
            }                                                                                        \
            store_results(SIZE, x_size, xs.vectors, block, first);                                   \
        }                                                                                            \
        return any_failed;                                                                           \
    }

/* X(id, name, n, the elements of the second input, those of the output) */
#define OF_SIZE(X, N)    \
    X(DET, det, N, 0, 1) \
    X(INVERSE, inverse, N, 0, N *N) X(CHOLESKY, cholesky, N, 0, N *N) X(SOLVE, solve, N, N, N)
#define FIXED(X) OF_SIZE(X, 2) OF_SIZE(X, 3) OF_SIZE(X, 4)

#define LOOPS(id, name, N, ...) \
    LOOP(id, name, float32, float, N, __VA_ARGS__) LOOP(id, name, float64, double, N, __VA_ARGS__)
FIXED(LOOPS)

#define ENTRY(id, name, N, ...) {MC_ROUTINE_##id, {1, N, 1}, {{name##_float32_##N, name##_float64_##N}}},
static const mc_fixed_matrix_loops list[] = {FIXED(ENTRY){MC_ROUTINE_COUNT}};
const mc_lane_matrix_loops MC_FOR_ISA(mc_lane_matrix_loops) = {list};
