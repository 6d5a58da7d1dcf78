/* Perlin's gradient noise, with his quintic blend (2002). It repeats the arithmetic of the formula in
 * lua/mooncube/volume/noise.lua, which kernels compile, in its order, so the bits are the same. */
#pragma once
#include "kernels/common/core/intrinsic.h"
#include "kernels/common/core/types.h"

enum { MC_NOISE_AXES = 4, MC_NOISE_CORNERS = 1 << MC_NOISE_AXES };

/* The variant is the number of axes, plus this for float32. */
enum { MC_NOISE_SINGLE = 8 };

typedef struct {
    uint64_t seed;
} mc_noise_source;

/* The finaliser of SplitMix64. */
MC_INLINE uint64_t mc_noise_hash(uint64_t hash, uint64_t coordinate) {
    hash += 0x9e3779b97f4a7c15ULL + coordinate;
    hash = (hash ^ hash >> 30) * 0xbf58476d1ce4e5b9ULL;
    hash = (hash ^ hash >> 27) * 0x94d049bb133111ebULL;
    return hash ^ hash >> 31;
}

/* A corner's number has a bit for each axis, and the last axis has the lowest. */
MC_INLINE int mc_noise_side(int corner, int axis, int axes) { return corner >> (axes - 1 - axis) & 1; }

#define MC_DEFINE_NOISE(T, floor_of, root_of)                                                              \
    /* Each corner has a plane through it, whose slope over its length is a unit vector. */                \
    typedef struct {                                                                                       \
        T first[MC_NOISE_AXES], slopes[MC_NOISE_CORNERS][MC_NOISE_AXES], lengths[MC_NOISE_CORNERS];        \
    } mc_noise_cell_##T;                                                                                   \
                                                                                                           \
    MC_INLINE void mc_find_noise_cell_##T(uint64_t seed, int axes, const double *point,                    \
                                          mc_noise_cell_##T *cell) {                                       \
        uint64_t hashes[MC_NOISE_CORNERS] = {mc_noise_hash(0, seed)};                                      \
        MC_UNROLL                                                                                          \
        for (int axis = 0; axis < axes; axis++) {                                                          \
            T first = cell->first[axis] = floor_of((T)point[axis]);                                        \
            uint64_t place = (uint64_t)MC_INTEGER_FROM_FLOAT(int64_t, first);                              \
            MC_UNROLL                                                                                      \
            for (int corner = (2 << axis) - 1; corner >= 0; corner--)                                      \
                hashes[corner] = mc_noise_hash(hashes[corner / 2], place + (uint64_t)(corner & 1));        \
        }                                                                                                  \
        MC_UNROLL                                                                                          \
        for (int corner = 0; corner < 1 << axes; corner++) {                                               \
            T square = 0;                                                                                  \
            MC_UNROLL                                                                                      \
            for (int axis = 0; axis < axes; axis++) {                                                      \
                T slope = cell->slopes[corner][axis] = (T)(int16_t)(hashes[corner] >> 16 * axis) + (T)0.5; \
                square += slope * slope;                                                                   \
            }                                                                                              \
            cell->lengths[corner] = root_of(square);                                                       \
        }                                                                                                  \
    }                                                                                                      \
                                                                                                           \
    MC_INLINE T mc_noise_fade_##T(T t) { return t * t * t * (t * (t * 6 - 15) + 10); }                     \
                                                                                                           \
    MC_INLINE T mc_noise_within_##T(const mc_noise_cell_##T *cell, int axes, const double *point) {        \
        T offsets[MC_NOISE_AXES], heights[MC_NOISE_CORNERS];                                               \
        MC_UNROLL                                                                                          \
        for (int axis = 0; axis < axes; axis++)                                                            \
            offsets[axis] = (T)point[axis] - cell->first[axis];                                            \
        MC_UNROLL                                                                                          \
        for (int corner = 0; corner < 1 << axes; corner++) {                                               \
            T height = 0;                                                                                  \
            MC_UNROLL                                                                                      \
            for (int axis = 0; axis < axes; axis++)                                                        \
                height +=                                                                                  \
                    cell->slopes[corner][axis] * (offsets[axis] - (T)mc_noise_side(corner, axis, axes));   \
            heights[corner] = height / cell->lengths[corner];                                              \
        }                                                                                                  \
        MC_UNROLL                                                                                          \
        for (int axis = axes - 1; axis >= 0; axis--) {                                                     \
            T share = mc_noise_fade_##T(offsets[axis]);                                                    \
            MC_UNROLL                                                                                      \
            for (int64_t edge = 0; edge < 1 << axis; edge++)                                               \
                heights[edge] = heights[2 * edge] * (1 - share) + heights[2 * edge + 1] * share;           \
        }                                                                                                  \
        return heights[0];                                                                                 \
    }                                                                                                      \
                                                                                                           \
    MC_INLINE T mc_noise_##T(uint64_t seed, int axes, const double *point) {                               \
        mc_noise_cell_##T cell;                                                                            \
        mc_find_noise_cell_##T(seed, axes, point, &cell);                                                  \
        return mc_noise_within_##T(&cell, axes, point);                                                    \
    }
