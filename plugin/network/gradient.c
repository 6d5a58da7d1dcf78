/* The backward pass of a network. */
#include "network/activation.h"
#include "network/devices.h"
#include "network/prepare.h"

/* The caller's handles are set only once all has gone well. */
typedef struct {
    mc_array made, *out;
} result;

int64_t mc_mlp_gradient_widest(mc_device device) { return mc_network_of(device)->widest_gradient; }

static mc_status check_layer(const mc_layer *layer, const mc_layer_gradient *gradient) {
    const int64_t *widths = mc_array_shape(layer->weights)->extent;
    int64_t widest = mc_mlp_gradient_widest(layer->weights->view->device);
    if (mc_array_size(layer->weights) == 0 || MC_MAX(widths[0], widths[1]) > widest)
        return mc_fail(MC_ERR_UNSUPPORTED, "the widths must be from 1 to %lld", (long long)widest);
    if (!layer->activation != !gradient->slope)
        return mc_fail(MC_ERR_ARGUMENT, "an activation and a slope go together");
    if (gradient->bias && !layer->bias) return mc_fail(MC_ERR_ARGUMENT, "there is no bias");
    return MC_OK;
}

static mc_status make_result(const mc_network_request *request, const mc_array *like, mc_array *out,
                             result *made, void **data) {
    if (!out) return MC_OK;
    made->out = out;
    MC_TRY(mc_empty(mc_array_shape(like), request->dtype, request->device, &made->made));
    return mc_array_writable_data(&made->made, data);
}

static mc_status prepare_layer(const mc_network_request *request, const mc_layer *given,
                               const mc_layer_gradient *gradient, result *results, mc_network_layer *layer) {
    MC_TRY(make_result(request, given->weights, gradient->weights, &results[0], &layer->weights_gradient));
    MC_TRY(make_result(request, given->bias, gradient->bias, &results[1], &layer->bias_gradient));
    if (!gradient->slope) return MC_OK;
    layer->slope_takes_result = gradient->slope_takes_result;
    return mc_plan_activation(given->probe, gradient->slope, request->dtype, request->device, layer,
                              &layer->slope);
}

static mc_status run(const mc_layer *layers, const mc_layer_gradient *gradients, const mc_array *of_result,
                     result *results, mc_network_request *request) {
    request->lowest = request->out ? 0 : request->count;
    for (int n = 0; n < request->count; n++, results += 2) {
        mc_status status = prepare_layer(request, &layers[n], &gradients[n], results, &request->layers[n]);
        MC_TRY(mc_blame_layer(status, layers, n));
        if (gradients[n].weights || gradients[n].bias) request->lowest = MC_MIN(request->lowest, n);
    }
    if (request->lowest == request->count) return MC_OK;
    MC_TRY(mc_plan_features(of_result, request, &request->incoming));
    return mc_network_of(request->device)->gradient(request);
}

mc_status mc_mlp_gradient(const mc_array *x, const mc_layer *layers, const mc_layer_gradient *gradients,
                          int count, const mc_array *of_result, mc_array *of_x) {
    mc_dtype dtype, working;
    mc_shape shape;
    MC_TRY(mc_mlp_dtype(x, layers, count, &dtype, &working));
    MC_TRY(mc_network_shape(x, layers, count, &shape));
    MC_TRY(mc_array_check(of_result));
    MC_TRY(mc_array_check_same_device(x, of_result));
    if (!mc_shape_equal(&shape, mc_array_shape(of_result)))
        return mc_fail(MC_ERR_SHAPE, "the result has shape %s, but its gradient is an %s",
                       mc_show_shape(&shape).text, mc_show_array(of_result).text);
    for (int n = 0; n < count; n++)
        MC_TRY(mc_blame_layer(check_layer(&layers[n], &gradients[n]), layers, n));
    if (mc_array_size(x) == 0) return mc_fail(MC_ERR_UNSUPPORTED, "the batch is empty");

    size_t result_count = 1 + 2 * (size_t)count;
    result *results = mc_record_allocate(result_count * sizeof(result));
    if (!results) return MC_ERR_MEMORY;
    memset(results, 0, result_count * sizeof(result));
    shape.extent[shape.ndim - 1] = 1;
    mc_network_request request = {x->view->device, working, mc_shape_size(&shape), .count = count};
    mc_status status = make_result(&request, x, of_x, results, &request.out);
    if (status == MC_OK) status = mc_network_open(x, layers, 0, &request);
    if (status == MC_OK) status = run(layers, gradients, of_result, results + 1, &request);
    mc_network_close(&request);
    for (size_t n = 0; n < result_count; n++) {
        if (status == MC_OK && results[n].out) mc_array_move(&results[n].made, results[n].out);
        mc_array_release(&results[n].made);
    }
    mc_record_free(results);
    return status;
}
