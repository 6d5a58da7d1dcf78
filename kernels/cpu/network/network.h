#pragma once
#include "kernels/cpu/array/op_loops.h"

/* A tile holds this many rows of the first feature, then of the second, and so on. It is aligned to 64 bytes.
 */
enum { MC_NETWORK_ROWS = 64 };

/* The tile `out` becomes weights x `in` + bias. The weights are row-major, and the bias may be NULL. */
typedef void (*mc_layer_loop)(void *out, const void *in, const void *weights, const void *bias,
                              int64_t outputs, int64_t inputs);

typedef struct {
    mc_layer_loop layer[MC_DTYPE_COUNT];
    /* Adds each element of a tile to its own total. If one is NaN, it adds none and gives false. */
    bool (*add_elements[MC_DTYPE_COUNT])(double *totals, const void *tile, int64_t features);
    /* Adds all rows of each feature to its total. */
    void (*add_rows[MC_DTYPE_COUNT])(double *totals, const void *tile, int64_t features);
    /* Takes a tile of gradients back through tanh in one pass, with the bits that its slope's program gives.
     */
    void (*pass_tanh[MC_DTYPE_COUNT])(void *gradients, const void *results, int64_t features);
} mc_network_loops;
MC_DECLARE_FOR_EACH_ISA(mc_network_loops, mc_network_loops);
