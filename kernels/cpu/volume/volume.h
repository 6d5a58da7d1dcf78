#pragma once
#include "kernels/common/volume/interpolation.h"
#include "kernels/common/volume/volume.h"
#include "kernels/cpu/core/loops.h"

/* A line of rows that lie `stride` elements apart, seen from one of them. Past its ends, the end rows repeat.
 */
typedef struct {
    const void *centre;
    int64_t stride, before, after; /* the last two count the rows on each side */
} mc_row_stack;

/* out[n] is the weighted sum of element n of the rows within `radius` of the centre. */
typedef void (*mc_blur_loop)(void *out, mc_row_stack rows, const void *weights, int64_t radius,
                             int64_t count);

/* For a field of floats with samples that are not finite; see MC_MENDED. All but `samples` are of the
 * result's type. */
typedef struct {
    mc_blur_loop values, presence;
    bool (*is_finite)(const void *plain, int64_t count);
    void (*mend)(void *plain, const void *samples, const void *values, const void *presence, int64_t count);
} mc_gap_loops;

enum { MC_PROBE_POINTS = 256 };

/* Stores the field's value at up to MC_PROBE_POINTS points. */
typedef void (*mc_probe_loop)(const mc_probe_request *request, const double *const at[3], void *out,
                              int count);
typedef void (*mc_points_loop)(const mc_sampled_field *field, const double *const at[3], mc_result *out,
                               int count);

/* Each by the field's mc_dtype, but for the last two: those give the first result of mc_field_blend and of
 * mc_field_nearest, by their variant. */
typedef struct {
    mc_blur_loop blur[MC_DTYPE_COUNT];
    mc_probe_loop trilinear[MC_DTYPE_COUNT], nearest[MC_DTYPE_COUNT];
    mc_gap_loops gaps[MC_DTYPE_COUNT];
    mc_points_loop blend_points[MC_STORED_TYPES], pick_points[MC_STORED_TYPES];
} mc_volume_loops;
MC_DECLARE_FOR_EACH_ISA(mc_volume_loops, mc_volume_loops);
