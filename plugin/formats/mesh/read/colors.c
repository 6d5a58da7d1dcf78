#include "formats/mesh/read/colors.h"

#include "kernels/common/core/base.h"

/* Fractions may overshoot a little. */
float mc_full_channel(const mc_raw_color *colors, int64_t count, bool may_be_fractions) {
    float most = 0;
    for (int64_t n = 0; n < count; n++)
        for (int channel = 0; channel < 4; channel++)
            most = MC_MAX(colors[n].channels[channel], most);
    return may_be_fractions && most < 2 ? 1.0F : most <= 256 ? (float)UINT8_MAX : (float)UINT16_MAX;
}

static uint8_t scale_channel(float channel, float full) {
    return !(channel < full) ? UINT8_MAX : channel > 0 ? (uint8_t)lrint(channel * (255.0 / full)) : 0;
}

mc_rgba mc_scale_color(mc_raw_color color, float full, mc_rgba absent) {
    const float *channels = color.channels;
    if (isnan(channels[0])) return absent;
    return (mc_rgba){scale_channel(channels[0], full), scale_channel(channels[1], full),
                     scale_channel(channels[2], full), scale_channel(channels[3], full)};
}

mc_status mc_scale_colors(const mc_raw_color *colors, int64_t count, bool may_be_fractions, mc_rgba absent,
                          mc_buffer *scaled) {
    MC_TRY(mc_buffer_allocate_items(count, sizeof(mc_rgba), scaled));
    float full = mc_full_channel(colors, count, may_be_fractions);
    for (int64_t n = 0; n < count; n++)
        ((mc_rgba *)scaled->data)[n] = mc_scale_color(colors[n], full, absent);
    return MC_OK;
}
