/* Transposes and pads a layer's parameters. Needs real_t. */
#include "kernels/common/network/network.h"
#include "kernels/cuda/core/warp.cuh"

MC_KERNEL(MC_THREADS)(MC_PARAMETER mc_layer_packing layer) {
    int64_t place = (int64_t)blockIdx.x * MC_THREADS + threadIdx.x, padded = MC_PADDED_OUTPUTS(layer.outputs);
    int64_t input = place / padded - 1, output = place % padded;
    if (input >= layer.inputs) return;
    real_t value = 0;
    if (output < layer.outputs && input >= 0)
        value = ((const real_t *)layer.weights)[output * layer.output_stride + input * layer.input_stride];
    else if (output < layer.outputs && layer.bias)
        value = ((const real_t *)layer.bias)[output];
    ((real_t *)layer.packed)[place] = value;
}
