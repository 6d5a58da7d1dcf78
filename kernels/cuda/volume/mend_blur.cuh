/* Mends a plain blur around samples that are not finite. Needs element_t, result_t and NUMBER_OF. */
#include "kernels/cuda/volume/patch.cuh"

MC_KERNEL(MC_PATCH_THREADS)
(MC_PARAMETER mc_smooth_request request, const result_t *values, const result_t *presence) {
    int64_t at[3];
    if (!patch_position(request.extent, at)) return;
    int64_t position = (at[0] * request.extent[1] + at[1]) * request.extent[2] + at[2];
    result_t sample = (result_t)NUMBER_OF(((const element_t *)request.from)[position]);
    result_t *out = (result_t *)request.out + position, plain = *out;
    *out = MC_MENDED(sample, plain, values[position], presence[position]);
}
