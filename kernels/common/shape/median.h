/* The median filter works on keys: signed integers of the samples' width, and in their order. A slab of them
 * is laid out with its borders repeated and its rows in whole tiles, so the selection checks no bounds. */
#pragma once
#include "kernels/common/core/pass.h"
#include "kernels/common/core/types.h"
#include "kernels/common/shape/tiles.h"

/* Rows whose samples a byte can count. */
enum { MC_COUNTED_ROWS = 12 };

typedef struct {
    const void *samples; /* the planes that the slab needs and the volume has */
    void *keys, *medians;
    int64_t planes, rows, length; /* of `samples` */
    int64_t first_plane;          /* of the keys, among those; it may be negative */
    int64_t key_rows, key_length;
    int reach;
    /* The bits to flip in every sample, those to flip in a negative one, and the greatest magnitude that is
     * not NaN. */
    int64_t flip, flip_negative, infinity;
} mc_median_slab;

#define MC_PASTE_BITS(before, bits, after) before##bits##after
#define MC_WITH_BITS(before, bits, after) MC_PASTE_BITS(before, bits, after)

#define MC_KEY_BITS 8
#include "kernels/common/shape/median_keys.h"
#define MC_KEY_BITS 16
#include "kernels/common/shape/median_keys.h"
#define MC_KEY_BITS 32
#include "kernels/common/shape/median_keys.h"
#define MC_KEY_BITS 64
#include "kernels/common/shape/median_keys.h"

#define MC_MEDIAN_PASSES(bits)                                                                       \
    MC_PASS(mc_make_keys##bits, mc_median_slab, 256) { mc_make_key_row##bits(a, index); }            \
    MC_PASS(mc_near_medians##bits, mc_median_slab, 1 << 10) { mc_median_row##bits(a, index, true); } \
    MC_PASS(mc_wide_medians##bits, mc_median_slab, 1 << 14) { mc_median_row##bits(a, index, false); }
MC_MEDIAN_PASSES(8)
MC_MEDIAN_PASSES(16)
MC_MEDIAN_PASSES(32)
MC_MEDIAN_PASSES(64)
