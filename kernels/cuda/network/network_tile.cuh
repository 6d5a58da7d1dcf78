/* Tiles of ROWS rows, which hold each feature's rows together, PITCH apart.
 *
 * Needs real_t, count_t, WIDEST, INPUTS, OUTPUTS, the generated program of the input, and KINDS(X), which
 * lists a struct for each kind of layer: its activation's program, its widths, and the share of one thread.
 */
#pragma once
#include "kernels/cuda/network/network_maths.cuh"

constexpr int VECTOR = 16 / sizeof(real_t);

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
    unsigned row_thread;

    __device__ __forceinline__ run &run_at(real_t *tile, count_t feature, int number) const {
        return ((run *)(tile + feature * PITCH))[number * ROW_THREADS + row_thread];
    }

    __device__ __forceinline__ void multiply(const real_t *parameters, real_t *tile, count_t inputs) {
        real_t weights[OUTPUTS];
        load_parameters(parameters, weights);
        MC_UNROLL
        for (int o = 0; o < OUTPUTS; o++) {
            MC_UNROLL
            for (int row = 0; row < RUNS * RUN; row++)
                sums[o][row / RUN].at[row % RUN] = weights[o];
        }
#pragma unroll 8
        for (count_t input = 0; input < inputs; input++) {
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

    /* Whether a thread whose outputs start at `first` has an `o`th. */
    MC_INLINE bool has_output(count_t first, int o) {
        return Kind::OUTPUTS % OUTPUTS == 0 || first + o < Kind::OUTPUTS;
    }
};

MC_INLINE void load_tile(const arguments &a, const mc_element_grid &grid, int64_t first, int64_t rows,
                         real_t *tile) {
    for (count_t place = threadIdx.x; place < INPUTS * ROWS; place += MC_NETWORK_THREADS) {
        count_t feature = place / ROWS, row = place % ROWS;
        tile[feature * PITCH + row] = read_input(a, grid, rows, first + row, feature);
    }
}

template <count_t WIDTH>
MC_INLINE void store_tile(const mc_network_launch &net, int64_t first, const real_t *tile) {
    count_t count = (count_t)MC_MIN(net.rows - first, ROWS) * WIDTH;
    for (count_t place = threadIdx.x; place < count; place += MC_NETWORK_THREADS)
        ((real_t *)net.out)[first * WIDTH + place] = tile[place % WIDTH * PITCH + place / WIDTH];
}
