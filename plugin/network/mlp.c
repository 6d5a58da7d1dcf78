/* The forward pass of a network. */
#include "array/evaluate.h"
#include "indexing/axis.h"
#include "network/devices.h"
#include "network/prepare.h"

static mc_status run(const mc_array *x, const mc_layer *layers, int first, mc_network_request *request) {
    mc_status status = mc_network_open(x, layers, first, request);
    if (status == MC_OK) status = mc_network_of(request->device)->forward(request);
    mc_network_close(request);
    return status;
}

static mc_status fill(const mc_array *x, const mc_layer *layers, int count, mc_array *result) {
    int first = count - 1; /* nothing gets through a width of zero */
    while (first > 0 && mc_array_size(layers[first].weights) > 0)
        first--;
    mc_shape column = *mc_array_shape(x);
    column.extent[column.ndim - 1] = 1;
    mc_network_request request = {x->view->device, result->view->dtype, mc_shape_size(&column),
                                  .count = count - first};
    MC_TRY(mc_array_writable_data(result, &request.out));
    if (mc_array_size(layers[first].weights) > 0) return run(x, layers, first, &request);

    mc_array nothing = {0};
    mc_scalar zero = mc_real(0);
    MC_TRY(mc_full(&column, &zero, request.dtype, request.device, &nothing));
    mc_status status = run(&nothing, layers, first, &request);
    mc_array_release(&nothing);
    return status;
}

mc_status mc_mlp(const mc_array *x, const mc_layer *layers, int count, mc_array *out) {
    mc_dtype dtype, working;
    MC_TRY(mc_mlp_dtype(x, layers, count, &dtype, &working));
    mc_shape shape;
    MC_TRY(mc_network_shape(x, layers, count, &shape));

    mc_array result = {0};
    mc_status status = mc_empty(&shape, working, x->view->device, &result);
    if (status == MC_OK && mc_array_size(&result) > 0) status = fill(x, layers, count, &result);
    if (status == MC_OK && dtype != working) status = mc_astype(&result, dtype, &result);
    if (status == MC_OK) status = mc_value_evaluate(result.view->storage->value);
    return mc_array_deliver(status, &result, out);
}
