/* What the host and the GPU's kernels for networks must agree on. */
#pragma once
#include "common/base.h"

enum { MC_NETWORK_THREADS = 128, MC_THREAD_OUTPUTS = 8 };

/* A layer's parameters are packed as rows of this length: the bias, then the weights of each input. */
#define MC_PADDED_OUTPUTS(outputs) \
    (((outputs) + MC_THREAD_OUTPUTS - 1) / MC_THREAD_OUTPUTS * MC_THREAD_OUTPUTS)

typedef struct {
    const void *weights, *bias;
    void *packed;
    int64_t inputs, outputs;
} mc_layer_packing;

/* Layers of one kind share their code. */
typedef struct {
    int64_t kind;
    int64_t parameters, arguments; /* where they start in the network's lists */
} mc_layer_entry;

typedef struct {
    const mc_layer_entry *layers;
    const void *parameters;
    const uint64_t *arguments; /* of the activations */
    void *scratch, *out;
    int64_t rows;
    int count;
} mc_network_launch;
