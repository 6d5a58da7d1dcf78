#include "shape/metric.h"

#include "kernels/common/shape/lines.h"
#include "shape/masks.h"
#include "volume/affine.h"
#include "volume/field.h"

/* Headers round their directions to float32, or to a few decimals. */
static const double RIGHT_ANGLE_COSINE = 1e-4;
/* Squared distances must fit in float32. */
static const double MOST_STEP_RATIO = 1e9;
/* So must the step that scales distances. */
static const double LEAST_STEP = 1e-30, GREATEST_STEP = 1e30;

static mc_status check_extents(const mc_array *mask) {
    MC_TRY(mc_field_check(mask));
    for (int axis = 0; axis < 3; axis++)
        if (mc_array_shape(mask)->extent[axis] > MC_LONGEST_LINE)
            return mc_fail(MC_ERR_SHAPE, "an axis can have at most %d samples, got an %s", MC_LONGEST_LINE,
                           mc_show_array(mask).text);
    return MC_OK;
}

static void find_shear(const mc_affine *affine, const mc_shape *shape, const mc_order *order,
                       const double steps[3], mc_metric *metric) {
    for (int one = 0; one < 3; one++)
        for (int other = 0; other < one; other++) {
            int a = order->axis[one], b = order->axis[other];
            double cosine = 0;
            for (int row = 0; row < 3; row++)
                cosine += affine->rows[row][a] / steps[one] * (affine->rows[row][b] / steps[other]);
            if (fabs(cosine) <= RIGHT_ANGLE_COSINE || shape->extent[a] < 2 || shape->extent[b] < 2) continue;
            metric->dots[one][other] = metric->dots[other][one] =
                cosine * (steps[one] / metric->step) * (steps[other] / metric->step);
            metric->shear_degrees = fmax(metric->shear_degrees, asin(fmin(fabs(cosine), 1)) * 180 / M_PI);
        }
}

mc_status mc_metric_of(const mc_array *mask, const mc_affine *affine, mc_metric *metric) {
    MC_TRY(check_extents(mask));
    MC_TRY(mc_affine_check(affine));
    mc_order order = mc_row_order(mask);
    double steps[3], inverse[3][3];
    for (int n = 0; n < 3; n++) {
        int axis = order.axis[n];
        steps[n] = hypot(hypot(affine->rows[0][axis], affine->rows[1][axis]), affine->rows[2][axis]);
    }
    *metric = (mc_metric){fmin(fmin(steps[0], steps[1]), steps[2])};
    if (fmax(fmax(steps[0], steps[1]), steps[2]) > MOST_STEP_RATIO * metric->step)
        return mc_fail(MC_ERR_ARGUMENT, "one spacing is more than %g times another", MOST_STEP_RATIO);

    find_shear(affine, mc_array_shape(mask), &order, steps, metric);
    mc_affine_invert(affine, inverse);
    for (int n = 0; n < 3; n++) {
        const double *row = inverse[order.axis[n]], ratio = steps[n] / metric->step;
        metric->dots[n][n] = ratio * ratio;
        /* An angle that counts as right may move a sheared ball's end a little. */
        metric->per_unit[n] = metric->shear_degrees == 0
                                  ? 1 / ratio
                                  : hypot(hypot(row[0], row[1]), row[2]) * metric->step * 1.001;
    }
    return MC_OK;
}

mc_status mc_square_metric_of(const mc_array *mask, const mc_affine *affine, mc_metric *metric) {
    MC_TRY(mc_metric_of(mask, affine, metric));
    if (metric->step < LEAST_STEP || metric->step > GREATEST_STEP)
        return mc_fail(MC_ERR_ARGUMENT, "the spacing must be from %g to %g", LEAST_STEP, GREATEST_STEP);
    if (metric->shear_degrees == 0) return MC_OK;
    return mc_fail(MC_ERR_ARGUMENT,
                   "the volume's axes are sheared by %.3g degrees; resample it onto a grid with right angles",
                   metric->shear_degrees);
}
