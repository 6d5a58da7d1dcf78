/* The arithmetic of smoothing and interpolation, the same on every device. */
#pragma once
#include "common/types.h"

/* In both jobs, axes run from the slowest in the result's memory to the fastest. */
typedef struct {
    const void *from; /* packed */
    void *out;
    int64_t extent[3], radius[3];
    int64_t before, after;  /* the volume's planes on either side; `from` has those within the radius */
    const void *weights[3]; /* of the result's type, by distance from 0 to the radius */
} mc_smooth_job;

/* Adds the two samples at one distance. Their plain sum could overflow. */
#define MC_ADD_PAIR(sum, weight, before, after) ((sum) + ((weight) * (before) + (weight) * (after)))

/* A plain blur is not finite within reach of a sample that is not. There the result is the blur of the finite
 * samples' values over the blur of their presence (Knutsson and Westin, "Normalized and differential
 * convolution", 1993). Each sample decides for itself, so its bits do not depend on what else a slab holds.
 */
#define MC_IS_PRESENT(sample) ((sample) - (sample) == 0)
#define MC_TAKE_ALL(sample) (sample)
#define MC_TAKE_VALUE(sample) (MC_IS_PRESENT(sample) ? (sample) : 0)
#define MC_TAKE_PRESENCE(sample) (MC_IS_PRESENT(sample) ? 1 : 0)
#define MC_MENDED(sample, plain, values, presence) \
    (!MC_IS_PRESENT(sample) ? (sample) : MC_IS_PRESENT(plain) ? (plain) : (values) / (presence))

typedef struct {
    const void *from;
    int64_t strides[3];
    double last[3];      /* the offset of the field's last sample */
    double map[3][4];    /* from a point to an offset in the field */
    const double *at[3]; /* the points, packed; or NULL, and each is its own position in the result */
    void *out;
    int64_t extent[3];
    uint64_t outside; /* an element of the result's type */
} mc_probe_job;

/* An offset this near to a sample's is that sample's: mapping it has rounded, and its neighbour may be NaN.
 */
#define MC_SNAP 1e-9

typedef struct {
    double offset[3]; /* clamped to the field */
    int inside;
} mc_place;

MC_INLINE mc_place mc_place_of(const mc_probe_job *job, double u, double v, double w) {
    mc_place place;
    place.inside = 1;
    MC_UNROLL
    for (int axis = 0; axis < 3; axis++) {
        const double *row = job->map[axis];
        double offset = row[3] + row[0] * u + row[1] * v + row[2] * w, last = job->last[axis];
        place.inside &= (offset >= -0.5 - MC_SNAP) & (offset <= last + (0.5 + MC_SNAP));
        offset = offset > 0 ? offset : 0;
        place.offset[axis] = offset < last ? offset : last;
    }
    return place;
}

MC_INLINE int64_t mc_nearest_sample(const mc_probe_job *job, const mc_place *place) {
    int64_t sample = 0;
    MC_UNROLL
    for (int axis = 0; axis < 3; axis++)
        sample += (int32_t)(place->offset[axis] + (0.5 + MC_SNAP)) * job->strides[axis];
    return sample;
}

/* The samples around a place. Along an axis where it lies on a sample, both ends are that sample. */
typedef struct {
    int64_t first, step[3];
    double share[3];
} mc_surround;

MC_INLINE mc_surround mc_surround_of(const mc_probe_job *job, const mc_place *place) {
    mc_surround cell;
    cell.first = 0;
    MC_UNROLL
    for (int axis = 0; axis < 3; axis++) {
        int32_t low = (int32_t)(place->offset[axis] + MC_SNAP);
        int64_t stride = job->strides[axis];
        cell.share[axis] = place->offset[axis] - low;
        cell.first += low * stride;
        cell.step[axis] = cell.share[axis] > MC_SNAP ? stride : 0;
    }
    return cell;
}

/* Bit n of `corner` picks the far end of axis n. */
MC_INLINE int64_t mc_surround_sample(const mc_surround *cell, int corner) {
    return cell->first + (corner & 1 ? cell->step[0] : 0) + (corner & 2 ? cell->step[1] : 0) +
           (corner & 4 ? cell->step[2] : 0);
}

MC_INLINE double mc_mix(double low, double high, double share) {
    double mixed = low * (1 - share) + high * share;
    return low == high ? low : mixed;
}

MC_INLINE double mc_trilinear(const double corners[8], const double share[3]) {
    double near =
        mc_mix(mc_mix(corners[0], corners[1], share[0]), mc_mix(corners[2], corners[3], share[0]), share[1]);
    double far =
        mc_mix(mc_mix(corners[4], corners[5], share[0]), mc_mix(corners[6], corners[7], share[0]), share[1]);
    return mc_mix(near, far, share[2]);
}

/* A GPU block takes a patch of this many rows and columns from one plane of the result. */
enum { MC_PATCH_ROWS = 4, MC_PATCH_COLUMNS = 64, MC_PATCH_THREADS = MC_PATCH_ROWS * MC_PATCH_COLUMNS };
