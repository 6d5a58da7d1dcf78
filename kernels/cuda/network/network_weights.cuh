/* Adds a tile's part of the gradients of a layer's parameters to the block's totals. */
#pragma once
#include "kernels/cuda/network/network_tile.cuh"
#include "kernels/cuda/network/tensor_cores.cuh"

typedef pack<real_t, VECTOR> vector;

/* A thread's place in a grid of COLUMNS columns. Four neighbours make a square: shared memory is twice as
 * fast where pairs of lanes read the same vector. */
template <int COLUMNS> struct seat {
    static constexpr bool IS_LINE = COLUMNS == 1 || COLUMNS == MC_NETWORK_THREADS;
    MC_INLINE int column() {
        return (IS_LINE ? threadIdx.x : threadIdx.x / 4 * 2 + threadIdx.x % 2) % COLUMNS;
    }
    MC_INLINE int row() {
        return IS_LINE ? threadIdx.x / COLUMNS : threadIdx.x / (2 * COLUMNS) * 2 + threadIdx.x / 2 % 2;
    }
};

/* One thread's weights: those of the outputs from `output` and of the inputs from `input`, at steps. */
template <typename Kind> struct weight_share {
    static constexpr int INPUTS = Kind::THREAD_INPUTS, INPUT_STEP = Kind::INPUT_THREADS;
    static constexpr int OUTPUT_STEP = MC_NETWORK_THREADS / INPUT_STEP;
    static constexpr int OUTPUTS = MC_MIN(MC_THREAD_OUTPUTS, (Kind::OUTPUTS + OUTPUT_STEP - 1) / OUTPUT_STEP);
    static constexpr bool IS_EVEN = Kind::OUTPUTS % (OUTPUTS * OUTPUT_STEP) == 0;
    static constexpr bool ON_TENSOR_CORES = HAS_FAST_TENSOR_CORES && sizeof(real_t) == 4 &&
                                            INPUT_STEP == 16 && OUTPUTS % 2 == 0 && INPUTS % 2 == 0;
    typedef pack<real_t, INPUTS> run;
    const real_t *gradients, *values;
    int output, input;
    run *totals;

    /* Past the last feature, these repeat it. */
    __device__ __forceinline__ const real_t *gradients_of(int o) const {
        int feature = output + o * OUTPUT_STEP;
        return gradients + (IS_EVEN ? feature : MC_MIN(feature, Kind::OUTPUTS - 1)) * PITCH;
    }

    __device__ __forceinline__ const real_t *values_of(int feature) const {
        return values + (Kind::INPUTS == Kind::COLUMNS ? feature : MC_MIN(feature, Kind::INPUTS - 1)) * PITCH;
    }

    __device__ __forceinline__ bool has_output(int o) const {
        return IS_EVEN || output + o * OUTPUT_STEP < Kind::OUTPUTS;
    }
    __device__ __forceinline__ run *totals_of(int o) const {
        return totals + o * (OUTPUT_STEP * Kind::COLUMNS / INPUTS);
    }

    /* Leaves out the rows whose gradient is zero, whatever their values. */
    __device__ __forceinline__ void add_with_care() const {
#pragma unroll 1
        for (int n = 0; n < OUTPUTS * INPUTS && has_output(n / INPUTS); n++) {
            real_t sum = 0, *total = totals_of(n / INPUTS)->at + n % INPUTS;
#pragma unroll 1
            for (int row = 0; row < ROWS; row++)
                sum += mul_or_zero(gradients_of(n / INPUTS)[row],
                                   values_of(input + n % INPUTS * INPUT_STEP)[row]);
            store_own(total, load_own(total) + sum);
        }
    }

    __device__ __forceinline__ void multiply(run (&sums)[OUTPUTS]) const {
#pragma unroll 4
        for (int row = 0; row < ROWS; row += VECTOR) {
            vector x[INPUTS];
            MC_UNROLL
            for (int i = 0; i < INPUTS; i++)
                x[i] = *(const vector *)(values_of(input + i * INPUT_STEP) + row);
            MC_UNROLL
            for (int o = 0; o < OUTPUTS; o++) {
                vector g = *(const vector *)(gradients_of(o) + row);
                MC_UNROLL
                for (int n = 0; n < VECTOR; n++) {
                    MC_UNROLL
                    for (int i = 0; i < INPUTS; i++)
                        sums[o].at[i] = multiply_add(g.at[n], x[i].at[n], sums[o].at[i]);
                }
            }
        }
    }

    /* A lane brings the input for column lane / 4 of each tile, and gets the sums of two other columns. Any
     * rows will do for it, so it takes vectors that do not meet in a bank. */
    __device__ __forceinline__ void multiply_on_tensor_cores(run (&sums)[OUTPUTS]) const {
        static_assert(!ON_TENSOR_CORES || (ROWS % 32 == 0 && OUTPUT_STEP == 8), "as the lanes are laid out");
        int column = lane_id() / 4, brought = input - lane_id() % 4 + column / 2 + column % 2 * INPUT_STEP;
#pragma unroll 1
        for (int step = 0; step < ROWS / 16; step++) {
            int row = step / 2 * 32 + lane_id() % 4 * 8 + step % 2 * 4;
            split_float x[INPUTS / 2][4], g[2][4];
            MC_UNROLL
            for (int i = 0; i < INPUTS; i += 2)
                split(vector(*(const vector *)(values_of(brought + i * INPUT_STEP) + row)), x[i / 2]);
            MC_UNROLL
            for (int o = 0; o < OUTPUTS; o += 2) {
                MC_UNROLL
                for (int n = 0; n < 2; n++)
                    split(vector(*(const vector *)(gradients_of(o + n) + row)), g[n]);
                MC_UNROLL
                for (int n = 0; n < 4; n += 2) {
                    MC_UNROLL
                    for (int i = 0; i < INPUTS; i += 2) {
                        real_t *upper = sums[o].at + i, *lower = sums[o + 1].at + i;
                        add_tile_product<real_t>({g[0][n], g[1][n], g[0][n + 1], g[1][n + 1]},
                                                 {x[i / 2][n], x[i / 2][n + 1]},
                                                 {upper, upper + 1, lower, lower + 1});
                    }
                }
            }
        }
    }

    __device__ __forceinline__ void add() const {
        run sums[OUTPUTS] = {}, before[OUTPUTS] = {};
        auto load_totals = [&] {
            MC_UNROLL
            for (int o = 0; o < OUTPUTS; o++)
                if (has_output(o)) before[o] = load_own(totals_of(o));
        };
        if constexpr (ON_TENSOR_CORES) { /* which leave registers for the totals to arrive in meanwhile */
            load_totals();
            multiply_on_tensor_cores(sums);
        } else {
            multiply(sums);
            load_totals();
        }
        bool are_finite = true;
        MC_UNROLL
        for (int o = 0; o < OUTPUTS; o++) {
            MC_UNROLL
            for (int i = 0; i < INPUTS; i++)
                are_finite &= isfinite(sums[o].at[i]);
        }
        if (!are_finite) return add_with_care();
        MC_UNROLL
        for (int o = 0; o < OUTPUTS; o++) {
            MC_UNROLL
            for (int i = 0; i < INPUTS; i++)
                sums[o].at[i] += before[o].at[i];
            if (has_output(o)) store_own(totals_of(o), sums[o]);
        }
    }
};

