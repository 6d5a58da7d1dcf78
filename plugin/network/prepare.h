/* Checks a network, and makes a request of it. */
#pragma once
#include "array/array.h"
#include "network/devices.h"

/* Puts the name of layer `n` before the message of a failure. */
mc_status mc_blame_layer(mc_status status, const mc_layer *layers, int n);

/* The shape of the result. */
mc_status mc_network_shape(const mc_array *x, const mc_layer *layers, int count, mc_shape *shape);

/* Completes a request that has its device, type, rows and count. The layers before `first` do not count.
 * Close it also on failure. */
mc_status mc_network_open(const mc_array *x, const mc_layer *layers, int first, mc_network_request *request);
void mc_network_close(mc_network_request *request);

/* Plans an array of shape (..., features) in the layout of the request's input. */
mc_status mc_plan_features(const mc_array *a, const mc_network_request *request, mc_program *program);
