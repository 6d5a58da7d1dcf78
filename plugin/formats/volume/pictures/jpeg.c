/* Reading JPEG (ITU-T T.81). Its segments are checked here, and stb_image decodes them. */
#include "formats/volume/pictures/stb.h"
#include "kernels/common/core/base.h"

enum {
    BASELINE_FRAME = 0xc0,
    PROGRESSIVE_FRAME = 0xc2,
    HUFFMAN_TABLES = 0xc4,
    LAST_FRAME = 0xcf,
    FIRST_RESTART = 0xd0,
    LAST_RESTART = 0xd7,
    END = 0xd9,
    SCAN = 0xda,
    QUANTISERS = 0xdb,
    MARK = 0xff
};
/* A block of 8 by 8 takes at least a bit. */
enum { MOST_PIXELS_IN_A_BYTE = 512, MOST_SCANS = 256, USUAL_HEADER_BYTES = 1 << 14 };

typedef struct {
    const uint8_t *next, *end;
    int marker;
    const uint8_t *content; /* of that marker's segment */
    int size;
} segments;

static int number_at(const uint8_t *bytes) { return bytes[0] << 8 | bytes[1]; }

static bool starts_segment(const uint8_t *bytes) {
    return bytes[0] == MARK && bytes[1] != 0 && bytes[1] != MARK &&
           (bytes[1] < FIRST_RESTART || bytes[1] > LAST_RESTART);
}

static mc_status truncated(void) { return mc_fail(MC_ERR_FORMAT, "its JPEG data is truncated"); }

static mc_status damaged(const char *sign) {
    return mc_fail(MC_ERR_FORMAT, "its JPEG data is damaged: %s", sign);
}

/* Passes over a scan's coded data. */
static mc_status next_segment(segments *walk) {
    while (walk->end - walk->next >= 2 && !starts_segment(walk->next))
        walk->next++;
    if (walk->end - walk->next < 2) return truncated();
    walk->marker = walk->next[1];
    if (walk->marker == END) return MC_OK;
    if (walk->end - walk->next < 4) return truncated();
    walk->content = walk->next + 4;
    walk->size = number_at(walk->next + 2) - 2;
    if (walk->size < 0) return damaged("a segment has no length");
    if (walk->size > walk->end - walk->content) return truncated();
    walk->next = walk->content + walk->size;
    return MC_OK;
}

static mc_status read_frame(const uint8_t *bytes, int64_t size, mc_picture *picture, bool *progressive) {
    segments walk = {bytes + 2, bytes + size};
    do {
        MC_TRY(next_segment(&walk));
        if (walk.marker == END || walk.marker == SCAN) return damaged("it states no size");
    } while (walk.marker < BASELINE_FRAME || walk.marker > LAST_FRAME || walk.marker == HUFFMAN_TABLES);
    if (walk.marker > PROGRESSIVE_FRAME || (walk.size > 0 && walk.content[0] != 8))
        return mc_fail(MC_ERR_UNSUPPORTED, "it is a lossless, arithmetic or 12-bit JPEG; convert it to PNG");
    if (walk.size < 6) return damaged("it states no size");
    picture->height = number_at(walk.content + 1);
    picture->width = number_at(walk.content + 3);
    picture->channels = walk.content[5] == 1 ? 1 : 3;
    *progressive = walk.marker == PROGRESSIVE_FRAME;
    return picture->width && picture->height ? MC_OK : damaged("it states no size");
}

static mc_status read_frame_within(mc_input *input, int64_t size, mc_picture *picture, bool *progressive) {
    mc_buffer start = {0};
    MC_TRY(mc_buffer_allocate(MC_CPU, size, &start));
    mc_status status = mc_input_read(input, 0, start.data, size);
    if (status == MC_OK) status = read_frame(start.data, size, picture, progressive);
    mc_buffer_free(&start);
    return status;
}

static mc_status read_header(mc_input *input, mc_picture *picture) {
    bool progressive = false;
    MC_TRY(mc_stb_admit(input, 0, picture));
    mc_status status =
        read_frame_within(input, MC_MIN(input->file_size, USUAL_HEADER_BYTES), picture, &progressive);
    if (status == MC_ERR_FORMAT) status = read_frame_within(input, input->file_size, picture, &progressive);
    MC_TRY(status);
    if (picture->width * picture->height / MOST_PIXELS_IN_A_BYTE > input->file_size)
        return mc_picture_exceeds_file(picture);
    /* It holds the components and the result, and between progressive scans two bytes for each coefficient.
     */
    return mc_stb_admit(input, progressive ? 4 : 2, picture);
}

/* Each has a byte for its name, the counts of its codes of 16 lengths, and a byte for each code. */
static mc_status check_huffman_tables(const uint8_t *table, int size) {
    enum { HEAD = 17, MOST_CODES = 256 };
    while (size >= HEAD) {
        int codes = 0;
        for (int length = 1; length < HEAD; length++)
            codes += table[length];
        if (codes > MOST_CODES || HEAD + codes > size) break;
        table += HEAD + codes;
        size -= HEAD + codes;
    }
    return size == 0 ? MC_OK : damaged("a table of codes is too long");
}

static mc_status check_segments(const uint8_t *bytes, int64_t size) {
    bool has_codes = false, has_quantisers = false;
    int scans = 0;
    for (segments walk = {bytes + 2, bytes + size}; walk.marker != END;) {
        MC_TRY(next_segment(&walk));
        has_codes |= walk.marker == HUFFMAN_TABLES;
        has_quantisers |= walk.marker == QUANTISERS;
        if (walk.marker == HUFFMAN_TABLES) MC_TRY(check_huffman_tables(walk.content, walk.size));
        if (walk.marker != SCAN) continue;
        if (!has_codes || !has_quantisers) return damaged("it lacks its tables");
        if (++scans > MOST_SCANS) return mc_fail(MC_ERR_UNSUPPORTED, "it has more than %d scans", MOST_SCANS);
    }
    return scans > 0 ? MC_OK : damaged("it holds no pixels");
}

static mc_status decode(mc_input *input, const mc_picture *picture, uint8_t *pixels) {
    return mc_stb_decode(input, picture, check_segments, pixels);
}

const mc_picture_codec mc_jpeg_codec = {"JPEG", "\xff\xd8\xff", read_header, decode};
