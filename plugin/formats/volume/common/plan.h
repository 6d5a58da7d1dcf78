/* Volume files: a header, then the samples with x the fastest. A format only plans the file. */
#pragma once
#include "formats/volume/common/description.h"

enum { MC_VOLUME_HEADER_SIZE = 1024 };

/* It starts as the volume that was given. A format changes what it cannot hold, without loss, or refuses. */
struct mc_volume_plan {
    mc_array data;  /* a view of the samples, with axes x, y, z */
    mc_dtype dtype; /* in the file */
    mc_affine affine;
    mc_frame frame;
    const char *unit; /* empty for none */
    mc_volume_save_options options;

    _Alignas(double) char header[MC_VOLUME_HEADER_SIZE]; /* starts zeroed */
    size_t header_size;
    char *appendix; /* from malloc, or NULL: the rest of a header of any length */
    size_t appendix_size;
};

/* Gives the samples on the host, in the file's order and as `dtype`. They last as long as the plan. */
mc_status mc_plan_samples(mc_volume_plan *plan, mc_dtype dtype, const void **samples);

/* How many angstroms the plan's unit is; 0 for none. Refuses a unit that is not a known length. */
mc_status mc_plan_unit(const mc_volume_plan *plan, const char *format, double *angstroms);
void mc_plan_scale(mc_volume_plan *plan, double factor);

/* Reorders and reverses the axes until the first lies along +x, the second in the xy plane towards +y, and
 * the third towards +z, as a crystal's cell does. Each sample keeps its place in the world. Refuses other
 * rotations. */
mc_status mc_plan_along_axes(mc_volume_plan *plan, const char *format);

/* Whether float32 holds a row of the affine so well that the origin moves by less than 1/1000 of a step. */
bool mc_float32_places(const mc_affine *affine, int row);
