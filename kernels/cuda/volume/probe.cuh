/* A field's value at one position of a result in each thread. Needs element_t, result_t, NUMBER_OF and
 * NEAREST. */
#include "kernels/common/volume/interpolation.h"
#include "kernels/cuda/volume/patch.cuh"

MC_INLINE result_t value_at(const mc_sampled_field *field, const mc_field_point *place) {
    const element_t *from = (const element_t *)field->from;
#if NEAREST
    return from[mc_nearest_sample(field, place)];
#else
    mc_surround cell = mc_surround_of(field, place);
    double corners[8];
    MC_UNROLL
    for (int corner = 0; corner < 8; corner++)
        corners[corner] = (double)NUMBER_OF(from[mc_surround_sample(&cell, corner)]);
    return (result_t)mc_trilinear(corners, cell.share);
#endif
}

MC_KERNEL(MC_PATCH_THREADS)(MC_PARAMETER mc_probe_request request) {
    int64_t at[3];
    if (!patch_position(request.extent, at)) return;
    int64_t position = (at[0] * request.extent[1] + at[1]) * request.extent[2] + at[2];
    mc_field_point place = mc_field_point_of(&request.field, (double)at[0], (double)at[1], (double)at[2]);
    result_t outside;
    memcpy(&outside, &request.outside, sizeof outside);
    ((result_t *)request.out)[position] = place.inside ? value_at(&request.field, &place) : outside;
}
