/* Reading PNG, through libpng. */
#include "core/features.h"
#include "formats/volume/pictures/picture.h"

#ifdef MC_HAVE_LIBPNG
#include <png.h>
#include <string.h>

typedef struct {
    mc_input *input;
    int64_t position;
    mc_status failure;
    png_structp png;
    png_infop info;
} reading;

static void on_error(png_structp png, png_const_charp message) {
    reading *from = png_get_error_ptr(png);
    from->failure = mc_blame_memory(mc_fail(MC_ERR_FORMAT, "its PNG data is damaged: %s", message));
    png_longjmp(png, 1);
}

static void on_warning(png_structp png, png_const_charp message) { (void)png, (void)message; }

static void on_read(png_structp png, png_bytep bytes, size_t size) {
    reading *from = png_get_io_ptr(png);
    from->failure = mc_input_read(from->input, from->position, bytes, (int64_t)size);
    from->position += (int64_t)size;
    if (from->failure != MC_OK) png_longjmp(png, 1);
}

static mc_status take_header(const reading *from, mc_picture *picture) {
    png_structp png = from->png;
    png_set_keep_unknown_chunks(png, PNG_HANDLE_CHUNK_NEVER, NULL, -1); /* texts and profiles stay packed */
    png_read_info(png, from->info);
    picture->width = png_get_image_width(png, from->info);
    picture->height = png_get_image_height(png, from->info);
    picture->channels = png_get_channels(png, from->info);
    picture->sample_size = png_get_bit_depth(png, from->info) == 16 ? 2 : 1;
    png_colorp colours;
    if (png_get_color_type(png, from->info) == PNG_COLOR_TYPE_PALETTE &&
        png_get_PLTE(png, from->info, &colours, &picture->palette.count))
        memcpy(picture->palette.colours, colours, picture->palette.count * sizeof *colours);
    int64_t unpacked = (int64_t)png_get_rowbytes(png, from->info) * picture->height;
    return unpacked / MC_DEFLATE_BEST_RATIO > from->input->file_size ? mc_picture_exceeds_file(picture)
                                                                     : MC_OK;
}

static void take_rows(const reading *from, const mc_picture *picture, uint8_t *pixels) {
    png_structp png = from->png;
    if (picture->palette.count)
        png_set_packing(png);
    else if (png_get_bit_depth(png, from->info) < 8)
        png_set_expand_gray_1_2_4_to_8(png);
    png_set_swap(png);
    int passes = png_set_interlace_handling(png);
    png_read_update_info(png, from->info);
    int64_t row_size = mc_picture_bytes(picture) / picture->height;
    if ((int64_t)png_get_rowbytes(png, from->info) != row_size) png_error(png, "its rows have another size");
    for (int pass = 0; pass < passes; pass++)
        for (int64_t row = 0; row < picture->height; row++)
            png_read_row(png, pixels + row * row_size, NULL);
    png_read_end(png, NULL);
}

/* Given `pixels`, the header must give what `picture` holds already. */
static mc_status read_guarded(reading *from, mc_picture *picture, uint8_t *pixels) {
    if (setjmp(png_jmpbuf(from->png))) return from->failure;
    int64_t expected = mc_picture_bytes(picture);
    MC_TRY(take_header(from, picture));
    if (!pixels) return MC_OK;
    if (mc_picture_bytes(picture) != expected) return mc_picture_changed();
    take_rows(from, picture, pixels);
    return MC_OK;
}

static mc_status read_file(mc_input *input, mc_picture *picture, uint8_t *pixels) {
    reading from = {input};
    errno = 0;
    from.png = png_create_read_struct(PNG_LIBPNG_VER_STRING, &from, on_error, on_warning);
    from.info = png_create_info_struct(from.png);
    png_set_read_fn(from.png, &from, on_read);
    mc_status status =
        from.info ? read_guarded(&from, picture, pixels) : mc_fail(MC_ERR_MEMORY, "out of memory");
    png_destroy_read_struct(&from.png, &from.info, NULL);
    return status;
}
#else
static mc_status read_file(mc_input *input, mc_picture *picture, uint8_t *pixels) {
    (void)input, (void)picture, (void)pixels;
    return mc_feature_missing(MC_FEATURE_PNG);
}
#endif

static mc_status read_header(mc_input *input, mc_picture *picture) { return read_file(input, picture, NULL); }

static mc_status decode(mc_input *input, const mc_picture *picture, uint8_t *pixels) {
    mc_picture again = *picture;
    return read_file(input, &again, pixels);
}

const mc_picture_codec mc_png_codec = {"PNG", "\x89PNG", read_header, decode};
