/* Smooths along one axis. Needs element_t, result_t, NUMBER_OF, TAKE and AXIS. `has_gaps`, unless it is null,
 * is set if a result is not finite. */
#include "kernels/cuda/volume/patch.cuh"

MC_INLINE result_t taken(element_t element) {
    result_t sample = (result_t)NUMBER_OF(element);
    return (result_t)TAKE(sample);
}

MC_KERNEL(MC_PATCH_THREADS)(MC_PARAMETER mc_smooth_request request, int *has_gaps) {
    int64_t at[3];
    if (!patch_position(request.extent, at)) return;
    int64_t position = (at[0] * request.extent[1] + at[1]) * request.extent[2] + at[2];
    int64_t stride = (AXIS < 1 ? request.extent[1] : 1) * (AXIS < 2 ? request.extent[2] : 1);
    int radius = (int)request.radius[AXIS];
    int reach_before = (int)MC_MIN(at[AXIS] + (AXIS == 0 ? request.before : 0), radius);
    int reach_after =
        (int)MC_MIN(request.extent[AXIS] - 1 - at[AXIS] + (AXIS == 0 ? request.after : 0), radius);
    const result_t *weights = (const result_t *)request.weights[AXIS];
    const element_t *before = (const element_t *)request.from + position, *after = before;

    result_t sum = weights[0] * taken(*before);
    for (int distance = 1; distance <= radius; distance++) {
        if (distance <= reach_before) before -= stride;
        if (distance <= reach_after) after += stride;
        sum = MC_ADD_PAIR(sum, weights[distance], taken(*before), taken(*after));
    }
    ((result_t *)request.out)[position] = sum;
    if (has_gaps && !MC_IS_PRESENT(sum)) *has_gaps = 1;
}
