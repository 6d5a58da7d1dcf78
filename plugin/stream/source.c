#include "stream/source.h"

#include "array/kept_formula.h"
#include "surface/geometry.h"

#include <stdio.h>

static mc_status open_samples(const mc_volume_source *source, bool wants_formula, mc_slabs **slabs) {
    if (source->path) {
        mc_volume_options options = source->options;
        options.device = MC_CPU;
        return mc_slabs_open(source->path, &options, slabs);
    }
    MC_TRY(mc_surface_check_field(source->array));
    mc_array twin = {0};
    mc_status status = wants_formula ? mc_restore_formulas(source->array, &twin) : MC_OK;
    if (status == MC_OK) status = mc_slabs_of_array(wants_formula ? &twin : source->array, NULL, slabs);
    mc_array_release(&twin);
    MC_TRY(status);
    (*slabs)->info.frame = source->frame;
    return MC_OK;
}

static double spacing_along(const mc_affine *affine, int axis) {
    double x = affine->rows[0][axis], y = affine->rows[1][axis], z = affine->rows[2][axis];
    return sqrt(x * x + y * y + z * z);
}

mc_status mc_source_open(const mc_volume_source *source, const mc_stream_options *options, mc_slabs **slabs) {
    if (!source || !options) return mc_fail(MC_ERR_ARGUMENT, "the source or the options are NULL");
    mc_slabs *samples = NULL;
    MC_TRY(open_samples(source, options->surface.method == MC_DUAL && !source->smoothed, &samples));
    if (options->surface.affine) samples->info.affine = *options->surface.affine;
    if (source->unit) (void)snprintf(samples->info.unit, sizeof samples->info.unit, "%s", source->unit);
    if (!source->smoothed) {
        *slabs = samples;
        return MC_OK;
    }
    double sigma[3];
    for (int axis = 0; axis < 3; axis++)
        sigma[axis] = source->sigma[axis] / spacing_along(&samples->info.affine, axis);
    return mc_slabs_smoothed(samples, sigma, options->device, slabs);
}
