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
    void *shared;
    int64_t first;
    int count;
};

/* A problem of SIZE elements on its way through shared memory, in packs of WIDTH. */
template <int SIZE, int WIDTH> struct staging {
    typedef typename bits_of<sizeof(element_t) * WIDTH>::type pack_bits;
    static constexpr int PACKS = SIZE / WIDTH;
    static constexpr int PITCH = PACKS | 1; /* odd, which spreads the problems over the banks */

    /* Where this lane's pack of a round goes. */
    MC_INLINE pack_bits &of_round(const team &warp, int round) {
        unsigned number = round * MC_WARP + lane_id();
        pack_bits *shared = (pack_bits *)warp.shared;
        if (MC_WARP % PACKS == 0) /* so that each round is a constant further on */
            return shared[round * (MC_WARP / PACKS) * PITCH + lane_id() / PACKS * PITCH + lane_id() % PACKS];
        return shared[number + (PACKS % 2 ? 0 : number / PACKS)];
    }

    MC_INLINE pack_bits *of_problem(const team &warp, int problem) {
        return (pack_bits *)warp.shared + problem * PITCH;
    }

    MC_INLINE bool has_pack(const team &warp, int round) {
        return round * MC_WARP + lane_id() < warp.count * PACKS;
    }

    MC_INLINE void unpack(pack_bits bits, element_t *elements, int n) {
        auto values = reinterpret<pack<element_t, WIDTH>>(bits);
        MC_UNROLL
        for (int i = 0; i < WIDTH; i++)
            elements[n * WIDTH + i] = values.at[i];
    }

    MC_INLINE pack_bits packed(const element_t *elements, int n) {
        pack<element_t, WIDTH> values;
        MC_UNROLL
        for (int i = 0; i < WIDTH; i++)
            values.at[i] = elements[n * WIDTH + i];
        return reinterpret<pack_bits>(values);
    }
};

/* WIDTH is 0 for an operand that is not staged. */
template <int ROWS, int COLUMNS, int WIDTH> struct input {
    static constexpr int SIZE = ROWS * COLUMNS;
    typedef staging<SIZE, WIDTH> stage;
    element_t at[SIZE ? SIZE : 1];

    /* Apart from `share`, so that the loads of every input are in flight together. */
    __device__ __forceinline__ void fetch(const mc_strided_matrices &from, const mc_element_grid &grid,
                                          const team &warp) {
        const element_t *data = (const element_t *)from.data;
        if constexpr (WIDTH > 0) {
            typedef typename stage::pack_bits pack_bits;
            const pack_bits *packs = (const pack_bits *)(data + warp.first * SIZE) + lane_id();
            MC_UNROLL
            for (int n = 0; n < stage::PACKS; n++)
                stage::unpack(stage::has_pack(warp, n) ? __ldg(packs + n * MC_WARP) : pack_bits{}, at, n);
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
        if constexpr (WIDTH > 0 && SIZE > WIDTH) {
            MC_UNROLL
            for (int n = 0; n < stage::PACKS; n++)
                stage::of_round(warp, n) = stage::packed(at, n);
            __syncwarp();
            MC_UNROLL
            for (int n = 0; n < stage::PACKS; n++)
                stage::unpack(stage::of_problem(warp, MC_MIN(lane_id(), warp.count - 1))[n], at, n);
            __syncwarp();
        }
    }
};

template <int SIZE, int WIDTH> struct output {
    typedef staging<SIZE, WIDTH> stage;
    element_t at[SIZE ? SIZE : 1];

    __device__ __forceinline__ void store(void *to, const team &warp) {
        element_t *data = (element_t *)to + warp.first * SIZE;
        if constexpr (WIDTH > 0 && SIZE == WIDTH) {
            if (lane_id() < warp.count)
                __stwb((typename stage::pack_bits *)data + lane_id(), stage::packed(at, 0));
        } else if constexpr (WIDTH > 0) {
            MC_UNROLL
            for (int n = 0; n < stage::PACKS; n++)
                stage::of_problem(warp, lane_id())[n] = stage::packed(at, n);
            __syncwarp();
            auto *packs = (typename stage::pack_bits *)data + lane_id();
            MC_UNROLL
            for (int n = 0; n < stage::PACKS; n++) {
                auto bits = stage::of_round(warp, n);
                if (stage::has_pack(warp, n)) __stwb(packs + n * MC_WARP, bits);
            }
            __syncwarp();
        } else if (lane_id() < warp.count) {
            MC_EACH(i, 0, SIZE) data[lane_id() * SIZE + i] = at[i];
        }
    }
};

#if RETRIES
/* It reads the inputs again, so that they need not stay in registers for its sake. */
MC_INLINE bool solve_again(const mc_small_operands &operands, const mc_element_grid &grid, const team &warp,
                           element_t *x) {
    input<ROWS_0, COLUMNS_0, 0> a;
    input<ROWS_1, COLUMNS_1, 0> b;
    a.fetch(operands.inputs[0], grid, warp);
    b.fetch(operands.inputs[1], grid, warp);
    double wide[2 * a.SIZE + b.SIZE + OUT_0];
    const int counts[3] = {a.SIZE, b.SIZE, OUT_0};
    return mc_solve_again(FUNCTION(ROUTINE, float64), {M, N, K}, counts, a.at, b.at, x, wide);
}
#endif

MC_KERNEL(MC_SMALL_THREADS, LEAST_BLOCKS)
(MC_PARAMETER mc_element_grid grid, MC_PARAMETER mc_small_operands operands) {
    __shared__ __align__(16) element_t shared[MC_SMALL_THREADS * MOST_STAGED];
    int leader = threadIdx.x - lane_id();
    team warp = {shared + leader * MOST_STAGED, (int64_t)blockIdx.x * MC_SMALL_THREADS + leader};
    if (warp.first >= grid.count) return;
    warp.count = (int)MC_MIN(grid.count - warp.first, (int64_t)MC_WARP);

    input<ROWS_0, COLUMNS_0, IN_WIDTH_0> a;
    input<ROWS_1, COLUMNS_1, IN_WIDTH_1> b;
    input<ROWS_2, COLUMNS_2, IN_WIDTH_2> c;
    a.fetch(operands.inputs[0], grid, warp);
    b.fetch(operands.inputs[1], grid, warp);
    c.fetch(operands.inputs[2], grid, warp);
    a.share(warp);
    b.share(warp);
    c.share(warp);

    output<OUT_0, OUT_WIDTH_0> x;
    output<OUT_1, OUT_WIDTH_1> y;
    output<OUT_2, OUT_WIDTH_2> z;
    element_t scratch[MC_ROUTINE_SCRATCH(ROWS_0 * COLUMNS_0)];
    bool regular = FUNCTION(ROUTINE, TYPE)({M, N, K}, a.at, b.at, c.at, x.at, y.at, z.at, scratch);
#if RETRIES
    if (!regular && lane_id() < warp.count) regular = solve_again(operands, grid, warp, x.at);
#endif
    if (!regular && operands.failure && lane_id() < warp.count)
        atomicMax(operands.failure, (uint64_t)(grid.count - warp.first - lane_id()));
    x.store(operands.outputs[0], warp);
    y.store(operands.outputs[1], warp);
    z.store(operands.outputs[2], warp);
}
