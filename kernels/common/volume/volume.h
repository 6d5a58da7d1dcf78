/* The arithmetic of smoothing, the same on every device. */
#pragma once
#include "kernels/common/core/types.h"

/* Axes run from the slowest in the result's memory to the fastest. */
typedef struct {
    const void *from; /* packed */
    void *out;
    int64_t extent[3], radius[3];
    int64_t before, after;  /* the volume's planes on either side; `from` has those within the radius */
    const void *weights[3]; /* of the result's type, by distance from 0 to the radius */
} mc_smooth_request;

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

/* A GPU block takes a patch of this many rows and columns from one plane of the result. */
enum { MC_PATCH_ROWS = 4, MC_PATCH_COLUMNS = 64, MC_PATCH_THREADS = MC_PATCH_ROWS * MC_PATCH_COLUMNS };
