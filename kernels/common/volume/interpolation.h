/* A field's values between its samples, with the same bits on every device. */
#pragma once
#include "kernels/common/core/intrinsic.h"
#include "kernels/common/core/types.h"

typedef struct {
    const void *from;
    int64_t strides[3];
    double last[3];    /* the offset of the field's last sample */
    double map[3][4];  /* from a point to an offset in the field */
    mc_result outside; /* an integer only for the nearest sample of a field that has no floats */
} mc_sampled_field;

/* The field at the positions of a result, whose axes run from the slowest in its memory to the fastest. */
typedef struct {
    mc_sampled_field field;
    void *out;
    int64_t extent[3];
    uint64_t outside; /* an element of the result's type */
} mc_probe_request;

/* An offset this near to a sample's is that sample's: mapping it has rounded, and its neighbour may be NaN.
 */
#define MC_SNAP 1e-9

typedef struct {
    double offset[3]; /* clamped to the field */
    int inside;
} mc_field_point;

MC_INLINE mc_field_point mc_field_point_of(const mc_sampled_field *field, double u, double v, double w) {
    mc_field_point place;
    place.inside = 1;
    MC_UNROLL
    for (int axis = 0; axis < 3; axis++) {
        const double *row = field->map[axis];
        double offset = row[3] + row[0] * u + row[1] * v + row[2] * w, last = field->last[axis];
        place.inside &= (offset >= -0.5 - MC_SNAP) & (offset <= last + (0.5 + MC_SNAP));
        offset = offset > 0 ? offset : 0;
        place.offset[axis] = offset < last ? offset : last;
    }
    return place;
}

MC_INLINE int64_t mc_nearest_sample(const mc_sampled_field *field, const mc_field_point *place) {
    int64_t sample = 0;
    MC_UNROLL
    for (int axis = 0; axis < 3; axis++)
        sample += (int32_t)(place->offset[axis] + (0.5 + MC_SNAP)) * field->strides[axis];
    return sample;
}

/* The samples around a place. Along an axis where it lies on a sample, both ends are that sample. */
typedef struct {
    int64_t first, step[3];
    double share[3];
} mc_surround;

MC_INLINE mc_surround mc_surround_of(const mc_sampled_field *field, const mc_field_point *place) {
    mc_surround cell;
    cell.first = 0;
    MC_UNROLL
    for (int axis = 0; axis < 3; axis++) {
        int32_t low = (int32_t)(place->offset[axis] + MC_SNAP);
        int64_t stride = field->strides[axis];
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

#define MC_AS_STORED(ID, ...) MC_STORED_##ID,
enum { MC_TYPES(MC_AS_STORED, ) MC_NEAREST = 16 };

#define MC_BLENDED(ID, name, T, kind, ...)                                                                  \
    case MC_STORED_##ID:                                                                                    \
        MC_UNROLL                                                                                           \
        for (int corner = 0; corner < 8; corner++)                                                          \
            corners[corner] =                                                                               \
                (double)MC_NUMBER_OF_##kind(((const T *)context->from)[mc_surround_sample(&cell, corner)]); \
        break;
#define MC_PICKED(ID, name, T, kind, member, Wide) \
    case MC_STORED_##ID: out->member = (Wide)MC_NUMBER_OF_##kind(((const T *)context->from)[sample]); break;

/* The field at the point in[0], in[1], in[2]. The variant is the field's MC_STORED_ type, plus MC_NEAREST for
 * the nearest sample in place of a blend. */
MC_INTRINSIC(mc_field_at, mc_sampled_field) {
    mc_field_point place = mc_field_point_of(context, in[0], in[1], in[2]);
    *out = context->outside;
    if (!place.inside) return;
    if (variant >= MC_NEAREST) {
        int64_t sample = mc_nearest_sample(context, &place);
        switch (variant - MC_NEAREST) {
            MC_INTEGER_TYPES(MC_PICKED, integer, int64_t)
            MC_PICKED(BOOL, , uint8_t, BOOL, integer, int64_t)
            MC_FLOAT_TYPES(MC_PICKED, real, double)
            MC_PICKED(FLOAT16, , uint16_t, HALF, real, double)
        }
        return;
    }
    mc_surround cell = mc_surround_of(context, &place);
    double corners[8] = {0};
    switch (variant) { MC_TYPES(MC_BLENDED, ) }
    out->real = mc_trilinear(corners, cell.share);
}
