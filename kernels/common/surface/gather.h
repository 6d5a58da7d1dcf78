/* Reads one input of a field's program at listed spots. */
#pragma once
#include "kernels/common/core/pass.h"
#include "kernels/common/surface/sampling.h"

typedef struct {
    const void *data; /* NULL for an index */
    int64_t offset, strides[3], extent[3];
    int size; /* of an element */
    const mc_spot *spots;
    void *out;
} mc_input_gathering;

/* A spot beyond the field stands at the nearest sample. */
MC_PASS(mc_gather_input, mc_input_gathering, 4) {
    int64_t at = a->offset;
    MC_UNROLL
    for (int n = 0; n < 3; n++)
        at += MC_MIN(MC_MAX(a->spots[index].at[n], 0), a->extent[n] - 1) * a->strides[n];
    if (!a->data)
        ((int64_t *)a->out)[index] = at;
    else if (a->size == 1)
        ((uint8_t *)a->out)[index] = ((const uint8_t *)a->data)[at];
    else if (a->size == 2)
        ((uint16_t *)a->out)[index] = ((const uint16_t *)a->data)[at];
    else if (a->size == 4)
        ((uint32_t *)a->out)[index] = ((const uint32_t *)a->data)[at];
    else
        ((uint64_t *)a->out)[index] = ((const uint64_t *)a->data)[at];
}

/* For floats that vary along `place` alone, or also along `other`. */
typedef struct {
    mc_input_gathering input;
    int place, other; /* the second may be -1 */
} mc_input_blending;

/* Two samples along an axis, and how far a spot lies from the first towards the second, or past either. They
 * belong to the spot's own cell, so that what lies around that does not show. */
typedef struct {
    int64_t first, step;
    double share;
} mc_sample_pair;

MC_INLINE mc_sample_pair mc_pair_along(const mc_input_gathering *input, const mc_spot *spot, int place) {
    int64_t first = MC_MIN(MC_MAX(spot->at[place], 0), input->extent[place] - 2);
    mc_sample_pair pair = {first * input->strides[place], input->strides[place],
                           (double)spot->offset[place] + (double)(spot->at[place] - first)};
    return pair;
}

MC_INLINE double mc_share_between(double from, double to, double share) {
    return share == 0 ? from : share == 1 ? to : from + share * (to - from);
}

MC_INLINE double mc_blend_pair(const mc_input_gathering *input, int64_t offset, mc_sample_pair pair) {
    int64_t at = input->offset + offset + pair.first;
    const float *narrow = (const float *)input->data;
    const double *wide = (const double *)input->data;
    return input->size == 4 ? mc_share_between(narrow[at], narrow[at + pair.step], pair.share)
                            : mc_share_between(wide[at], wide[at + pair.step], pair.share);
}

MC_PASS(mc_blend_input, mc_input_blending, 8) {
    const mc_spot *spot = &a->input.spots[index];
    mc_sample_pair pair = mc_pair_along(&a->input, spot, a->place);
    double *out = (double *)a->input.out + index;
    if (a->other < 0) {
        *out = mc_blend_pair(&a->input, 0, pair);
        return;
    }
    mc_sample_pair rows = mc_pair_along(&a->input, spot, a->other);
    *out = mc_share_between(mc_blend_pair(&a->input, rows.first, pair),
                            mc_blend_pair(&a->input, rows.first + rows.step, pair), rows.share);
}
