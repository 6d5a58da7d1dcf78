/* Gaussian smoothing: works out the weights, and has a back end apply them. */
#include "core/backend.h"
#include "ordering/operands.h"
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

static mc_status plan_axis(const mc_array *result, double sigma, int axis, mc_smooth_job *job,
                           mc_array *holder) {
    job->radius[axis] = MC_MIN(reach_of(sigma), job->extent[axis] - 1);
    mc_array exact = {0};
    void *data = NULL;
    mc_status status = mc_empty(&(mc_shape){1, {job->radius[axis] + 1}}, MC_FLOAT64, MC_CPU, &exact);
    if (status == MC_OK) status = mc_array_writable_data(&exact, &data);
    if (status == MC_OK) {
        fill_weights(sigma, job->radius[axis], data);
        status =
            mc_array_packed(&exact, result->view->dtype, result->view->device, holder, &job->weights[axis]);
    }
    mc_array_release(&exact);
    return status;
}

static mc_status smooth_into(const mc_array *field, const double sigma[3], const mc_order *order,
                             mc_array *result) {
    const mc_view *view = field->view;
    mc_array permuted = {0}, packed = {0}, weights[3] = {{0}};
    mc_smooth_job job = {0};
    mc_status status = mc_permute(field, order->axis, &permuted);
    if (status == MC_OK) status = mc_array_packed(&permuted, view->dtype, view->device, &packed, &job.from);
    if (status == MC_OK) status = mc_array_writable_data(result, &job.out);
    for (int axis = 0; axis < 3 && status == MC_OK; axis++) {
        job.extent[axis] = view->layout.shape.extent[order->axis[axis]];
        status = plan_axis(result, sigma[order->axis[axis]], axis, &job, &weights[axis]);
    }
    if (status == MC_OK)
        status = mc_backend_of(view->device)->volume->smooth(view->device, view->dtype, &job);
    for (int axis = 0; axis < 3; axis++)
        mc_array_release(&weights[axis]);
    mc_array_release(&packed);
    mc_array_release(&permuted);
    return status;
}

mc_status mc_smooth(const mc_array *field, const double sigma[3], mc_array *out) {
    MC_TRY(mc_field_check(field));
    for (int axis = 0; axis < 3; axis++)
        if (!(sigma[axis] >= 0 && sigma[axis] <= MC_MAX_SIGMA))
            return mc_fail(MC_ERR_ARGUMENT, "sigma along %c must be from 0 to %d samples", "xyz"[axis],
                           MC_MAX_SIGMA);
    const mc_view *view = field->view;
    mc_order order = mc_layout_order(&view->layout);
    mc_array result = {0};
    MC_TRY(
        mc_array_allocate(&view->layout.shape, &order, mc_blended_dtype(view->dtype), view->device, &result));
    mc_status status = mc_array_size(field) > 0 ? smooth_into(field, sigma, &order, &result) : MC_OK;
    return mc_array_deliver(status, &result, out);
}
