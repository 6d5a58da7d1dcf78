/* Activations: from an expression of a probe to a program. */
#pragma once
#include "array/array.h"
#include "network/devices.h"

/* Plans the layer's activation or slope, and sets its probe. The caller frees the program, also on failure.
 */
mc_status mc_plan_activation(const mc_array *probe, const mc_array *activation, mc_dtype dtype,
                             mc_device device, mc_network_layer *layer, mc_program *program);
