/* How a pass reads a few samples for each of its items. It reads a stored field where it lies. For any other,
 * an earlier pass lists the points of a batch of items, and the field's program is run on that list. */
#pragma once
#include "kernels/common/surface/cells.h"

/* A sample's indices along i, j and k, and for a formula a way from there, in steps. */
typedef struct {
    int32_t at[3];
    float offset[3];
} mc_spot;

typedef struct {
    const void *values; /* the field's, or those at the spots */
    int type;
    int64_t strides[3];
    mc_spot *spots; /* NULL for a stored field */
    int64_t first;  /* the batch's first item */
} mc_sampling;

MC_INLINE bool mc_is_usable(const mc_lattice *lattice, mc_grid_point point) {
    return mc_point_is_usable(lattice, point.at[0], point.at[1], point.at[2]);
}

MC_INLINE mc_spot mc_spot_at(const mc_lattice *lattice, mc_grid_point point) {
    int32_t border = lattice->border;
    mc_spot spot = {{point.at[0] - border, point.at[1] - border, point.at[2] - border}, {0, 0, 0}};
    return spot;
}

MC_INLINE int64_t mc_stored_offset(const mc_sampling *from, const mc_lattice *lattice, mc_grid_point point) {
    mc_spot spot = mc_spot_at(lattice, point);
    return spot.at[0] * from->strides[0] + spot.at[1] * from->strides[1] + spot.at[2] * from->strides[2];
}

MC_INLINE void mc_read_heights(const mc_sampling *from, const mc_level *level, int64_t first,
                               const int64_t *offsets, int count, double *heights) {
#define MC_READ_AS(id, name, T, kind, ...)                                                           \
    case MC_STORED_##id:                                                                             \
        MC_UNROLL                                                                                    \
        for (int n = 0; n < count; n++)                                                              \
            heights[n] = MC_HEIGHT_##kind(T, ((const T *)from->values + first)[offsets[n]], *level); \
        break;
    switch (from->type) {
    default: MC_NUMBER_TYPES(MC_READ_AS, )
    }
}

/* The height at a point, which has that position in the batch's list. It is NaN where there is no sample. */
MC_INLINE double mc_height_at(const mc_sampling *from, const mc_lattice *lattice, const mc_level *level,
                              mc_grid_point point, int64_t position) {
    if (!mc_is_usable(lattice, point)) return NAN;
    int64_t offset = from->spots ? position : mc_stored_offset(from, lattice, point);
    double height;
    mc_read_heights(from, level, 0, &offset, 1, &height);
    return height;
}
