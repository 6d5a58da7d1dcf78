#include "network/prepare.h"

#include "array/evaluate.h"
#include "network/activation.h"

/* What keeps a layer's packed numbers alive. */
typedef struct {
    mc_array weights, bias;
} holder;

mc_status mc_blame_layer(mc_status status, const mc_layer *layers, int n) {
    if (status == MC_OK) return status;
    if (layers[n].name) return mc_fail(status, "%s: %s", layers[n].name, mc_last_error());
    return mc_fail(status, "layers[%d]: %s", n, mc_last_error());
}

static mc_status check_parameters(const mc_array *x, const mc_layer *layer) {
    MC_TRY(mc_array_check_alive(layer->weights));
    MC_TRY(mc_array_check_same_device(x, layer->weights));
    const mc_shape *shape = mc_array_shape(layer->weights);
    if (shape->ndim != 2)
        return mc_fail(MC_ERR_SHAPE, "the weights must be (outputs, inputs), not an %s",
                       mc_show_array(layer->weights).text);
    if (!layer->bias) return MC_OK;
    MC_TRY(mc_array_check_alive(layer->bias));
    MC_TRY(mc_array_check_same_device(x, layer->bias));
    if (mc_shape_equal(mc_array_shape(layer->bias), &(mc_shape){1, {shape->extent[0]}})) return MC_OK;
    return mc_fail(MC_ERR_SHAPE, "weights of shape %s need a bias of shape {%lld}, not %s",
                   mc_show_shape(shape).text, (long long)shape->extent[0],
                   mc_show_shape(mc_array_shape(layer->bias)).text);
}

static mc_dtype promote_with(mc_dtype dtype, const mc_array *a, bool floats) {
    return a && mc_is_float(a->view->dtype) == floats ? mc_promote(dtype, a->view->dtype) : dtype;
}

mc_status mc_mlp_dtype(const mc_array *x, const mc_layer *layers, int count, mc_dtype *result,
                       mc_dtype *working) {
    MC_TRY(mc_array_check_alive(x));
    if (count < 1) return mc_fail(MC_ERR_ARGUMENT, "expected at least one layer");
    for (int n = 0; n < count; n++)
        MC_TRY(mc_blame_layer(check_parameters(x, &layers[n]), layers, n));
    mc_dtype dtype = MC_BOOL;
    for (int floats = 1; floats >= 0; floats--) { /* floats first, since promotion is not associative */
        dtype = promote_with(dtype, x, floats);
        for (int n = 0; n < count; n++)
            dtype = promote_with(promote_with(dtype, layers[n].weights, floats), layers[n].bias, floats);
    }
    *result = mc_is_float(dtype) ? dtype : MC_FLOAT64;
    *working = mc_working_dtype(*result);
    return MC_OK;
}

/* Turns the shape of a layer's input into that of its output. */
static mc_status pass_shape(const mc_layer *layer, mc_shape *shape) {
    const mc_shape *weights = mc_array_shape(layer->weights);
    if (shape->ndim == 0 || shape->extent[shape->ndim - 1] != weights->extent[1])
        return mc_fail(MC_ERR_SHAPE, "weights of shape %s take (..., %lld), but the input has shape %s",
                       mc_show_shape(weights).text, (long long)weights->extent[1], mc_show_shape(shape).text);
    shape->extent[shape->ndim - 1] = weights->extent[0];
    return MC_OK;
}

mc_status mc_network_shape(const mc_array *x, const mc_layer *layers, int count, mc_shape *shape) {
    MC_TRY(mc_array_check_untracked(x));
    *shape = *mc_array_shape(x);
    for (int n = 0; n < count; n++) {
        MC_TRY(mc_array_check_untracked(layers[n].weights));
        if (layers[n].bias) MC_TRY(mc_array_check_untracked(layers[n].bias));
        MC_TRY(mc_blame_layer(pass_shape(&layers[n], shape), layers, n));
    }
    return MC_OK;
}

/* A layer without inputs gets one, of weight zero. */
static mc_status prepare_layer(const mc_network_request *request, const mc_layer *given, holder *held,
                               mc_network_layer *layer) {
    const mc_array *weights = given->weights;
    layer->outputs = mc_array_shape(weights)->extent[0];
    layer->inputs = MC_MAX(mc_array_shape(weights)->extent[1], 1);
    if (mc_array_size(weights) == 0) {
        mc_scalar zero = mc_real(0);
        MC_TRY(mc_full(&(mc_shape){2, {layer->outputs, 1}}, &zero, request->dtype, request->device,
                       &held->weights));
        weights = &held->weights;
    }
    MC_TRY(mc_array_packed(weights, request->dtype, request->device, &held->weights, &layer->weights));
    if (given->bias)
        MC_TRY(mc_array_packed(given->bias, request->dtype, request->device, &held->bias, &layer->bias));
    if (!given->activation) return MC_OK;
    return mc_plan_activation(given->probe, given->activation, request->dtype, request->device, layer,
                              &layer->activation);
}

mc_status mc_plan_features(const mc_array *a, const mc_network_request *request, mc_program *program) {
    mc_value *value = a->view->storage->value;
    if (value->expression && value->expression->is_long)
        MC_TRY(mc_value_evaluate(value)); /* a GPU compiles it */
    int last = mc_array_shape(a)->ndim - 1;
    mc_order features_first = mc_row_major;
    for (int place = 0; place <= last; place++)
        features_first.axis[place] = place == 0 ? last : place - 1;
    return mc_plan_array(a, &features_first, request->dtype, MC_STAY_LAZY, program);
}

static holder *holders_of(const mc_network_request *request) {
    return (holder *)(request->layers + request->count);
}

mc_status mc_network_open(const mc_array *x, const mc_layer *layers, int first, mc_network_request *request) {
    size_t bytes = (size_t)request->count * (sizeof(mc_network_layer) + sizeof(holder));
    request->layers = mc_record_allocate(bytes);
    if (!request->layers) return MC_ERR_MEMORY;
    memset(request->layers, 0, bytes);
    for (int n = 0; n < request->count; n++) {
        mc_network_layer *layer = &request->layers[n];
        mc_status status = prepare_layer(request, &layers[first + n], &holders_of(request)[n], layer);
        MC_TRY(mc_blame_layer(status, layers, first + n));
        request->widest = MC_MAX(request->widest, MC_MAX(layer->inputs, layer->outputs));
    }
    return mc_plan_features(x, request, &request->input);
}

void mc_network_close(mc_network_request *request) {
    mc_program_free(&request->input);
    mc_program_free(&request->incoming);
    for (int n = 0; request->layers && n < request->count; n++) {
        mc_program_free(&request->layers[n].activation);
        mc_program_free(&request->layers[n].slope);
        mc_array_release(&holders_of(request)[n].weights);
        mc_array_release(&holders_of(request)[n].bias);
    }
    mc_record_free(request->layers);
}
