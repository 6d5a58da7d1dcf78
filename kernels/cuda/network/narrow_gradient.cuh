/* Each warp takes its rows forward through a narrow network, and their gradients back. The values of all
 * layers wait in registers, as far as there are enough.
 *
 * Also needs LOWEST, and what network_gradient.cuh does. */
#include "kernels/cuda/network/fragment_product.cuh"
#include "kernels/cuda/network/narrow_weights.cuh"

struct workspace {
    const mc_network_launch &net;
    float *inputs, *gradients,
        *totals; /* the tiles start with the network's input and its incoming gradient */
};

/* Goes from layer N to the last and back. Gives the gradient of the layer's inputs, if anything needs it. */
template <int N>
MC_INLINE fragment<layer<N>::INPUTS> gradient_from(const workspace &work,
                                                   fragment<layer<N>::INPUTS> &inputs) {
    typedef layer<N> own;
    constexpr bool IS_LAST = N == LAYERS - 1, HAS_TOTALS = own::WEIGHT_TOTALS >= 0 || own::BIAS_TOTALS >= 0;
    fragment<own::OUTPUTS> sums = {}, results = {}, gradient;
    if constexpr (own::HAS_SLOPE || !IS_LAST) {
        sums = multiply<own::OUTPUTS, false>(work.net, own::PARAMETERS, inputs);
        results = activate<own>(work.net, sums);
    }
    if constexpr (IS_LAST)
        gradient = load_fragment<own::OUTPUTS>(work.gradients);
    else
        gradient = gradient_from<N + 1>(work, results);
    if constexpr (N < LOWEST) return {};

    gradient = fragment_of<own::OUTPUTS>([&](int output, int octet, int n) {
        float factor = 1, at = (own::SLOPE_TAKES_SUMS ? sums : results).at[octet][n];
        if constexpr (own::HAS_SLOPE)
            factor = apply<typename own::slope, 1>(work.net, own::SLOPE_ARGUMENTS, output, {{at}}).at[0];
        return own::HAS_SLOPE ? mul_or_zero(gradient.at[octet][n], factor) : gradient.at[octet][n];
    });
    if constexpr (HAS_TOTALS) {
        __syncthreads();
        store_fragment<own::COLUMNS>(inputs, work.inputs);
        store_fragment<weight_patch<own>::HEIGHT>(gradient, work.gradients);
        __syncthreads();
        if constexpr (own::BIAS_TOTALS >= 0) add_bias<own>(work.gradients, work.totals + own::BIAS_TOTALS);
        if constexpr (own::WEIGHT_TOTALS >= 0)
            add_weights<own>(work.inputs, work.gradients, work.totals + own::WEIGHT_TOTALS);
    }
    if constexpr (N == LOWEST && !WANTS_INPUT) return {};
    const fragment<own::INPUTS> of_inputs = multiply<own::INPUTS, false>(work.net, own::TRANSPOSED, gradient);
    if constexpr (HAS_TOTALS)
        inputs = load_fragment<own::INPUTS>(work.inputs); /* which spared their registers */
    return of_inputs;
}

MC_KERNEL(MC_NETWORK_THREADS, 2)
(MC_PARAMETER arguments a, MC_PARAMETER mc_element_grid grid,
 MC_PARAMETER mc_network_gradient_launch request) {
    __shared__ pack<float, 4> tiles[2][ROWS * PITCH / 4];
    const mc_network_launch &net = request.net;
    const workspace work = {net, (float *)tiles[0], (float *)tiles[1],
                            (float *)request.totals + request.total_count * blockIdx.x};
#pragma unroll 1
    for (int64_t first = (int64_t)blockIdx.x * ROWS; first < net.rows; first += (int64_t)gridDim.x * ROWS) {
        fill_rows<INPUTS>(work.inputs, [&](int row, int feature) {
            return read_input(a, grid, net.rows, first + row, feature);
        });
        fill_rows<OUTPUTS>(work.gradients, [&](int row, int output) {
            return read_incoming<incoming>(request, first + row, output);
        });
        fragment<INPUTS> inputs = load_fragment<INPUTS>(work.inputs);
        const fragment<INPUTS> of_inputs = gradient_from<0>(work, inputs);
        if (WANTS_INPUT) store_result(of_inputs, net, first);
        __syncthreads();
    }
}
