/* The boxes that pruning splits a lattice into. One of level 0 is a brick of 8^3 points, and each level
 * doubles the side. Coordinates count the lattice's border. */
#pragma once
#include "kernels/common/array/rounding.h"
#include "kernels/common/array/tape.h"

enum {
    MC_BRICK_BITS = 3,
    MC_BRICK_SIDE = 1 << MC_BRICK_BITS,
    MC_BRICK_SAMPLES = MC_BRICK_SIDE * MC_BRICK_SIDE * MC_BRICK_SIDE,
    MC_REGION_LEVEL = 3, /* a region is as long as a word, and holds 8^3 bricks */
    MC_REGION_BITS = MC_BRICK_BITS + MC_REGION_LEVEL
};

/* A box's verdict is one of these, or its number among those of its level where the surface may be. The last
 * is for an open surface: some samples may be NaN, and the others lie on one side, so no cell there counts.
 */
enum { MC_ALL_BELOW = -1, MC_ALL_ABOVE = -2, MC_AS_IF_MISSING = -3 };

typedef struct {
    int32_t extent[3]; /* in samples */
    int32_t border;
    int32_t reach; /* a box is judged together with this many samples around it */
} mc_box_grid;

typedef struct {
    int32_t at[3];          /* in boxes */
    uint32_t first, length; /* of its tape */
} mc_taped_box;

MC_INLINE int32_t mc_boxes_along(const mc_box_grid *grid, int level, int axis) {
    return (int32_t)((grid->extent[axis] + 2LL * grid->border - 1) >> (MC_BRICK_BITS + level)) + 1;
}

MC_INLINE int32_t mc_nearest_in_grid(const mc_box_grid *grid, int axis, int64_t point) {
    return (int32_t)MC_MIN(MC_MAX(point - grid->border, 0), grid->extent[axis] - 1);
}

typedef struct {
    int32_t first[3], last[3];
} mc_sample_box;

MC_INLINE mc_sample_box mc_samples_near(const mc_box_grid *grid, int level, const int32_t at[3]) {
    mc_sample_box box;
    int64_t side = (int64_t)MC_BRICK_SIDE << level;
    MC_UNROLL
    for (int axis = 0; axis < 3; axis++) {
        box.first[axis] = mc_nearest_in_grid(grid, axis, at[axis] * side - grid->reach);
        box.last[axis] = mc_nearest_in_grid(grid, axis, at[axis] * side + side - 1 + grid->reach);
    }
    return box;
}

/* The least and greatest elements of a stored input in a box, out of order if all are NaN. */
MC_SELDOM mc_interval mc_scan_input(const mc_tape_input *input, mc_sample_box box) {
    const int64_t *strides = input->strides;
    mc_interval range = mc_no_values();
    for (int32_t i = box.first[0]; i <= (strides[0] ? box.last : box.first)[0]; i++)
        for (int32_t j = box.first[1]; j <= (strides[1] ? box.last : box.first)[1]; j++)
            for (int32_t k = box.first[2]; k <= (strides[2] ? box.last : box.first)[2]; k++) {
                int64_t offset = input->offset + i * strides[0] + j * strides[1] + k * strides[2];
                range = mc_including(range, mc_stored_as_double((int)input->type, input->data, offset));
            }
    return range;
}

/* What mc_scan_input gives for each stored input in each box of one level. An input's table has only the
 * axes that it varies along. */
typedef struct {
    mc_interval *ranges;
    const int64_t *starts; /* of each input's table, and the end */
} mc_input_ranges;

MC_INLINE int32_t mc_ranges_along(const mc_box_grid *grid, int level, const mc_tape_input *input, int axis) {
    return input->strides[axis] ? mc_boxes_along(grid, level, axis) : 1;
}

MC_INLINE int64_t mc_range_place(const mc_box_grid *grid, int level, const mc_tape_input *input,
                                 const int32_t at[3]) {
    int64_t place = 0;
    MC_UNROLL
    for (int axis = 0; axis < 3; axis++)
        if (input->strides[axis]) place = place * mc_boxes_along(grid, level, axis) + at[axis];
    return place;
}
