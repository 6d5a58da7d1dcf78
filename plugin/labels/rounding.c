#include "labels/rounding.h"

#include "array/apply.h"

/* Scaling labels to fill 8 bits moves each by up to 1/510 of the largest, and to fill 16 bits by less. */
static const double SHARE_OF_LARGEST = 1.0 / 500, FURTHEST = 0.2;

static mc_status largest_magnitude(const mc_array *volume, double *largest) {
    enum { ALL_AXES = 7 };
    mc_array found = {0};
    mc_scalar value = mc_real(NAN);
    mc_status status = mc_unary(MC_OP_ABS, volume, &found);
    if (status == MC_OK) status = mc_reduce(&found, MC_MAXIMUM, ALL_AXES, true, &found);
    if (status == MC_OK) status = mc_get(&found, (int64_t[3]){0}, &value);
    mc_array_release(&found);
    *largest = value.f;
    return status;
}

static mc_status lie_close(const mc_array *labels, const mc_array *rounded, bool *close) {
    mc_array errors = {0};
    double furthest = NAN, largest = NAN;
    mc_status status = mc_binary(MC_OP_SUB, labels, rounded, &errors);
    if (status == MC_OK) status = largest_magnitude(&errors, &furthest);
    if (status == MC_OK) status = largest_magnitude(labels, &largest);
    mc_array_release(&errors);
    *close = furthest <= FURTHEST && furthest <= SHARE_OF_LARGEST * largest;
    return status;
}

static mc_status stay_distinct(const mc_array *labels, bool *distinct) {
    mc_array values = {0}, numbers = {0};
    mc_status status = mc_unique(labels, &values);
    if (status == MC_OK) status = mc_unary(MC_OP_ROUND, &values, &numbers);
    if (status == MC_OK) status = mc_unique(&numbers, &numbers);
    *distinct = status == MC_OK && mc_array_size(&numbers) == mc_array_size(&values);
    mc_array_release(&numbers);
    mc_array_release(&values);
    return status;
}

mc_status mc_round_scaled_labels(const mc_array *labels, mc_array *rounded) {
    bool are_labels = false;
    mc_status status = mc_unary(MC_OP_ROUND, labels, rounded);
    if (status == MC_OK) status = lie_close(labels, rounded, &are_labels);
    if (status == MC_OK && are_labels) status = stay_distinct(labels, &are_labels);
    if (status != MC_OK || !are_labels) mc_array_release(rounded);
    return status;
}
