#pragma once
#include "formats/mesh/reader.h"

/* A colour on a scale that only the whole file shows. A channel that the file does not give is NaN. */
typedef struct {
    float channels[4];
} mc_raw_color;

#define MC_NO_RAW_COLOR ((mc_raw_color){{NAN, NAN, NAN, NAN}})

/* The number that stands for a full channel: 255, 65535 or, if the numbers `may_be_fractions`, 1. */
float mc_full_channel(const mc_raw_color *colors, int64_t count, bool may_be_fractions);
/* One that is not given becomes `absent`. */
mc_rgba mc_scale_color(mc_raw_color color, float full, mc_rgba absent);
/* Both of those, into a new buffer. */
mc_status mc_scale_colors(const mc_raw_color *colors, int64_t count, bool may_be_fractions, mc_rgba absent,
                          mc_buffer *scaled);
