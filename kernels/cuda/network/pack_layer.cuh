/* Transposes and pads a layer's parameters. Needs real_t. */
#include "kernels/common/network/network.h"
#include "kernels/cuda/core/warp.cuh"

/* For each 16 inputs and 8 outputs, a lane has a vector: the two weights that it brings for either 8 inputs.
 */
MC_INLINE int64_t place_for_lanes(const mc_layer_packing &layer, int64_t input, int64_t output) {
    int64_t patch = input / 16 * MC_PADDED_OUTPUTS(layer.outputs) / 8 + output / 8;
    int64_t vector = patch * MC_WARP + output % 8 * 4 + input % 8 / 2;
    return mc_lane_weights_place(layer.inputs, layer.outputs) + 4 * vector + input % 16 / 8 * 2 + input % 2;
}

MC_KERNEL(MC_THREADS)(MC_PARAMETER mc_layer_packing layer) {
    int64_t place = (int64_t)blockIdx.x * MC_THREADS + threadIdx.x, padded = MC_PADDED_OUTPUTS(layer.outputs);
    int64_t input = place / padded - 1, output = place % padded;
    real_t value = 0;
    if (output < layer.outputs && input >= 0 && input < layer.inputs)
        value = ((const real_t *)layer.weights)[output * layer.output_stride + input * layer.input_stride];
    else if (output < layer.outputs && input < 0 && layer.bias)
        value = ((const real_t *)layer.bias)[output];
    if (input < layer.inputs) ((real_t *)layer.packed)[place] = value;
    if (input >= 0 && input < layer.lane_inputs)
        ((real_t *)layer.packed)[place_for_lanes(layer, input, output)] = value;
}
