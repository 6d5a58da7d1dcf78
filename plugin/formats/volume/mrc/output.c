/* The header of an MRC2014 map. */
#include <float.h>
#include <stdio.h>

#include "formats/volume/mrc/mrc.h"

static double length_of(const mc_affine *affine, int axis) {
    return hypot(hypot(affine->rows[0][axis], affine->rows[1][axis]), affine->rows[2][axis]);
}

static double degrees_between(const mc_affine *affine, int a, int b) {
    double cosine = 0;
    for (int row = 0; row < 3; row++)
        cosine += affine->rows[row][a] / length_of(affine, a) * affine->rows[row][b] / length_of(affine, b);
    return acos(cosine) * 180 / M_PI;
}

static mc_status set_geometry(const mc_volume_plan *plan, mc_mrc_header *header) {
    const mc_affine *affine = &plan->affine;
    for (int axis = 0; axis < 3; axis++) {
        int64_t extent = mc_array_shape(&plan->data)->extent[axis];
        if (extent > INT32_MAX)
            return mc_fail(MC_ERR_SHAPE, "MRC holds at most %d samples along an axis", INT32_MAX);
        header->extent[axis] = header->intervals[axis] = (int32_t)extent;
        header->axes[axis] = axis + 1;
        header->cell[axis] = (float)(length_of(affine, axis) * (double)extent);
        header->angles[axis] = (float)degrees_between(affine, (axis + 1) % 3, (axis + 2) % 3);
        header->origin[axis] = (float)affine->rows[axis][3];
        if (!isnormal(header->cell[axis]) || !mc_float32_places(affine, axis))
            return mc_fail(MC_ERR_UNSUPPORTED,
                           "MRC keeps the cell and origin as float32, which would move the samples; save as "
                           ".nii or .nrrd");
    }
    return MC_OK;
}

/* Sums are of differences from the first sample, which keeps the variance accurate far from zero. */
typedef struct {
    double least, most, first, sum, squares;
    bool lossy; /* as float32 */
} summary;

#define SUMMARY_CASE(id, name, T, kind, unused)                                          \
    case MC_##id:                                                                        \
        all.first = (double)MC_NUMBER_OF_##kind(*(const T *)samples);                    \
        for (const T *sample = samples, *end = sample + count; sample < end; sample++) { \
            double value = (double)MC_NUMBER_OF_##kind(*sample);                         \
            all.least = value < all.least ? value : all.least;                           \
            all.most = value > all.most ? value : all.most;                              \
            all.sum += value - all.first;                                                \
            all.squares += (value - all.first) * (value - all.first);                    \
            if (sizeof(T) >= sizeof(float) && MC_##id != MC_FLOAT32 && !isnan(value))    \
                all.lossy |= (long double)(float)value != (long double)*sample;          \
        }                                                                                \
        break;

static summary summarise(const void *samples, int64_t count, mc_dtype dtype) {
    summary all = {.least = INFINITY, .most = -INFINITY};
    switch (dtype) {
        MC_TYPES(SUMMARY_CASE, )
    default: break;
    }
    return all;
}

static void set_statistics(const summary *all, double count, mc_mrc_header *header) {
    double shift = all->sum / count, variance = all->squares / count - shift * shift;
    /* Values that contradict each other mean that they are unknown. */
    bool known = isfinite(variance);
    header->least = known ? (float)all->least : 0;
    header->most = known ? (float)all->most : -1;
    header->mean = known ? (float)(all->first + shift) : -2;
    header->deviation = known ? (float)sqrt(fmax(variance, 0)) : -1;
}

/* Mode 0 is signed, and many readers lack float16. */
static int choose_mode(mc_dtype *dtype) {
    switch (*dtype) {
    case MC_BOOL:
    case MC_INT8: *dtype = MC_INT8; return MC_MRC_INT8;
    case MC_INT16: return MC_MRC_INT16;
    case MC_UINT8:
    case MC_UINT16: *dtype = MC_UINT16; return MC_MRC_UINT16;
    default: *dtype = MC_FLOAT32; return MC_MRC_FLOAT32;
    }
}

mc_status mc_plan_mrc(mc_volume_plan *plan) {
    mc_mrc_header header = {.space_group = 1,
                            .version = 20140,
                            .mark = {'M', 'A', 'P', ' '},
                            .machine_stamp = {0x44, 0x44},
                            .label_count = 1};
    snprintf(header.labels[0], sizeof header.labels[0], "%s", mc_mrc_label(plan->frame));
    double angstroms;
    MC_TRY(mc_plan_unit(plan, "MRC", &angstroms));
    if (angstroms != 0) mc_plan_scale(plan, angstroms);
    MC_TRY(mc_plan_along_axes(plan, "MRC"));
    MC_TRY(set_geometry(plan, &header));

    const void *samples;
    MC_TRY(mc_plan_samples(plan, plan->dtype, &samples));
    int64_t count = mc_array_size(&plan->data);
    summary all = summarise(samples, count, plan->dtype);
    if (all.lossy)
        return mc_fail(MC_ERR_TYPE,
                       "MRC has no %s, and float32 would round these samples; use astype, or save as .nii or "
                       ".nrrd",
                       mc_dtypes[plan->dtype].name);
    set_statistics(&all, (double)count, &header);
    header.mode = choose_mode(&plan->dtype);
    memcpy(plan->header, &header, sizeof header);
    plan->header_size = sizeof header;
    return MC_OK;
}