MC_DEFINE_NOISE(float, floorf, sqrtf)
MC_DEFINE_NOISE(double, floor, sqrt)

MC_INLINE int mc_noise_axes(int variant) {
    return MC_MAX(MC_MIN(variant % MC_NOISE_SINGLE, MC_NOISE_AXES), 1);
}

MC_INTRINSIC(mc_noise_at, mc_noise_source, 4, 1) {
    int axes = mc_noise_axes(variant);
    out[0].real = variant & MC_NOISE_SINGLE ? mc_noise_float(context->seed, axes, in)
                                            : mc_noise_double(context->seed, axes, in);
}

/* Far more than float32 loses in all the steps of one value. */
#define MC_NOISE_ROUNDING 1e-4

/* Over the part of a box that lies in one cell. A plane is extreme at a corner of that part, and a blend at
 * an end of its share. */
MC_INLINE mc_interval mc_noise_over(const mc_noise_cell_double *cell, int axes, const mc_interval *box) {
    double ends[MC_NOISE_AXES][2] = {{0}}, low[MC_NOISE_CORNERS] = {0}, high[MC_NOISE_CORNERS] = {0};
    for (int axis = 0; axis < axes; axis++) {
        ends[axis][0] = MC_MAX(box[axis].low - cell->first[axis], 0);
        ends[axis][1] = MC_MIN(box[axis].high - cell->first[axis], 1);
        for (int corner = 0; corner < 1 << axes; corner++) {
            double slope = cell->slopes[corner][axis] / cell->lengths[corner];
            low[corner] += slope * (ends[axis][slope < 0] - mc_noise_side(corner, axis, axes));
            high[corner] += slope * (ends[axis][slope > 0] - mc_noise_side(corner, axis, axes));
        }
    }
    for (int axis = axes - 1; axis >= 0; axis--) {
        double least = mc_noise_fade_double(ends[axis][0]), most = mc_noise_fade_double(ends[axis][1]);
        for (int64_t edge = 0; edge < 1 << axis; edge++) {
            double low_rise = low[2 * edge + 1] - low[2 * edge],
                   high_rise = high[2 * edge + 1] - high[2 * edge];
            low[edge] = low[2 * edge] + low_rise * (low_rise < 0 ? most : least);
            high[edge] = high[2 * edge] + high_rise * (high_rise < 0 ? least : most);
        }
    }
    return mc_between(low[0] - MC_NOISE_ROUNDING, high[0] + MC_NOISE_ROUNDING);
}

/* No value passes half a cell's diagonal. A box that spans at most two cells along each axis gets closer
 * ones. */
MC_INTRINSIC_BOUNDS(mc_noise_at) {
    int axes = mc_noise_axes(variant), split = 0;
    bool is_bounded = true, is_small = true;
    for (int axis = 0; axis < axes; axis++) {
        double walls = floor(in[axis].high) - floor(in[axis].low);
        is_bounded &= mc_is_bounded(in[axis]);
        is_small &= walls >= 0 && walls <= 1 && mc_greatest_magnitude(in[axis]) < 0x1p52;
        split |= (walls == 1) << axis;
    }
    double reach = sqrt((double)axes) / 2 + MC_NOISE_ROUNDING;
    out[0] = mc_or_nan(mc_between(-reach, reach), !is_bounded);
    if (!is_bounded || !is_small) return;
    mc_interval hull = mc_no_values();
    for (int sides = 0; sides <= split; sides++) {
        if (sides & ~split) continue;
        double point[MC_NOISE_AXES] = {0};
        for (int axis = 0; axis < axes; axis++)
            point[axis] = sides >> axis & 1 ? in[axis].high : in[axis].low;
        mc_noise_cell_double cell = {{0}};
        mc_find_noise_cell_double(context->seed, axes, point, &cell);
        hull = mc_hull(hull, mc_noise_over(&cell, axes, in));
    }
    out[0] = mc_between(MC_MAX(hull.low, -reach), MC_MIN(hull.high, reach));
}
