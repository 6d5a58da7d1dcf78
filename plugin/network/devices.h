/* A network as a back end takes it. No extent is zero, and all numbers are of the request's type. */
#pragma once
#include "array/program.h"
#include "core/devices.h"

typedef struct {
    int64_t inputs, outputs;
    const void *weights, *bias; /* row-major; the bias may be NULL */
    mc_program activation;      /* of shape (outputs); it has no steps if there is none */
    const void *probe;          /* the `data` of the activation's input that stands for the sums */

    /* For a gradient, as in mc_layer_gradient. */
    mc_program slope;
    bool slope_takes_result;
    void *weights_gradient, *bias_gradient;
} mc_network_layer;

/* A back end may change the axes of the programs. */
typedef struct {
    mc_device device;
    mc_dtype dtype; /* float32 or float64 */
    int64_t rows, widest;
    mc_program input; /* feature f of row r is at position f * rows + r */
    mc_network_layer *layers;
    int count;
    void *out; /* the result; or the gradient of the input, which may be NULL */

    mc_program incoming; /* the gradient of the result, laid out like the input */
    int lowest;          /* the first layer that the gradient must reach */
} mc_network_request;

static inline bool mc_slope_takes_sums(const mc_network_layer *layer) {
    return layer->slope.step_count > 0 && !layer->slope_takes_result;
}

typedef struct {
    mc_status (*forward)(mc_network_request *request);
    mc_status (*gradient)(mc_network_request *request);
    int64_t widest_gradient;
} mc_network_table;
MC_DEVICE_TABLES(network)
