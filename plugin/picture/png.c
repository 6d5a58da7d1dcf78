/* Arrays as PNG images, through libpng. */
#include "picture/png.h"

#include "array/apply.h"
#include "core/features.h"
#include "io/output.h"
#include "io/paths.h"

#ifdef MC_HAVE_LIBPNG
#include <errno.h>
#include <png.h>

static void on_error(png_structp png, png_const_charp message) {
    mc_set_message("cannot encode the PNG: %s", message);
    png_longjmp(png, 1);
}

static void on_warning(png_structp png, png_const_charp message) { (void)png, (void)message; }

static void on_write(png_structp png, png_bytep bytes, size_t size) {
    if (mc_output_write(png_get_io_ptr(png), bytes, size) != MC_OK) png_longjmp(png, 1);
}

static void on_flush(png_structp png) { (void)png; }

static mc_status write_rows(png_structp png, png_infop info, const mc_image *image) {
    static const int colours[] = {PNG_COLOR_TYPE_GRAY, PNG_COLOR_TYPE_GRAY_ALPHA, PNG_COLOR_TYPE_RGB,
                                  PNG_COLOR_TYPE_RGB_ALPHA};
    if (setjmp(png_jmpbuf(png))) return MC_ERR_IO;
    png_set_user_limits(png, PNG_UINT_31_MAX, PNG_UINT_31_MAX);
    png_set_IHDR(png, info, image->width, image->height, image->bits, colours[image->channels - 1],
                 PNG_INTERLACE_NONE, PNG_COMPRESSION_TYPE_DEFAULT, PNG_FILTER_TYPE_DEFAULT);
    png_set_compression_level(png, 4); /* the default takes far longer, for a few per cent */
    png_write_info(png, info);
    png_set_swap(png); /* PNG is big-endian */
    int64_t row_size = image->width * image->channels * (image->bits / 8);
    for (int64_t row = 0; row < image->height; row++)
        png_write_row(png, (png_const_bytep)image->pixels + row * row_size);
    png_write_end(png, NULL);
    return MC_OK;
}

static mc_status encode(const mc_image *image, mc_output *output) {
    png_structp png = png_create_write_struct(PNG_LIBPNG_VER_STRING, NULL, on_error, on_warning);
    png_infop info = png_create_info_struct(png);
    png_set_write_fn(png, output, on_write, on_flush);
    errno = 0;
    mc_status status =
        info ? mc_blame_memory(write_rows(png, info, image)) : mc_fail(MC_ERR_MEMORY, "out of memory");
    png_destroy_write_struct(&png, &info);
    return status;
}
#else
static mc_status encode(const mc_image *image, mc_output *output) {
    (void)image, (void)output;
    return mc_feature_missing(MC_FEATURE_PNG);
}
#endif

mc_status mc_image_check(const mc_image *image, const char *path) {
    if (!path) return mc_fail(MC_ERR_ARGUMENT, "the path is NULL");
    if (!mc_has_extension(path, ".png"))
        return mc_fail(MC_ERR_UNSUPPORTED, "cannot write \"%.1024s\": an image file ends in .png", path);
    if (MC_MIN(image->height, image->width) < 1 || MC_MAX(image->height, image->width) > INT32_MAX)
        return mc_fail(MC_ERR_SHAPE, "a PNG has 1 to %d rows and columns, not %lld and %lld", INT32_MAX,
                       (long long)image->height, (long long)image->width);
    return MC_OK;
}

mc_status mc_write_png(const mc_image *image, const char *path) {
    MC_TRY(mc_image_check(image, path));
    mc_output *output;
    MC_TRY(mc_output_open(path, &output));
    mc_status status = encode(image, output);
    if (status == MC_OK) return mc_output_commit(output);
    mc_output_discard(output);
    return status;
}

/* Takes 0 to 1 to where the cast to uint8, which truncates and saturates, gives the nearest level. */
static mc_status scale_to_levels(const mc_array *a, mc_array *levels) {
    MC_TRY(mc_astype(a, MC_MAX(a->view->dtype, MC_FLOAT32), levels));
    MC_TRY(mc_with_number(MC_OP_MUL, levels, UINT8_MAX, levels));
    return mc_with_number(MC_OP_ADD, levels, 0.5, levels);
}

mc_status mc_save_image(const mc_array *a, const char *path) {
    MC_TRY(mc_array_check(a));
    const mc_shape *shape = mc_array_shape(a);
    int64_t channels = shape->ndim == 2 ? 1 : shape->ndim == 3 ? shape->extent[2] : 0;
    if (channels < 1 || channels > 4)
        return mc_fail(MC_ERR_SHAPE, "an image has rows, columns and perhaps 1 to 4 channels, unlike the %s",
                       mc_show_array(a).text);
    mc_dtype dtype = a->view->dtype;
    if (mc_is_integer(dtype) && dtype != MC_UINT8 && dtype != MC_UINT16)
        return mc_fail(MC_ERR_TYPE,
                       "an image is uint8, uint16, bool or floats from 0 to 1, not %s; use astype",
                       mc_dtypes[dtype].name);
    mc_image image = {NULL, shape->extent[0], shape->extent[1], (int)channels, dtype == MC_UINT16 ? 16 : 8};
    MC_TRY(mc_image_check(&image, path));

    mc_array levels = {0}, holder = {0};
    mc_status status = mc_is_integer(dtype) ? mc_readonly(a, &levels) : scale_to_levels(a, &levels);
    if (status == MC_OK)
        status =
            mc_array_packed(&levels, image.bits == 16 ? MC_UINT16 : MC_UINT8, MC_CPU, &holder, &image.pixels);
    if (status == MC_OK) status = mc_write_png(&image, path);
    mc_array_release(&holder);
    mc_array_release(&levels);
    return status;
}
