/* A field's value at one position of a result in each thread. Needs element_t, result_t, NUMBER_OF and
 * NEAREST. */
#include "common/interpolation.h"
#include "cuda/patch.cuh"

MC_INLINE result_t value_at(const mc_sampled_field *field, const mc_place *place) {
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

MC_KERNEL(MC_PATCH_THREADS)(MC_PARAMETER mc_probe_job job) {
    int64_t at[3];
    if (!patch_position(job.extent, at)) return;
    int64_t position = (at[0] * job.extent[1] + at[1]) * job.extent[2] + at[2];
    mc_place place = mc_place_of(&job.field, (double)at[0], (double)at[1], (double)at[2]);
    result_t outside;
    memcpy(&outside, &job.outside, sizeof outside);
    ((result_t *)job.out)[position] = place.inside ? value_at(&job.field, &place) : outside;
}
