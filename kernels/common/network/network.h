/* What the host and the GPU's kernels for networks must agree on. */
#pragma once
#include "kernels/common/core/launch.h"

enum { MC_NETWORK_THREADS = 128, MC_THREAD_OUTPUTS = 8 };

/* On cards for graphics, the tensor cores are no faster at float32 than the ordinary units. */
enum { MC_FAST_TENSOR_ARCHITECTURE = 90 };

/* A layer's parameters are packed as rows of this length: the bias, then the weights of each input. */
#define MC_PADDED_OUTPUTS(outputs) \
    (((outputs) + MC_THREAD_OUTPUTS - 1) / MC_THREAD_OUTPUTS * MC_THREAD_OUTPUTS)

/* In a narrow network the weights follow once more, in the order of a warp's lanes and at the start of a
 * cache line. */
MC_INLINE int64_t mc_lane_weights_place(int64_t inputs, int64_t outputs) {
    return mc_ceil_div((inputs + 1) * MC_PADDED_OUTPUTS(outputs), MC_WARP) * MC_WARP;
}

typedef struct {
    const void *weights, *bias;
    void *packed;
    int64_t inputs, outputs;
    int64_t input_stride, output_stride; /* of the weights */
    int64_t lane_inputs;                 /* how many that second copy has, with its padding; or 0 */
} mc_layer_packing;

/* Layers of one kind share their code. */
typedef struct {
    int64_t kind;
    int64_t parameters, arguments; /* where they start in the network's lists */

    /* For a gradient. */
    int64_t transposed, slope_arguments; /* in the same lists */
    int64_t inputs_kept, sums_kept;      /* where they start in a block's scratch */
    int64_t weight_totals, bias_totals;  /* where they start in a block's totals; -1 if not wanted */
} mc_layer_entry;

typedef struct {
    const mc_layer_entry *layers;
    const void *parameters;
    const uint64_t *arguments; /* of the activations */
    void *scratch, *out;
    int64_t rows;
    int count;
} mc_network_launch;

typedef struct {
    mc_network_launch net;
    mc_element_grid incoming; /* its program's arguments are the first in the list */
    void *totals;
    int64_t scratch_count, total_count; /* of one block */
    int lowest;
} mc_network_gradient_launch;

/* How a block sums the gradient of a layer's weights: `threads` neighbours each take `each` inputs, which are
 * `threads` apart. Their totals lie together, in a row of `columns` for each output. */
typedef struct {
    int threads, each, columns;
} mc_weight_share;

MC_INLINE int mc_column_of_input(mc_weight_share share, int input) {
    int within = input % (share.threads * share.each);
    return input - within + within % share.threads * share.each + within / share.threads;
}

/* One gradient, of shape (outputs, inputs), from the totals of all blocks. */
typedef struct {
    const void *totals;
    void *out;
    int64_t blocks, total_count;
    int inputs, outputs;
    mc_weight_share share;
} mc_block_totals;
