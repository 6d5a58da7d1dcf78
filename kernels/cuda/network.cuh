/* Takes tiles of ROWS rows through all layers. A tile holds each feature's rows together, PITCH apart. If
 * IN_SHARED, it is in shared memory and each layer overwrites it; else a block has two in global memory.
 *
 * Needs real_t, count_t, WIDEST, INPUTS, OUTPUTS, the generated program of the input, and KINDS(X), which
 * lists a struct for each kind of layer: its activation's program, its widths, and the share of one thread.
 */
#include "common/network.h"

constexpr int VECTOR = 16 / sizeof(real_t);

MC_INLINE float multiply_add(float a, float b, float c) { return __fmaf_rn(a, b, c); }
MC_INLINE double multiply_add(double a, double b, double c) { return __fma_rn(a, b, c); }

template <int N> MC_INLINE void load_parameters(const real_t *from, real_t (&to)[N]) {
    constexpr int RUN = MC_MIN(N, VECTOR);
    MC_UNROLL
    for (int first = 0; first < N; first += RUN) {
        pack<real_t, RUN> run = load_aligned<RUN>(from + first, RUN);
        MC_UNROLL
        for (int n = 0; n < RUN; n++)
            to[first + n] = run.at[n];
    }
}

/* A thread's rows come in runs, between which lie those of the other threads: no two meet in a bank. */
template <typename Kind> struct share {
    static constexpr int OUTPUTS = Kind::THREAD_OUTPUTS, RUN = MC_MIN(Kind::THREAD_ROWS, VECTOR);
    static constexpr int RUNS = Kind::THREAD_ROWS / RUN, ROW_THREADS = ROWS / Kind::THREAD_ROWS;
    typedef pack<real_t, RUN> run;
    run sums[OUTPUTS][RUNS];

    MC_INLINE run &run_at(real_t *tile, count_t feature, int number) {
        return ((run *)(tile + feature * PITCH))[number * ROW_THREADS + threadIdx.x % ROW_THREADS];
    }

    __device__ __forceinline__ void multiply(const real_t *parameters, real_t *tile) {
        real_t weights[OUTPUTS];
        load_parameters(parameters, weights);
        MC_UNROLL
        for (int o = 0; o < OUTPUTS; o++) {
            MC_UNROLL
            for (int row = 0; row < RUNS * RUN; row++)
                sums[o][row / RUN].at[row % RUN] = weights[o];
        }
#pragma unroll 8
        for (count_t input = 0; input < Kind::INPUTS; input++) {
            parameters += MC_PADDED_OUTPUTS(Kind::OUTPUTS);
            load_parameters(parameters, weights);
            MC_UNROLL
            for (int r = 0; r < RUNS; r++) {
                run x = run_at(tile, input, r);
                MC_UNROLL
                for (int o = 0; o < OUTPUTS; o++) {
                    MC_UNROLL
                    for (int n = 0; n < RUN; n++)
                        sums[o][r].at[n] = multiply_add(x.at[n], weights[o], sums[o][r].at[n]);
                }
            }
        }
    }

    MC_INLINE run activate(const typename Kind::arguments &a, count_t output, run values) {
        const typename Kind::index_t at[] = {(typename Kind::index_t)output};
        MC_UNROLL
        for (int n = 0; n < RUN; n++)
            values.at[n] = Kind::evaluate(a, at, 1, values.at[n]).at[0];
        return values;
    }

    /* A long activation reads the sums back, so that its code need not be repeated for every register. */
    __device__ __forceinline__ void finish(const typename Kind::arguments &a, count_t first, real_t *tile) {
        MC_UNROLL
        for (int o = 0; o < OUTPUTS; o++) {
            if (Kind::OUTPUTS % OUTPUTS != 0 && first + o >= Kind::OUTPUTS) break;
            MC_UNROLL
            for (int r = 0; r < RUNS; r++)
                run_at(tile, first + o, r) = Kind::IS_SHORT ? activate(a, first + o, sums[o][r]) : sums[o][r];
        }
        if (Kind::IS_SHORT) return;
#pragma unroll 1
        for (count_t output = first; output < MC_MIN(first + OUTPUTS, Kind::OUTPUTS); output++) {
            MC_UNROLL
            for (int r = 0; r < RUNS; r++)
                run_at(tile, output, r) = activate(a, output, run_at(tile, output, r));
        }
    }
};

template <typename Kind>
MC_INLINE void run_layer(const mc_network_launch &net, const mc_layer_entry &layer, real_t *from,
                         real_t *to) {
    typedef share<Kind> own;
    constexpr int PASS = MC_NETWORK_THREADS / own::ROW_THREADS * own::OUTPUTS;
    static_assert(!IN_SHARED || Kind::OUTPUTS <= PASS, "a second pass would read what the first overwrote");
#pragma unroll 1
    for (count_t start = 0; start < Kind::OUTPUTS; start += PASS) {
        count_t first = start + threadIdx.x / own::ROW_THREADS * own::OUTPUTS;
        own part;
        if (first < Kind::OUTPUTS)
            part.multiply((const real_t *)net.parameters + layer.parameters + first, from);
        if (IN_SHARED) __syncthreads();
        if (first < Kind::OUTPUTS)
            part.finish(*(const typename Kind::arguments *)(net.arguments + layer.arguments), first, to);
    }
}

/* Rows past the end repeat the last. */
MC_INLINE void load_tile(const arguments &a, const mc_grid &grid, int64_t first, int64_t rows, real_t *tile) {
    for (count_t place = threadIdx.x; place < INPUTS * ROWS; place += MC_NETWORK_THREADS) {
        count_t feature = place / ROWS, row = place % ROWS;
        index_t at[AXES];
        locate(grid, (index_t)(feature * rows + MC_MIN(first + row, rows - 1)), 1, at);
        tile[feature * PITCH + row] = evaluate(a, at, 1).at[0];
    }
}

MC_INLINE void store_tile(const mc_network_launch &net, int64_t first, const real_t *tile) {
    count_t count = (count_t)MC_MIN(net.rows - first, ROWS) * OUTPUTS;
    for (count_t place = threadIdx.x; place < count; place += MC_NETWORK_THREADS)
        ((real_t *)net.out)[first * OUTPUTS + place] = tile[place % OUTPUTS * PITCH + place / OUTPUTS];
}

MC_KERNEL(MC_NETWORK_THREADS, 3)
(MC_PARAMETER arguments a, MC_PARAMETER mc_grid grid, MC_PARAMETER mc_network_launch net) {
    constexpr count_t SIZE = WIDEST * PITCH;
    __shared__ pack<real_t, VECTOR> shared[IN_SHARED ? SIZE / VECTOR : 1];
    real_t *tiles = IN_SHARED ? (real_t *)shared : (real_t *)net.scratch + 2 * SIZE * blockIdx.x;
    constexpr count_t SECOND = IN_SHARED ? 0 : SIZE;

    for (int64_t first = (int64_t)blockIdx.x * ROWS; first < net.rows; first += (int64_t)gridDim.x * ROWS) {
        load_tile(a, grid, first, net.rows, tiles);
        __syncthreads();
#pragma unroll 1
        for (int n = 0; n < net.count; n++) {
            const mc_layer_entry layer = net.layers[n];
            real_t *from = tiles + n % 2 * SECOND, *to = tiles + (n + 1) % 2 * SECOND;
#define RUN_IF_KIND(number) \
    if (layer.kind == number) run_layer<kind##number>(net, layer, from, to);
            KINDS(RUN_IF_KIND)
            __syncthreads();
        }
        store_tile(net, first, tiles + net.count % 2 * SECOND);
        __syncthreads();
    }
}
