/* Adds the part of a block's rows in the gradients of a narrow layer's parameters to the block's totals.
 * These sum over the rows, so the warps exchange them through two tiles: the layer's inputs, and the
 * gradients of its sums. */
#pragma once
#include "kernels/cuda/network/fragments.cuh"

/* A warp's patch of the weights. Lane 4 g + t brings rows t and t + 4 of each eight: OUTPUTS neighbouring
 * gradients, and INPUTS neighbouring inputs. It gets the sums of those outputs for two runs of INPUTS inputs.
 */
template <typename Layer> struct weight_patch {
    static constexpr int HEIGHT = Layer::OUTPUTS > 32 ? 64 : Layer::OUTPUTS > 16 ? 32 : 16;
    static constexpr int WARPS_DOWN = MC_MIN(HEIGHT / 16, Layer::COLUMNS > 16 ? 2 : 4);
    static constexpr int WARPS_ACROSS = MC_MIN(4 / WARPS_DOWN, Layer::COLUMNS / 8);
    static constexpr int OUTPUTS = HEIGHT / WARPS_DOWN / 8, INPUTS = Layer::COLUMNS / WARPS_ACROSS / 8;
    typedef pack<float, INPUTS> run;
    float *inputs, *gradients, *totals;
    int output, input; /* the lane's first, and the warp's */

    __device__ __forceinline__ int input_of(int half) const {
        return input + (4 * half + lane_id() % 4) * INPUTS;
    }
    __device__ __forceinline__ bool has_output(int o) const {
        return Layer::OUTPUTS == HEIGHT || output + o < Layer::OUTPUTS;
    }
    __device__ __forceinline__ run *totals_of(int o, int half) const {
        return (run *)(totals + (output + o) * Layer::COLUMNS + input_of(half));
    }

    __device__ __forceinline__ void multiply(run (&sums)[OUTPUTS][2]) const {
        const int column = lane_id() / 4, brought = input + (column % 2 * 4 + column / 2) * INPUTS;
#pragma unroll 2
        for (int done = 0; done < ROWS; done += 8) {
            split_float g[2][OUTPUTS], x[2][INPUTS];
            MC_UNROLL
            for (int n = 0; n < 2; n++) {
                const int row = done + 4 * n;
                split(pack<float, OUTPUTS>(in_tile<OUTPUTS>(gradients + row * PITCH, lane_id() % 4, output)),
                      g[n]);
                split(run(in_tile<INPUTS>(inputs + row * PITCH, lane_id() % 4, brought)), x[n]);
            }
            MC_UNROLL
            for (int o = 0; o < OUTPUTS; o += 2) {
                MC_UNROLL
                for (int i = 0; i < INPUTS; i++)
                    add_tile_product<float>(
                        {g[0][o], g[0][o + 1], g[1][o], g[1][o + 1]}, {x[0][i], x[1][i]},
                        {sums[o][0].at + i, sums[o][1].at + i, sums[o + 1][0].at + i, sums[o + 1][1].at + i});
            }
        }
    }

    /* Leaves out the rows whose gradient is zero, whatever their values. */
    __device__ __forceinline__ void add_with_care() const {
#pragma unroll 1
        for (int n = 0; n < OUTPUTS * 2 * INPUTS; n++) {
            const int o = n / (2 * INPUTS), half = n / INPUTS % 2, i = n % INPUTS;
            float sum = 0, *total = totals_of(o, half)->at + i;
#pragma unroll 1
            for (int row = 0; row < ROWS; row++)
                sum += mul_or_zero(in_tile<1>(gradients, row, output + o).at[0],
                                   in_tile<1>(inputs, row, input_of(half) + i).at[0]);
            if (has_output(o)) store_own(total, load_own(total) + sum);
        }
    }

    __device__ __forceinline__ void add() const {
        run sums[OUTPUTS][2] = {}, before[OUTPUTS][2] = {};
        MC_UNROLL
        for (int n = 0; n < 2 * OUTPUTS; n++)
            if (has_output(n / 2)) before[n / 2][n % 2] = load_own(totals_of(n / 2, n % 2));
        multiply(sums);
        finite_check check;
        MC_UNROLL
        for (int n = 0; n < OUTPUTS * INPUTS; n++)
            check.take(sums[n / INPUTS][0].at[n % INPUTS], sums[n / INPUTS][1].at[n % INPUTS]);
        if (__builtin_expect(check.suspects(), 0)) return add_with_care();
        MC_UNROLL
        for (int n = 0; n < 2 * OUTPUTS; n++) {
            MC_UNROLL
            for (int i = 0; i < INPUTS; i++)
                before[n / 2][n % 2].at[i] += sums[n / 2][n % 2].at[i];
            if (has_output(n / 2)) store_own(totals_of(n / 2, n % 2), before[n / 2][n % 2]);
        }
    }
};

