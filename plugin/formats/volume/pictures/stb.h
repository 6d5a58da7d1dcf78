/* Decoding through stb_image, which trusts a file's sizes and tables. So its callers check those first. */
#pragma once
#include "formats/volume/pictures/picture.h"

/* Refuses a picture that is too large for it, or a build without it. Sets `decoder_bytes`, given how many
 * copies of the pixels it makes. */
mc_status mc_stb_admit(const mc_input *input, int copies, mc_picture *picture);

typedef mc_status mc_stb_check(const uint8_t *bytes, int64_t size);
/* `check`, which may be NULL, sees the very bytes that are then decoded. */
mc_status mc_stb_decode(mc_input *input, const mc_picture *picture, mc_stb_check *check, uint8_t *pixels);
