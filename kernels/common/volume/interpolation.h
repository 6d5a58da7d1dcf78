/* A field's values between its samples, with the same bits on every device. */
#pragma once
#include "kernels/common/array/rounding.h"
#include "kernels/common/core/intrinsic.h"
#include "kernels/common/core/types.h"
#include "kernels/common/volume/compact.h"

typedef struct {
    const void *from;
    int64_t strides[3];
    double last[3];    /* the offset of the field's last sample */
    double map[3][4];  /* from a point to an offset in the field */
    mc_result outside; /* an integer only for the nearest sample of a field that has no floats */
    int64_t first;     /* a compact field's first place; its strides are in places too */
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
    double offset[3], beyond[3]; /* clamped to the field, and what that has taken off */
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
        double raised = offset > 0 ? offset : 0;
        place.offset[axis] = raised < last ? raised : last;
        place.beyond[axis] = offset - place.offset[axis];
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

/* The cell whose slopes count at a place. On a sample that is the cell after it, if there is one. */
typedef struct {
    int32_t low[3];
    double share[3];
    int is_sloped[3]; /* not in the half step past the border, where the value stays */
} mc_field_cell;

MC_INLINE mc_field_cell mc_field_cell_of(const mc_sampled_field *field, const mc_field_point *place) {
    mc_field_cell cell;
    MC_UNROLL
    for (int axis = 0; axis < 3; axis++) {
        double offset = place->offset[axis], last = field->last[axis];
        int32_t sample = (int32_t)(offset + MC_SNAP);
        cell.low[axis] = MC_MAX(MC_MIN(sample, (int32_t)last - 1), 0);
        cell.share[axis] = (offset - sample > MC_SNAP ? offset : sample) - cell.low[axis];
        cell.is_sloped[axis] = (last > 0) & (fabs(place->beyond[axis]) <= MC_SNAP);
    }
    return cell;
}

/* The variant of these intrinsics is the field's type, plus MC_STORED_TYPES if it is compact. */
MC_INLINE int64_t mc_sample_in_memory(const mc_sampled_field *field, int variant, int64_t sample) {
    if (variant < MC_STORED_TYPES) return sample;
    return mc_compact_locate_place((const mc_compact_header *)field->from, field->first + sample);
}

#define MC_READ_CORNERS(ID, name, T, kind, ...)                                                       \
    case MC_STORED_##ID:                                                                              \
        MC_UNROLL                                                                                     \
        for (int corner = 0; corner < 8; corner++)                                                    \
            corners[corner] = (double)MC_NUMBER_OF_##kind(((const T *)field->from)[samples[corner]]); \
        break;

MC_INLINE void mc_read_corners(const mc_sampled_field *field, int variant, const mc_surround *cell,
                               double corners[8]) {
    int64_t samples[8];
    MC_UNROLL
    for (int corner = 0; corner < 8; corner++)
        samples[corner] = mc_sample_in_memory(field, variant, mc_surround_sample(cell, corner));
    switch (variant % MC_STORED_TYPES) {
    default: MC_TYPES(MC_READ_CORNERS, )
    }
}

/* The member of a result that takes a sample of each kind. */
#define MC_MEMBER_BOOL integer
#define MC_MEMBER_SIGNED integer
#define MC_MEMBER_UNSIGNED integer
#define MC_MEMBER_HALF real
#define MC_MEMBER_FLOAT real
#define MC_READ_SAMPLE(ID, name, T, kind, ...)                                                         \
    case MC_STORED_##ID:                                                                               \
        out[0].MC_MEMBER_##kind =                                                                      \
            MC_LIKE(out[0].MC_MEMBER_##kind, MC_NUMBER_OF_##kind(((const T *)context->from)[sample])); \
        break;

/* The blend at a point, and whether the point is inside. */
MC_INTRINSIC(mc_field_blend, mc_sampled_field, 3, 2) {
    mc_field_point place = mc_field_point_of(context, in[0], in[1], in[2]);
    out[0] = context->outside;
    out[1].integer = place.inside;
    if (!place.inside) return;
    mc_surround cell = mc_surround_of(context, &place);
    double corners[8];
    mc_read_corners(context, variant, &cell, corners);
    out[0].real = mc_trilinear(corners, cell.share);
}

/* The same for the nearest sample. */
MC_INTRINSIC(mc_field_nearest, mc_sampled_field, 3, 2) {
    mc_field_point place = mc_field_point_of(context, in[0], in[1], in[2]);
    out[0] = context->outside;
    out[1].integer = place.inside;
    if (!place.inside) return;
    int64_t sample = mc_sample_in_memory(context, variant, mc_nearest_sample(context, &place));
    switch (variant % MC_STORED_TYPES) { MC_TYPES(MC_READ_SAMPLE, ) }
}

enum { MC_MOST_BOUNDED_SAMPLES = 8192 };

/* Reads the samples around the points of a box, unless they are many. `outside` is the value beyond the
 * field. */
MC_SELDOM mc_interval mc_samples_around(const mc_sampled_field *field, int variant, const mc_interval *in,
                                        double outside) {
    int type = variant % MC_STORED_TYPES;
    int32_t first[3], last[3];
    bool may_be_outside = false;
    double count = 1;
    for (int axis = 0; axis < 3; axis++) {
        if (!mc_is_bounded(in[axis])) return mc_anything();
        const double *row = field->map[axis];
        double low = row[3], high = row[3], end = field->last[axis];
        for (int n = 0; n < 3; n++) {
            low += row[n] * (row[n] < 0 ? in[n].high : in[n].low);
            high += row[n] * (row[n] < 0 ? in[n].low : in[n].high);
        }
        if (!mc_is_bounded(mc_between(low, high)) || !(low <= high)) return mc_anything();
        may_be_outside |= low < -0.5 || high > end + 0.5;
        first[axis] = (int32_t)MC_MIN(MC_MAX(low, 0), end);
        last[axis] = (int32_t)MC_MIN(MC_MAX(high + 1, 0), end);
        count *= last[axis] - first[axis] + 1;
    }
    if (count > MC_MOST_BOUNDED_SAMPLES) return mc_anything();
    mc_interval range = may_be_outside ? mc_including(mc_no_values(), outside) : mc_no_values();
    for (int64_t i = first[0]; i <= last[0]; i++)
        for (int64_t j = first[1]; j <= last[1]; j++)
            for (int64_t k = first[2]; k <= last[2]; k++) {
                int64_t offset = i * field->strides[0] + j * field->strides[1] + k * field->strides[2];
                double sample =
                    mc_stored_as_double(type, field->from, mc_sample_in_memory(field, variant, offset));
                range = mc_including(range, type == MC_STORED_BOOL ? sample != 0 : sample);
            }
    return range.low <= range.high ? range : mc_or_nan(mc_between(0, 0), true);
}

/* A blend of unequal samples may round to just beyond them. */
MC_INTRINSIC_BOUNDS(mc_field_blend) {
    mc_interval range = mc_samples_around(context, variant, in, context->outside.real);
    double error = range.low < range.high ? 0x1p-46 * mc_greatest_magnitude(range) + 0x1p-1020 : 0;
    if (error < 0x1p970)
        out[0] = mc_or_nan(mc_between(range.low - error, range.high + error), range.may_be_nan);
}

MC_INTRINSIC_BOUNDS(mc_field_nearest) {
    int type = variant % MC_STORED_TYPES;
    if (type == MC_STORED_UINT64) return; /* its results are read as signed */
    out[0] =
        mc_samples_around(context, variant, in,
                          mc_is_real_type(type) ? context->outside.real : (double)context->outside.integer);
}

/* An end that has no share stays out, as it may be NaN. */
MC_INLINE double mc_mix_present(double low, double high, double share) {
    return share == 0 ? low : share == 1 ? high : mc_mix(low, high, share);
}

/* The derivatives of the blend along the world's axes, and whether the point is inside. */
MC_INTRINSIC(mc_field_slope, mc_sampled_field, 3, 4) {
    mc_field_point place = mc_field_point_of(context, in[0], in[1], in[2]);
    out[0] = out[1] = out[2] = context->outside;
    out[3].integer = place.inside;
    if (!place.inside) return;
    mc_field_cell cell = mc_field_cell_of(context, &place);
    mc_surround around = {0};
    MC_UNROLL
    for (int axis = 0; axis < 3; axis++) {
        around.first += cell.low[axis] * context->strides[axis];
        around.step[axis] = context->last[axis] > 0 ? context->strides[axis] : 0;
        out[axis].real = 0;
    }
    double corners[8];
    mc_read_corners(context, variant, &around, corners);
    MC_UNROLL
    for (int axis = 0; axis < 3; axis++) {
        int second = (axis + 1) % 3, third = (axis + 2) % 3;
        double rises[4];
        MC_UNROLL
        for (int edge = 0; edge < 4; edge++) {
            int start = (edge & 1) << second | edge >> 1 << third;
            rises[edge] = corners[start | 1 << axis] - corners[start];
        }
        double slope =
            mc_mix_present(mc_mix_present(rises[0], rises[1], cell.share[second]),
                           mc_mix_present(rises[2], rises[3], cell.share[second]), cell.share[third]);
        MC_UNROLL
        for (int along = 0; along < 3; along++) {
            double factor = context->map[axis][along];
            out[along].real += cell.is_sloped[axis] && factor != 0 ? slope * factor : 0;
        }
    }
}

/* For gradients: the cell's first sample, from 1, or zeros outside; the shares; a bit for each sloped axis.
 */
MC_INTRINSIC(mc_field_cell_at, mc_sampled_field, 3, 7) {
    mc_field_point place = mc_field_point_of(context, in[0], in[1], in[2]);
    mc_field_cell cell = mc_field_cell_of(context, &place);
    out[6].integer = 0;
    MC_UNROLL
    for (int axis = 0; axis < 3; axis++) {
        out[axis].integer = place.inside ? cell.low[axis] + 1 : 0;
        out[3 + axis].real = cell.share[axis];
        out[6].integer |= cell.is_sloped[axis] << axis;
    }
}
