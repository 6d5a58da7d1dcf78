/* One PNG, BMP or JPEG file. */
#pragma once
#include "io/input.h"

enum { MC_MOST_PALETTE_ENTRIES = 256 };

typedef struct {
    int count; /* 0 if there is none */
    uint8_t colours[MC_MOST_PALETTE_ENTRIES][3];
} mc_palette;

typedef struct mc_picture_codec mc_picture_codec;

typedef struct {
    const mc_picture_codec *codec;
    int64_t width, height;
    int channels;    /* as decoded: grey or a palette's numbers, grey and alpha, RGB, or RGBA */
    int sample_size; /* in bytes: 1 or 2 */
    mc_palette palette;
    int64_t decoder_bytes; /* the memory that decoding takes besides the pixels */
} mc_picture;

struct mc_picture_codec {
    const char *name, *signature;
    /* Refuses a size that the file cannot hold. */
    mc_status (*read_header)(mc_input *input, mc_picture *picture);
    /* Stores the rows from the top, with no gaps, in the host's byte order. */
    mc_status (*decode)(mc_input *input, const mc_picture *picture, uint8_t *pixels);
};
extern const mc_picture_codec mc_png_codec, mc_bmp_codec, mc_jpeg_codec;

static inline int64_t mc_picture_bytes(const mc_picture *picture) {
    return picture->width * picture->height * picture->channels * picture->sample_size;
}

static inline mc_status mc_picture_exceeds_file(const mc_picture *picture) {
    return mc_fail(MC_ERR_FORMAT,
                   "the file is truncated or its header is wrong: it cannot hold %lld by %lld pixels",
                   (long long)picture->width, (long long)picture->height);
}

static inline mc_status mc_picture_changed(void) {
    return mc_fail(MC_ERR_IO, "it changed while it was read");
}
