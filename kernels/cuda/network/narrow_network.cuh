/* Each warp takes its rows through all the layers of a narrow network. */
#include "kernels/cuda/network/fragment_product.cuh"

template <int N, int WIDTH>
MC_INLINE fragment<OUTPUTS> run_from(const mc_network_launch &net, const fragment<WIDTH> &inputs) {
    if constexpr (N == LAYERS)
        return inputs;
    else
        return run_from<N + 1>(net, activate<layer<N>>(net, multiply<layer<N>::OUTPUTS, true>(
                                                                net, layer<N>::PARAMETERS, inputs)));
}

MC_KERNEL(MC_NETWORK_THREADS, 3)
(MC_PARAMETER arguments a, MC_PARAMETER mc_element_grid grid, MC_PARAMETER mc_network_launch net) {
    __shared__ pack<float, 4> shared[ROWS * PITCH / 4];
    float *tile = (float *)shared;
    const int64_t first = (int64_t)blockIdx.x * ROWS;
    fill_rows<INPUTS>(
        tile, [&](int row, int feature) { return read_input(a, grid, net.rows, first + row, feature); });
    store_result(run_from<0>(net, load_fragment<INPUTS>(tile)), net, first);
}
