/* A network as a back end takes it. No extent is zero, and all numbers are of the job's type. */
#pragma once
#include "array/program.h"

typedef struct {
    int64_t inputs, outputs;
    const void *weights, *bias; /* row-major; the bias may be NULL */
    mc_program activation;      /* of shape (outputs); it has no steps if there is none */
    const void *probe;          /* the `data` of the activation's input that stands for the sums */
} mc_network_layer;

/* A back end may change the axes of the programs. */
typedef struct {
    mc_device device;
    mc_dtype dtype; /* float32 or float64 */
    int64_t rows, widest;
    mc_program input; /* feature f of row r is at position f * rows + r */
    mc_network_layer *layers;
    int count;
    void *out;
} mc_network_job;

mc_status mc_cpu_network(mc_network_job *job);
mc_status mc_cuda_network(mc_network_job *job);