/* For a layer with few features on one side, whose tile is `few`. Two lanes take each feature of the other
 * side, for every other pair of rows. */
template <typename Layer> MC_INLINE void add_thin_weights(float *inputs, float *gradients, float *totals) {
    constexpr bool FEW_INPUTS = Layer::INPUTS <= FEW_TERMS;
    constexpr int FEW = FEW_INPUTS ? Layer::INPUTS : Layer::OUTPUTS,
                  MANY = FEW_INPUTS ? Layer::OUTPUTS : Layer::INPUTS;
    constexpr int STEP = FEW_INPUTS ? 1 : Layer::COLUMNS;
    float *few = FEW_INPUTS ? inputs : gradients, *many = FEW_INPUTS ? gradients : inputs, sums[FEW] = {},
          before[FEW] = {};
    const int feature = threadIdx.x / MC_WARP * 16 + lane_id() % 16, half = lane_id() / 16;
    const bool has_totals = half == 0 && feature < MANY;
    totals += feature * (FEW_INPUTS ? Layer::COLUMNS : 1);
    MC_UNROLL
    for (int n = 0; n < FEW; n++)
        if (has_totals) before[n] = load_own(totals + n * STEP);
#pragma unroll 16
    for (int step = 0; step < ROWS / 2; step++) {
        const int skipped = step / 2 * 4 * PITCH, row = 2 * half + step % 2;
        const float own = in_tile<1>(many + skipped, row, MC_MIN(feature, MANY - 1)).at[0];
        const pack<float, FEW_TERMS> others = in_tile<FEW_TERMS>(few + skipped, row, 0);
        MC_UNROLL
        for (int n = 0; n < FEW; n++)
            if ((FEW_INPUTS ? own : others.at[n]) != 0) sums[n] = multiply_add(own, others.at[n], sums[n]);
    }
    MC_UNROLL
    for (int n = 0; n < FEW; n++) {
        sums[n] += from_lane(sums[n], lane_id() ^ 16);
        if (has_totals) store_own(totals + n * STEP, before[n] + sums[n]);
    }
}

template <typename Layer> MC_INLINE void add_weights(float *inputs, float *gradients, float *totals) {
    typedef weight_patch<Layer> patch;
    const int warp = threadIdx.x / MC_WARP, down = warp % patch::WARPS_DOWN,
              across = warp / patch::WARPS_DOWN;
    if constexpr (MC_MIN(Layer::INPUTS, Layer::OUTPUTS) <= FEW_TERMS)
        add_thin_weights<Layer>(inputs, gradients, totals);
    else if (patch::WARPS_DOWN * patch::WARPS_ACROSS == 4 || across < patch::WARPS_ACROSS)
        patch{inputs, gradients, totals, (8 * down + lane_id() / 4) * patch::OUTPUTS,
              8 * across * patch::INPUTS}
            .add();
    __syncwarp();
}

template <typename Layer> MC_INLINE void add_bias(float *gradients, float *totals) {
    if (threadIdx.x < Layer::OUTPUTS) {
        float before = load_own(totals + threadIdx.x), sum = 0;
#pragma unroll 16
        for (int row = 0; row < ROWS; row++)
            sum += in_tile<1>(gradients, row, threadIdx.x).at[0];
        store_own(totals + threadIdx.x, before + sum);
    }
    __syncwarp();
}
