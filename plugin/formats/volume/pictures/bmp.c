/* Reading BMP. stb_image decodes colour, but cannot give the numbers of a palette, so those are copied here.
 */
#include <stdlib.h>
#include <string.h>

#include "formats/volume/pictures/stb.h"
#include "kernels/common/core/base.h"

enum { INFO_START = 14, LEAST_INFO_SIZE = 40, PLAIN = 0, MASKED = 3, MOST_SIDE = 1 << 24 };

typedef struct __attribute__((packed)) {
    char signature[2];
    uint32_t file_size, reserved, pixels_start;
    uint32_t info_size;
    int32_t width, height; /* the bottom row is the first, unless the height is negative */
    uint16_t planes, bits;
    uint32_t compression, pixel_bytes, resolution[2], palette_count, important_count;
} header;

static int64_t row_size_of(const header *head) {
    return mc_ceil_div((int64_t)head->width * head->bits, 32) * 4;
}

static mc_status read_palette(mc_input *input, const header *head, mc_palette *palette) {
    uint8_t entries[MC_MOST_PALETTE_ENTRIES][4];
    int64_t start = INFO_START + (int64_t)head->info_size, most = 1 << head->bits;
    int64_t count = head->palette_count ? MC_MIN((int64_t)head->palette_count, most) : most;
    if (start + 4 * count > head->pixels_start)
        return mc_fail(MC_ERR_FORMAT, "the header is wrong: its palette runs into its pixels");
    MC_TRY(mc_input_read(input, start, entries, 4 * count));
    for (palette->count = 0; palette->count < count; palette->count++)
        for (int channel = 0; channel < 3; channel++)
            palette->colours[palette->count][channel] = entries[palette->count][2 - channel];
    return MC_OK;
}

static mc_status read_fields(mc_input *input, header *head) {
    MC_TRY(mc_input_read(input, 0, head, sizeof *head));
    bool has_palette = head->bits == 1 || head->bits == 4 || head->bits == 8;
    bool has_masks = head->bits == 16 || head->bits == 32;
    if (head->info_size < LEAST_INFO_SIZE)
        return mc_fail(MC_ERR_UNSUPPORTED, "it is damaged, or a BMP of OS/2, which must be converted to PNG");
    if (head->compression != PLAIN && !(head->compression == MASKED && has_masks))
        return mc_fail(MC_ERR_UNSUPPORTED,
                       "it is a compressed BMP; save it without RLE, or convert it to PNG");
    if (!has_palette && !has_masks && head->bits != 24)
        return mc_fail(MC_ERR_FORMAT, "the header gives a pixel %d bits", head->bits);
    if (head->width < 1 || head->width > MOST_SIDE || head->height == 0 || llabs(head->height) > MOST_SIDE)
        return mc_fail(MC_ERR_FORMAT, "the header gives it %d by %d pixels", head->width, head->height);
    return MC_OK;
}

static mc_status read_header(mc_input *input, mc_picture *picture) {
    header head;
    MC_TRY(read_fields(input, &head));
    picture->width = head.width;
    picture->height = llabs(head.height);
    if (head.pixels_start + row_size_of(&head) * picture->height > input->file_size)
        return mc_picture_exceeds_file(picture);
    if (head.bits <= 8) {
        picture->channels = 1;
        picture->decoder_bytes = row_size_of(&head) * picture->height;
        return read_palette(input, &head, &picture->palette);
    }
    uint32_t masks[4] = {0};
    if (head.compression == MASKED && head.info_size >= LEAST_INFO_SIZE + sizeof masks)
        MC_TRY(mc_input_read(input, sizeof head, masks, sizeof masks));
    picture->channels = masks[3] ? 4 : 3;
    return mc_stb_admit(input, 1, picture);
}

static void unpack_row(const uint8_t *row, int bits, int64_t width, uint8_t *numbers) {
    if (bits == 8) {
        memcpy(numbers, row, width);
        return;
    }
    for (int64_t x = 0; x < width; x++)
        numbers[x] = row[x * bits / 8] >> (8 - bits - x * bits % 8) & ((1 << bits) - 1);
}

static mc_status decode(mc_input *input, const mc_picture *picture, uint8_t *pixels) {
    if (!picture->palette.count) return mc_stb_decode(input, picture, NULL, pixels);
    header head;
    MC_TRY(read_fields(input, &head));
    if (head.width != picture->width || head.bits > 8) return mc_picture_changed();
    int64_t row_size = row_size_of(&head), height = picture->height;
    mc_buffer rows = {0};
    MC_TRY(mc_buffer_allocate_items(height, row_size, &rows));
    mc_status status = mc_input_read(input, head.pixels_start, rows.data, height * row_size);
    for (int64_t y = 0; status == MC_OK && y < height; y++)
        unpack_row((const uint8_t *)rows.data + (head.height < 0 ? y : height - 1 - y) * row_size, head.bits,
                   head.width, pixels + y * head.width);
    mc_buffer_free(&rows);
    return status;
}

const mc_picture_codec mc_bmp_codec = {"BMP", "BM", read_header, decode};
