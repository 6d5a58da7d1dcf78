#include "formats/volume/pictures/stb.h"

#include "core/features.h"

#ifdef MC_HAVE_STB
#include <limits.h>
#include <stdlib.h>

/* A hidden copy, since a shared one has settings that the host may change, such as turning pictures over. */
#define STB_IMAGE_IMPLEMENTATION
#define STBI_ONLY_BMP
#define STBI_ONLY_JPEG
#define STBI_NO_STDIO
#define STBI_NO_LINEAR
#define STBI_ASSERT(condition) ((void)0)
/* A damaged JPEG can leave a part of its tables and pixels unset. */
#define STBI_MALLOC(size) calloc(1, size)
#define STBI_REALLOC realloc
#define STBI_FREE free
/* Its arithmetic wraps on damaged data, which changes only pixels. */
#ifdef __clang__
#pragma clang attribute push(__attribute__((no_sanitize("shift", "signed-integer-overflow"))), \
                             apply_to = function)
#endif
#include <stb/stb_image.h>
#ifdef __clang__
#pragma clang attribute pop
#endif

mc_status mc_stb_admit(const mc_input *input, int copies, mc_picture *picture) {
    if (input->file_size > INT_MAX || mc_picture_bytes(picture) > INT_MAX)
        return mc_fail(MC_ERR_UNSUPPORTED, "it is a %s of 2 GiB or more; convert it to PNG or TIFF",
                       picture->codec->name);
    picture->decoder_bytes = input->file_size + copies * mc_picture_bytes(picture);
    return MC_OK;
}

static mc_status decode_bytes(const uint8_t *bytes, int size, const mc_picture *picture, uint8_t *pixels) {
    int width, height, channels;
    errno = 0;
    uint8_t *decoded = stbi_load_from_memory(bytes, size, &width, &height, &channels, picture->channels);
    if (!decoded)
        return mc_blame_memory(mc_fail(MC_ERR_FORMAT, "its %s data is damaged or of a rare kind: %s",
                                       picture->codec->name, stbi_failure_reason()));
    bool as_described = width == picture->width && height == picture->height;
    if (as_described) memcpy(pixels, decoded, mc_picture_bytes(picture));
    stbi_image_free(decoded);
    return as_described ? MC_OK : mc_picture_changed();
}

mc_status mc_stb_decode(mc_input *input, const mc_picture *picture, mc_stb_check *check, uint8_t *pixels) {
    mc_buffer bytes = {0}, foreign = {0};
    int64_t size = input->file_size;
    mc_status status = mc_buffer_allocate(MC_CPU, size, &bytes);
    if (status == MC_OK) status = mc_input_read(input, 0, bytes.data, size);
    if (status == MC_OK && check) status = check(bytes.data, size);
    if (status == MC_OK) status = mc_buffer_count_foreign(picture->decoder_bytes - size, &foreign);
    if (status == MC_OK) status = decode_bytes(bytes.data, (int)size, picture, pixels);
    mc_buffer_free(&foreign);
    mc_buffer_free(&bytes);
    return status;
}
#else
mc_status mc_stb_admit(const mc_input *input, int copies, mc_picture *picture) {
    (void)input, (void)copies, (void)picture;
    return mc_feature_missing(MC_FEATURE_STB);
}

mc_status mc_stb_decode(mc_input *input, const mc_picture *picture, mc_stb_check *check, uint8_t *pixels) {
    (void)input, (void)picture, (void)check, (void)pixels;
    return mc_feature_missing(MC_FEATURE_STB);
}
#endif
