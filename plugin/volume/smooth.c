/* Gaussian smoothing: works out the weights, and has a back end apply them. */
#include "volume/smooth.h"

#include "volume/devices.h"
#include "volume/field.h"

enum { SIGMAS_KEPT = 4 };

static int64_t reach_of(double sigma) { return (int64_t)(SIGMAS_KEPT * sigma + 0.5); }

/* From any sample, all distances of `extent - 1` or more end on the border, so they share one weight. */
static void fill_weights(double sigma, int64_t radius, double *weights) {
    memset(weights, 0, (size_t)(radius + 1) * sizeof *weights);
    double total = weights[0] = 1;
    for (int64_t distance = 1; radius > 0 && distance <= reach_of(sigma); distance++) {
        double deviation = (double)distance / sigma, weight = exp(-0.5 * deviation * deviation);
        weights[MC_MIN(distance, radius)] += weight;
        total += 2 * weight;
    }
    for (int64_t distance = 0; distance <= radius; distance++)
        weights[distance] /= total;
}

static mc_status plan_axis(double sigma, int axis, mc_smoother *smoother) {
    mc_smooth_request *request = &smoother->request;
    request->radius[axis] = MC_MIN(reach_of(sigma), request->extent[axis] - 1);
    mc_array exact = {0};
    void *data = NULL;
    mc_status status = mc_empty(&(mc_shape){1, {request->radius[axis] + 1}}, MC_FLOAT64, MC_CPU, &exact);
    if (status == MC_OK) status = mc_array_writable_data(&exact, &data);
    if (status == MC_OK) {
        fill_weights(sigma, request->radius[axis], data);
        status = mc_array_packed(&exact, mc_blended_dtype(smoother->dtype), smoother->device,
                                 &smoother->weights[axis], &request->weights[axis]);
    }
    mc_array_release(&exact);
    return status;
}

mc_status mc_sigma_check(const double sigma[3]) {
    for (int axis = 0; axis < 3; axis++)
        if (!(sigma[axis] >= 0 && sigma[axis] <= MC_MAX_SIGMA))
            return mc_fail(MC_ERR_ARGUMENT, "sigma along %c must be from 0 to %d samples", "xyz"[axis],
                           MC_MAX_SIGMA);
    return MC_OK;
}

mc_status mc_smoother_plan(const mc_shape *shape, const mc_order *order, mc_dtype dtype, mc_device device,
                           const double sigma[3], mc_smoother *smoother) {
    smoother->device = device;
    smoother->dtype = dtype;
    for (int axis = 0; axis < 3; axis++) {
        smoother->request.extent[axis] = shape->extent[order->axis[axis]];
        MC_TRY(plan_axis(sigma[order->axis[axis]], axis, smoother));
    }
    return MC_OK;
}

void mc_smoother_release(mc_smoother *smoother) {
    for (int axis = 0; axis < 3; axis++)
        mc_array_release(&smoother->weights[axis]);
}

mc_status mc_smooth_planes(const mc_smoother *smoother, int64_t first, int64_t count, const void *from,
                           void *out) {
    mc_smooth_request request = smoother->request;
    request.from = from;
    request.out = out;
    request.before = first;
    request.after = request.extent[0] - first - count;
    request.extent[0] = count;
    return mc_volume_of(smoother->device)->smooth(smoother->device, smoother->dtype, &request);
}

static mc_status smooth_into(const mc_array *field, const double sigma[3], const mc_order *order,
                             mc_array *result) {
    const mc_view *view = field->view;
    mc_array permuted = {0}, packed = {0};
    mc_smoother smoother = {0};
    const void *from = NULL;
    void *out = NULL;
    mc_status status = mc_permute(field, order->axis, &permuted);
    if (status == MC_OK) status = mc_array_packed(&permuted, view->dtype, view->device, &packed, &from);
    if (status == MC_OK) status = mc_array_writable_data(result, &out);
    if (status == MC_OK)
        status = mc_smoother_plan(&view->layout.shape, order, view->dtype, view->device, sigma, &smoother);
    if (status == MC_OK) status = mc_smooth_planes(&smoother, 0, smoother.request.extent[0], from, out);
    mc_smoother_release(&smoother);
    mc_array_release(&packed);
    mc_array_release(&permuted);
    return status;
}

mc_status mc_smooth(const mc_array *field, const double sigma[3], mc_array *out) {
    MC_TRY(mc_field_check(field));
    MC_TRY(mc_sigma_check(sigma));
    const mc_view *view = field->view;
    mc_order order = mc_layout_order(&view->layout);
    mc_array result = {0};
    MC_TRY(
        mc_array_allocate(&view->layout.shape, &order, mc_blended_dtype(view->dtype), view->device, &result));
    mc_status status = mc_array_size(field) > 0 ? smooth_into(field, sigma, &order, &result) : MC_OK;
    return mc_array_deliver(status, &result, out);
}
