/* A pruned field: a verdict on each region, one on each brick of the regions that are kept, and the samples
 * of the bricks that are kept. */
#pragma once
#include "kernels/common/surface/boxes.h"

typedef struct {
    int32_t *regions; /* row-major */
    int32_t *bricks;  /* row-major within each kept region */
    int64_t regions_along[3];
} mc_brick_directory;

MC_INLINE int32_t mc_region_verdict(const mc_brick_directory *directory, int64_t i, int64_t j, int64_t k) {
    const int64_t *along = directory->regions_along;
    return directory->regions[((i >> MC_REGION_BITS) * along[1] + (j >> MC_REGION_BITS)) * along[2] +
                              (k >> MC_REGION_BITS)];
}

/* The place of a point in its brick, or of its brick in its region. */
MC_INLINE int64_t mc_place_in_cube(int64_t i, int64_t j, int64_t k) {
    return (i & 7) << 6 | (j & 7) << 3 | (k & 7);
}

MC_INLINE int32_t mc_brick_verdict(const mc_brick_directory *directory, int32_t region, int64_t i, int64_t j,
                                   int64_t k) {
    if (region < 0) return region;
    return directory->bricks[(int64_t)region * MC_BRICK_SAMPLES +
                             mc_place_in_cube(i >> MC_BRICK_BITS, j >> MC_BRICK_BITS, k >> MC_BRICK_BITS)];
}

/* Of a GPU's thread that takes several planes. More would make the driver set aside larger stacks for all. */
enum { MC_THREAD_REGISTER_WORDS = 128 };

/* Computes some bricks. Points that are no samples repeat the nearest. Bits are in the order of the samples.
 */
typedef struct {
    mc_box_grid grid;
    const mc_taped_box *bricks;
    int64_t count;
    const mc_tape_entry *tapes;
    uint64_t threshold;
    void *samples;             /* may be NULL */
    uint64_t *above, *numbers; /* the second: not NaN */
    uint32_t *saw_nan;
} mc_brick_sampling;

typedef struct {
    mc_brick_directory directory;
    const void *samples;
    int64_t first_brick;
    int64_t shift_i, shift_j; /* of the coordinates in a position */
    mc_result below, above;
} mc_stand_in;

#define MC_BRICK_SAMPLE_FLOAT(sample) out[0].real = (sample)
#define MC_BRICK_SAMPLE_SIGNED(sample) out[0].integer = (int64_t)(sample)
#define MC_BRICK_SAMPLE_UNSIGNED MC_BRICK_SAMPLE_SIGNED
#define MC_READ_BRICK_SAMPLE(ID, name, T, kind, ...) \
    case MC_STORED_##ID: MC_BRICK_SAMPLE_##kind(((const T *)context->samples)[place]); break;

/* A position's place among the samples, or else the verdict on its brick. */
MC_INLINE int64_t mc_stand_in_place(const mc_stand_in *context, int64_t position) {
    int64_t i = position >> context->shift_i;
    position -= i << context->shift_i;
    int64_t j = position >> context->shift_j, k = position - (j << context->shift_j);
    int32_t brick =
        mc_brick_verdict(&context->directory, mc_region_verdict(&context->directory, i, j, k), i, j, k);
    return brick < 0 ? brick : (brick - context->first_brick) * MC_BRICK_SAMPLES + mc_place_in_cube(i, j, k);
}

MC_INLINE void mc_read_stand_in(const mc_stand_in *context, int type, int64_t place, mc_result *out) {
    if (place < 0) {
        out[0] = place == MC_ALL_ABOVE ? context->above : context->below;
        return;
    }
    switch (type) {
        MC_NUMBER_TYPES(MC_READ_BRICK_SAMPLE, )
    default: out[0] = context->below;
    }
}

/* The sample at a position, or one on its side of the level where no surface is near. The variant is its
 * type. */
MC_INTRINSIC(mc_stand_in_at, mc_stand_in, 1, 1) {
    mc_read_stand_in(context, variant, mc_stand_in_place(context, (int64_t)in[0]), out);
}
