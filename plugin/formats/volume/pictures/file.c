#include "formats/volume/pictures/file.h"

#include <string.h>

#include "kernels/common/core/base.h"

static mc_status read_header(mc_input *input, mc_picture *picture) {
    static const mc_picture_codec *const codecs[] = {&mc_png_codec, &mc_bmp_codec, &mc_jpeg_codec, NULL};
    char start[8] = "";
    if (input->file_size == 0) return mc_fail(MC_ERR_FORMAT, "it is empty");
    MC_TRY(mc_input_read(input, 0, start, MC_MIN(input->file_size, (int64_t)sizeof start)));
    for (const mc_picture_codec *const *codec = codecs; *codec; codec++) {
        if (strncmp(start, (*codec)->signature, strlen((*codec)->signature)) != 0) continue;
        *picture = (mc_picture){*codec, .sample_size = 1};
        return (*codec)->read_header(input, picture);
    }
    return mc_fail(MC_ERR_FORMAT, "it does not start as a PNG, BMP or JPEG file does");
}

mc_status mc_picture_open(const char *path, mc_picture_file *file) {
    MC_TRY(mc_input_open(path, MC_RAW, &file->input));
    mc_status status = read_header(&file->input, &file->picture);
    if (status != MC_OK) mc_input_close(&file->input);
    return status;
}

mc_status mc_picture_decode(mc_picture_file *file, uint8_t *pixels) {
    const mc_picture *picture = &file->picture;
    MC_TRY(picture->codec->decode(&file->input, picture, pixels));
    if (picture->palette.count == 0 || picture->palette.count == MC_MOST_PALETTE_ENTRIES) return MC_OK;
    uint8_t highest = 0;
    for (int64_t i = 0, count = mc_picture_bytes(picture); i < count; i++)
        highest = MC_MAX(highest, pixels[i]);
    if (highest < picture->palette.count) return MC_OK;
    return mc_fail(MC_ERR_FORMAT, "it is damaged: a pixel has the number %d, and its palette only %d entries",
                   highest, picture->palette.count);
}

bool mc_palette_is_grey(const mc_palette *palette) {
    for (int entry = 0; entry < palette->count; entry++) {
        const uint8_t *colour = palette->colours[entry];
        if (colour[0] != colour[1] || colour[0] != colour[2]) return false;
    }
    return true;
}

int mc_shown_channels(const mc_picture *picture) {
    return mc_palette_is_grey(&picture->palette) ? picture->channels : 3;
}
