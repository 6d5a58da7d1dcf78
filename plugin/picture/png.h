#pragma once
#include "core/status.h"

/* Host pixels, the top row first, with no gaps. */
typedef struct {
    const void *pixels;
    int64_t height, width;
    int channels; /* grey, grey and alpha, RGB, or RGBA */
    int bits;     /* in a channel: 8 or 16 */
} mc_image;

/* Checks the size and the extension, and reads no pixel. */
mc_status mc_image_check(const mc_image *image, const char *path);
/* The file appears whole or not at all. */
mc_status mc_write_png(const mc_image *image, const char *path);