template <typename Kind>
MC_INLINE void add_weights(real_t *totals, const real_t *gradients, const real_t *values) {
    typedef weight_share<Kind> own;
    const int column =
        own::ON_TENSOR_CORES ? threadIdx.x / MC_WARP * 4 + lane_id() % 4 : seat<own::INPUT_STEP>::column();
    const int row = own::ON_TENSOR_CORES ? lane_id() / 4 : seat<own::INPUT_STEP>::row();
#pragma unroll 1
    for (int start = 0; start < Kind::OUTPUTS; start += own::OUTPUTS * own::OUTPUT_STEP) {
#pragma unroll 1
        for (int first = 0; first < Kind::INPUTS; first += own::INPUTS * own::INPUT_STEP) {
            auto *runs = (typename own::run *)(totals + (start + row) * Kind::COLUMNS + first);
            if (own::ON_TENSOR_CORES || (start + row < Kind::OUTPUTS && first + column < Kind::INPUTS))
                own{gradients, values, start + row, first + column, runs + column}.add();
            if (own::ON_TENSOR_CORES) __syncwarp();
        }
    }
}

MC_INLINE void add_bias(real_t *totals, const real_t *gradients, int outputs) {
#pragma unroll 1
    for (int output = threadIdx.x; output < outputs; output += MC_NETWORK_THREADS) {
        real_t before = load_own(totals + output), sum = 0;
#pragma unroll 4
        for (int row = 0; row < ROWS; row += VECTOR) {
            vector g = *(const vector *)(gradients + output * PITCH + row);
            MC_UNROLL
            for (int n = 0; n < VECTOR; n++)
                sum += g.at[n];
        }
        store_own(totals + output, before + sum);
    }
}
