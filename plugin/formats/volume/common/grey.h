/* Grey that is stored as colour. One slice is looked at to describe a volume, and each is checked as it is
 * read.
 */
#pragma once
#include "formats/volume/common/description.h"

#define MC_COLOUR_CHANNELS "colour channels"

/* Of grey and alpha, or of RGBA. */
static inline bool mc_is_alpha(int channel, int channels) {
    return channels % 2 == 0 && channel == channels - 1;
}

/* Whether pixels of so many channels should be tried as grey: not if the options pick one channel. */
bool mc_may_be_grey(const mc_description *file, int channels);
/* Whether `bytes` of a channel say no more than those of the first: they are the same, or opaque alpha. */
bool mc_adds_nothing(const void *first, const void *other, int64_t bytes, int channel, int channels);
/* The failure of a slice in colour among grey ones. */
mc_status mc_refuse_colour(int64_t slice, int channels);
