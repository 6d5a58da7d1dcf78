/* One small problem in each thread's registers. Operands that lie in a row pass through shared memory, so
 * that a warp moves whole lines. plugin/cuda/matrix.c defines the names in capitals. */
#include "kernels/common/linalg/launch.h"
#include "kernels/cuda/array/program.cuh"

#define MC_SMALL MC_INLINE
#if UNROLLED
#define MC_SMALL_UNROLL MC_UNROLL
#else
#define MC_SMALL_UNROLL _Pragma("unroll 1")
#endif
#include "kernels/common/linalg/small_floats.h"
#include "kernels/common/linalg/small_integers.h"

#define PASTE(routine, type) mc_##routine##_##type
#define FUNCTION(routine, type) PASTE(routine, type)

/* The problems of one warp. */
struct team {
    element_t *shared;
    int64_t first;
    int count;
};

/* Where this lane's element of a round goes. Problems lie an odd number of elements apart, which spreads them
 * over the banks. */
template <int SIZE> MC_INLINE int shared_place(int round) {
    unsigned element = round * MC_WARP + lane_id();
    if (MC_WARP % SIZE == 0) /* so that each round is a constant further on */
        return round * (MC_WARP / SIZE) * (SIZE | 1) + lane_id() / SIZE * (SIZE | 1) + lane_id() % SIZE;
    return element + (SIZE % 2 ? 0 : element / SIZE);
}

template <int ROWS, int COLUMNS, bool STAGED> struct input {
    static constexpr int SIZE = ROWS * COLUMNS;
    element_t at[SIZE ? SIZE : 1];

    /* Apart from `share`, so that the loads of every input are in flight together. */
    __device__ __forceinline__ void fetch(const mc_strided_matrices &from, const mc_element_grid &grid,
                                          const team &warp) {
        const element_t *data = (const element_t *)from.data;
        if constexpr (STAGED) {
            data += warp.first * SIZE + lane_id();
            MC_UNROLL
            for (int i = 0; i < SIZE; i++)
                at[i] = i * MC_WARP + lane_id() < warp.count * SIZE ? __ldg(data + i * MC_WARP) : 0;
        } else if constexpr (SIZE > 0) {
            int64_t place[AXES];
            locate(grid, warp.first + MC_MIN(lane_id(), warp.count - 1), 1, place);
            MC_UNROLL
            for (int axis = 0; axis < AXES; axis++)
                data += place[axis] * from.batch_strides[axis];
            MC_EACH(i, 0, ROWS)
            MC_EACH(j, 0, COLUMNS)
            at[i * COLUMNS + j] = __ldg(data + i * from.row_stride + j * from.column_stride);
        }
    }

    __device__ __forceinline__ void share(const team &warp) {
        if constexpr (STAGED && SIZE > 1) {
            MC_UNROLL
            for (int i = 0; i < SIZE; i++)
                warp.shared[shared_place<SIZE>(i)] = at[i];
            __syncwarp();
            MC_UNROLL
            for (int i = 0; i < SIZE; i++)
                at[i] = warp.shared[MC_MIN(lane_id(), warp.count - 1) * (SIZE | 1) + i];
            __syncwarp();
        }
    }
};

template <int SIZE, bool STAGED> struct output {
    element_t at[SIZE ? SIZE : 1];

    __device__ __forceinline__ void store(void *to, const team &warp) {
        element_t *data = (element_t *)to + warp.first * SIZE;
        if constexpr (STAGED && SIZE > 1) {
            MC_UNROLL
            for (int i = 0; i < SIZE; i++)
                warp.shared[lane_id() * (SIZE | 1) + i] = at[i];
            __syncwarp();
            MC_UNROLL
            for (int i = 0; i < SIZE; i++) {
                element_t value = warp.shared[shared_place<SIZE>(i)];
                if (i * MC_WARP + lane_id() < warp.count * SIZE)
                    __stwb(data + lane_id() + i * MC_WARP, value);
            }
            __syncwarp();
        } else if (lane_id() < warp.count) {
            MC_EACH(i, 0, SIZE) data[lane_id() * SIZE + i] = at[i];
        }
    }
};

MC_KERNEL(MC_SMALL_THREADS)(MC_PARAMETER mc_element_grid grid, MC_PARAMETER mc_small_operands operands) {
    __shared__ element_t shared[MC_SMALL_THREADS * (MOST_STAGED | 1)];
    int leader = threadIdx.x - lane_id();
    team warp = {shared + leader * (MOST_STAGED | 1), (int64_t)blockIdx.x * MC_SMALL_THREADS + leader};
    if (warp.first >= grid.count) return;
    warp.count = (int)MC_MIN(grid.count - warp.first, (int64_t)MC_WARP);

    input<ROWS_0, COLUMNS_0, IN_STAGED_0> a;
    input<ROWS_1, COLUMNS_1, IN_STAGED_1> b;
    input<ROWS_2, COLUMNS_2, IN_STAGED_2> c;
    a.fetch(operands.inputs[0], grid, warp);
    b.fetch(operands.inputs[1], grid, warp);
    c.fetch(operands.inputs[2], grid, warp);
    a.share(warp);
    b.share(warp);
    c.share(warp);

    output<OUT_0, OUT_STAGED_0> x;
    output<OUT_1, OUT_STAGED_1> y;
    output<OUT_2, OUT_STAGED_2> z;
    element_t scratch[MC_ROUTINE_SCRATCH(ROWS_0 * COLUMNS_0)];
    bool regular = FUNCTION(ROUTINE, TYPE)({M, N, K}, a.at, b.at, c.at, x.at, y.at, z.at, scratch);
#if RETRIES
    if (!regular) {
        double wide[2 * ROWS_0 * COLUMNS_0 + ROWS_1 * COLUMNS_1 + OUT_0];
        const int counts[3] = {a.SIZE, b.SIZE, OUT_0};
        regular = mc_solve_again(FUNCTION(ROUTINE, float64), {M, N, K}, counts, a.at, b.at, x.at, wide);
    }
#endif
    if (!regular && operands.failure && lane_id() < warp.count)
        atomicMax(operands.failure, (uint64_t)(grid.count - warp.first - lane_id()));
    x.store(operands.outputs[0], warp);
    y.store(operands.outputs[1], warp);
    z.store(operands.outputs[2], warp);
}
