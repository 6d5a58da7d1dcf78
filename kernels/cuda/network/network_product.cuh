/* A thread's share in a product of the gradient's kernel, which one pass covers. */
#pragma once
#include "kernels/cuda/network/network_weights.cuh"

template <typename Kind, count_t TERMS> struct product : share<Kind> {
    typedef share<Kind> own;
    static constexpr int PASS = MC_NETWORK_THREADS / own::ROW_THREADS * own::OUTPUTS;
    static_assert(Kind::OUTPUTS <= PASS, "the tile is too tall");
    static constexpr bool ON_TENSOR_CORES = HAS_FAST_TENSOR_CORES && sizeof(real_t) == 4 && TERMS % 8 == 0 &&
                                            Kind::OUTPUTS % 16 == 0 && own::OUTPUTS == 4 && own::RUN == 4 &&
                                            own::ROW_THREADS % 8 == 0;
    count_t first, end; /* of its outputs */

    /* Sums left unset by idle threads would hold their registers through the whole kernel. */
    __device__ __forceinline__ product(const mc_network_launch &net, int64_t place, real_t *tile) : own{} {
        const real_t *parameters = (const real_t *)net.parameters + place;
        own::row_thread = seat<own::ROW_THREADS>::column();
        first = seat<own::ROW_THREADS>::row() * own::OUTPUTS;
        if constexpr (ON_TENSOR_CORES) {
            own::row_thread = threadIdx.x / 4 % own::ROW_THREADS;
            first = threadIdx.x / 4 / own::ROW_THREADS * 16 + threadIdx.x % 4 * 4;
        }
        end = Kind::OUTPUTS == PASS ? first + own::OUTPUTS : MC_MIN(first + own::OUTPUTS, Kind::OUTPUTS);
        if (first >= end) return;
        if constexpr (ON_TENSOR_CORES)
            if (multiply_on_tensor_cores(parameters, tile)) return;
        own::multiply(parameters + first, tile, TERMS);
    }

    /* A warp has 16 outputs, whose even and odd ones make two tiles. False if a sum is not finite. */
    __device__ __forceinline__ bool multiply_on_tensor_cores(const real_t *parameters, real_t *tile) {
        own::multiply(parameters + first, tile, 0); /* the bias */
        const real_t *brought = parameters + Kind::OUTPUTS + first / 16 * 16 + lane_id() / 4 * 2;
#pragma unroll 4
        for (count_t done = 0; done < TERMS; done += 8) {
            split_float weights[2][2], x[2][4];
            count_t term = done + lane_id() % 4 * 2;
            MC_UNROLL
            for (int t = 0; t < 2; t++)
                split(load_aligned<2>(brought + (term + t) * Kind::OUTPUTS, 2), weights[t]);
            MC_UNROLL
            for (int r = 0; r < own::RUNS; r++) {
                MC_UNROLL
                for (int t = 0; t < 2; t++)
                    split(typename own::run(own::run_at(tile, term + t, r)), x[t]);
                MC_UNROLL
                for (int n = 0; n < 4; n += 2) {
                    MC_UNROLL
                    for (int o = 0; o < 2; o++) {
                        real_t *lower = own::sums[o][r].at + n, *upper = own::sums[o + 2][r].at + n;
                        add_tile_product<real_t>({x[0][n], x[0][n + 1], x[1][n], x[1][n + 1]},
                                                 {weights[0][o], weights[1][o]},
                                                 {lower, upper, lower + 1, upper + 1});
                    }
                }
            }
        }
        real_t total = 0;
        MC_UNROLL
        for (int n = 0; n < own::OUTPUTS * own::RUNS * 4; n++)
            total += own::sums[n % own::OUTPUTS][n / own::OUTPUTS / 4].at[n / own::OUTPUTS % 4];
        return isfinite(total);
    }

    /* If SCALED, the tile holds the factors. */
    template <bool SCALED> __device__ __forceinline__ void store(real_t *tile) {
        if (first >= end) return;
        MC_UNROLL
        for (int o = 0; o < own::OUTPUTS; o++) {
            if (!own::has_output(first, o)) break;
            MC_UNROLL
            for (int r = 0; r < own::RUNS; r++) {
                typename own::run values = own::sums[o][r],
                                  factors = SCALED ? own::run_at(tile, first + o, r) : values;
                MC_UNROLL
                for (int n = 0; SCALED && n < own::RUN; n++)
                    values.at[n] = mul_or_zero(values.at[n], factors.at[n]);
                own::run_at(tile, first + o, r) = values;
            }
        }
    }
};
