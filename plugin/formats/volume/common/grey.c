#include "formats/volume/common/grey.h"

bool mc_may_be_grey(const mc_description *file, int channels) {
    return channels > 1 && channels <= 4 && !file->options->has_index && file->options->index == 0;
}

bool mc_adds_nothing(const void *first, const void *other, int64_t bytes, int channel, int channels) {
    if (!mc_is_alpha(channel, channels)) return memcmp(first, other, bytes) == 0;
    uint8_t opacity = UINT8_MAX;
    for (int64_t i = 0; i < bytes; i++)
        opacity &= ((const uint8_t *)other)[i];
    return opacity == UINT8_MAX;
}

mc_status mc_refuse_colour(int64_t slice, int channels) {
    return mc_fail(MC_ERR_ARGUMENT, "slice %lld is not plain grey, but holds %d %s: pick one with index",
                   (long long)slice + 1, channels, MC_COLOUR_CHANNELS);
}
