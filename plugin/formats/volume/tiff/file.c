#include "formats/volume/tiff/file.h"

#include "core/features.h"

#ifdef MC_HAVE_LIBTIFF
#include <errno.h>
#include <stdio.h>
#include <tiffio.h>

struct mc_tiff {
    TIFF *file;
    mc_input input; /* its descriptor is libtiff's to close */
    int64_t first_directory, directory_count;
    double least_size; /* that a file must have to hold the pages so far */
    char error[256];   /* libtiff's first since it was cleared */
};

/* Strips are tiles as wide as the page, but for the last, which may be short. */
typedef struct {
    bool tiled;
    int bits;
    int interleaved;                      /* samples of a pixel in one tile */
    int64_t width, height, across, count; /* the count covers the page once */
    int64_t row_size;
} tiling;

/* Giving 1 keeps libtiff from the process's handlers, which print. */
static int on_error(TIFF *file, void *context, const char *module, const char *format, va_list arguments) {
    (void)file, (void)module;
    mc_tiff *tiff = context;
    if (!tiff->error[0]) vsnprintf(tiff->error, sizeof tiff->error, format, arguments);
    return 1;
}

static int on_warning(TIFF *file, void *context, const char *module, const char *format, va_list arguments) {
    (void)file, (void)context, (void)module, (void)format, (void)arguments;
    return 1;
}

static void clear_error(mc_tiff *tiff) {
    tiff->error[0] = '\0';
    errno = 0;
}

/* libtiff drops a tag that it has no memory for, and goes on without a word. */
static bool is_starved(void) { return errno == ENOMEM; }

static mc_status damaged(const mc_tiff *tiff) {
    if (is_starved()) return mc_fail(MC_ERR_MEMORY, "out of memory");
    return mc_fail(MC_ERR_FORMAT, "it is damaged, truncated or not a TIFF file: %s",
                   tiff->error[0] ? tiff->error : "libtiff cannot read it");
}

static mc_status start_reading(mc_tiff *tiff, int fd) {
    TIFFOpenOptions *options = TIFFOpenOptionsAlloc();
    if (!options) return mc_fail(MC_ERR_MEMORY, "out of memory");
    TIFFOpenOptionsSetErrorHandlerExtR(options, on_error, tiff);
    TIFFOpenOptionsSetWarningHandlerExtR(options, on_warning, NULL);
    clear_error(tiff);
    tiff->file = TIFFFdOpenExt(fd, "TIFF", "rmc", options); /* not mapped, and with strips left whole */
    TIFFOpenOptionsFree(options);
    if (!tiff->file || is_starved()) return damaged(tiff);
    tiff->first_directory = (int64_t)TIFFCurrentDirOffset(tiff->file);
    return MC_OK;
}

mc_status mc_tiff_open(const char *path, mc_tiff **tiff) {
    mc_input input;
    MC_TRY(mc_input_open(path, MC_RAW, &input));
    *tiff = mc_record_allocate(sizeof **tiff);
    if (*tiff) **tiff = (mc_tiff){.input = input};
    mc_status status = *tiff ? start_reading(*tiff, input.fd) : MC_ERR_MEMORY;
    if (status == MC_OK) return MC_OK;
    if (*tiff && (*tiff)->file) {
        mc_tiff_close(*tiff);
    } else {
        mc_record_free(*tiff);
        mc_input_close(&input);
    }
    return status;
}

void mc_tiff_close(mc_tiff *tiff) {
    TIFFClose(tiff->file);
    mc_record_free(tiff);
}

mc_input *mc_tiff_input(mc_tiff *tiff) { return &tiff->input; }

int64_t mc_tiff_directory_count(const mc_tiff *tiff) { return tiff->directory_count; }

static mc_status go_to(mc_tiff *tiff, int64_t directory) {
    clear_error(tiff);
    bool is_current = (int64_t)TIFFCurrentDirOffset(tiff->file) == directory;
    return (is_current || TIFFSetSubDirectory(tiff->file, directory)) && !is_starved() ? MC_OK
                                                                                       : damaged(tiff);
}

mc_status mc_tiff_text(mc_tiff *tiff, const mc_tiff_page *page, int tag, const char **text) {
    MC_TRY(go_to(tiff, page ? page->directory : tiff->first_directory));
    const TIFFField *field = TIFFFindField(tiff->file, tag, TIFF_ASCII);
    const char *found = NULL;
    uint32_t count = 0;
    if (field && !TIFFFieldPassCount(field))
        TIFFGetField(tiff->file, tag, &found);
    else if (field &&
             TIFFFieldReadCount(field) == TIFF_VARIABLE2) /* as a tag is that libtiff does not know */
        if (!TIFFGetField(tiff->file, tag, &count, &found) || !found || !memchr(found, 0, count))
            found = NULL;
    *text = found ? found : "";
    return MC_OK;
}

static int short_field(const mc_tiff *tiff, uint32_t tag) {
    uint16_t value = 0;
    TIFFGetFieldDefaulted(tiff->file, tag, &value);
    return value;
}

static int64_t long_field(const mc_tiff *tiff, uint32_t tag) {
    uint32_t value = 0;
    TIFFGetFieldDefaulted(tiff->file, tag, &value);
    return value;
}

static mc_status read_dtype(const mc_tiff *tiff, mc_dtype *dtype) {
    int bits = short_field(tiff, TIFFTAG_BITSPERSAMPLE);
    int format = short_field(tiff, TIFFTAG_SAMPLEFORMAT);
    bool is_unsigned = format == SAMPLEFORMAT_UINT || format == SAMPLEFORMAT_VOID;
    for (*dtype = 0; *dtype < MC_DTYPE_COUNT; ++*dtype) {
        mc_kind kind = mc_dtypes[*dtype].kind;
        bool matches = mc_is_float(*dtype)      ? format == SAMPLEFORMAT_IEEEFP
                       : kind == MC_KIND_SIGNED ? format == SAMPLEFORMAT_INT
                                                : kind == MC_KIND_UNSIGNED && is_unsigned;
        if (matches && 8 * mc_dtypes[*dtype].size == (bits == 1 && is_unsigned ? 8 : bits)) return MC_OK;
    }
    return mc_fail(MC_ERR_UNSUPPORTED, "its samples, of %d bits in sample format %d, are not supported", bits,
                   format);
}

/* Programs that know no size write that of a screen or a printer, in either unit, or else 1. */
static bool is_nominal(double resolution, bool in_centimetres) {
    static const int usual[] = {72,  75,  96,  100, 120, 144, 150, 180,  200,
                                240, 300, 350, 360, 400, 600, 720, 1200, 2400};
    for (size_t row = 0; row < sizeof usual / sizeof usual[0]; row++) {
        double nominal = usual[row] / (in_centimetres ? 2.54 : 1);
        if (fabs(resolution - nominal) < 0.02 || resolution == floor(nominal) || resolution == round(nominal))
            return true;
    }
    return resolution == 1;
}

static void read_resolution(const mc_tiff *tiff, mc_tiff_page *page) {
    uint16_t unit = RESUNIT_NONE;
    const char *software = NULL;
    TIFFGetField(tiff->file, TIFFTAG_RESOLUTIONUNIT, &unit);
    TIFFGetField(tiff->file, TIFFTAG_SOFTWARE, &software);
    page->in_centimetres = unit == RESUNIT_CENTIMETER;
    /* tifffile writes inches for a caller who names no unit. */
    bool in_inches = unit == RESUNIT_INCH && !(software && strstr(software, "tifffile"));
    bool measured = page->in_centimetres || in_inches, nominal = true;
    for (int axis = 0; axis < 2; axis++) {
        float resolution = 0;
        TIFFGetField(tiff->file, axis ? TIFFTAG_YRESOLUTION : TIFFTAG_XRESOLUTION, &resolution);
        bool given = resolution > 0 && isfinite(resolution);
        page->resolution[axis] = given ? resolution : 1;
        measured &= given;
        nominal &= is_nominal(page->resolution[axis], page->in_centimetres);
    }
    /* The inch is rounded as the resolution is, so that 25.4 to the inch gives exactly 1. */
    for (int axis = 0; axis < 2 && measured && !nominal; axis++)
        page->pixel_mm[axis] = (in_inches ? 25.4F : 10.0) / page->resolution[axis];
}

static mc_status read_page(const mc_tiff *tiff, mc_tiff_page *page, tiling *tiles) {
    *page = (mc_tiff_page){long_field(tiff, TIFFTAG_IMAGEWIDTH),
                           long_field(tiff, TIFFTAG_IMAGELENGTH),
                           .samples = short_field(tiff, TIFFTAG_SAMPLESPERPIXEL),
                           .planar = short_field(tiff, TIFFTAG_PLANARCONFIG) == PLANARCONFIG_SEPARATE,
                           .orientation = short_field(tiff, TIFFTAG_ORIENTATION),
                           .directory = (int64_t)TIFFCurrentDirOffset(tiff->file),
                           .position = -1,
                           .big_endian = TIFFIsBigEndian(tiff->file)};
    MC_TRY(read_dtype(tiff, &page->dtype));
    if (page->samples > 1 && short_field(tiff, TIFFTAG_PHOTOMETRIC) == PHOTOMETRIC_YCBCR)
        return mc_fail(MC_ERR_UNSUPPORTED, "its colour is YCbCr, which is not supported; convert it to grey");
    if (long_field(tiff, TIFFTAG_IMAGEDEPTH) != 1)
        return mc_fail(MC_ERR_UNSUPPORTED, "its pages have a depth of their own, which is not supported");
    *tiles = (tiling){TIFFIsTiled(tiff->file), short_field(tiff, TIFFTAG_BITSPERSAMPLE),
                      page->planar ? 1 : page->samples};
    tiles->width = tiles->tiled ? long_field(tiff, TIFFTAG_TILEWIDTH) : page->width;
    tiles->height = tiles->tiled ? long_field(tiff, TIFFTAG_TILELENGTH)
                                 : MC_MIN(long_field(tiff, TIFFTAG_ROWSPERSTRIP), page->height);
    int64_t least = MC_MIN(MC_MIN(page->width, page->height), MC_MIN(tiles->width, tiles->height));
    if (least < 1 || MC_MAX(MC_MAX(page->width, page->height), MC_MAX(tiles->width, tiles->height)) > 1 << 28)
        return mc_fail(MC_ERR_FORMAT, "the header is wrong: a page of %lld by %lld in parts of %lld by %lld",
                       (long long)page->width, (long long)page->height, (long long)tiles->width,
                       (long long)tiles->height);
    tiles->across = mc_ceil_div(page->width, tiles->width);
    tiles->count = tiles->across * mc_ceil_div(page->height, tiles->height);
    tiles->row_size = mc_ceil_div(tiles->width * tiles->interleaved * tiles->bits, 8);
    return MC_OK;
}

static int64_t rows_in(const mc_tiff_page *page, const tiling *tiles, int64_t tile) {
    return MC_MIN(tiles->height, page->height - tile / tiles->across * tiles->height);
}

static double size_of_tile(const mc_tiff_page *page, const tiling *tiles, int64_t tile) {
    return (double)tiles->row_size * (double)(tiles->tiled ? tiles->height : rows_in(page, tiles, tile));
}

/* The most that one byte can unpack to. The last is beyond what Zstandard, LZMA and JPEG reach. */
static double best_ratio(int compression) {
    switch (compression) {
    case COMPRESSION_NONE: return 1;
    case COMPRESSION_PACKBITS: return 64;
    case COMPRESSION_DEFLATE:
    case COMPRESSION_ADOBE_DEFLATE: return MC_DEFLATE_BEST_RATIO;
    case COMPRESSION_LZW: return 4096;
    default: return 65536;
    }
}

static mc_status locate_samples(mc_tiff *tiff, mc_tiff_page *page, const tiling *tiles) {
    int compression = short_field(tiff, TIFFTAG_COMPRESSION);
    if (!TIFFIsCODECConfigured(compression))
        return mc_fail(MC_ERR_UNSUPPORTED, "libtiff cannot decode its compression, number %d", compression);
    bool plain = compression == COMPRESSION_NONE && !tiles->tiled && tiles->bits > 1 &&
                 short_field(tiff, TIFFTAG_FILLORDER) == FILLORDER_MSB2LSB;
    uint64_t first = TIFFGetStrileOffset(tiff->file, 0), next = first, file_size = tiff->input.file_size;
    int planes = page->samples / tiles->interleaved;
    for (int64_t tile = 0; tile / planes < tiles->count; tile++) {
        uint64_t offset = TIFFGetStrileOffset(tiff->file, tile),
                 held = TIFFGetStrileByteCount(tiff->file, tile);
        double size = size_of_tile(page, tiles, tile % tiles->count), needed = size / best_ratio(compression);
        tiff->least_size += fmax(needed, 1);
        if (offset == 0 || offset > file_size || needed > (double)MC_MIN(held, file_size - offset) ||
            tiff->least_size > (double)file_size)
            return mc_fail(
                MC_ERR_FORMAT,
                "the file is truncated or its header is wrong: it cannot hold its pages of %lld by %lld",
                (long long)page->width, (long long)page->height);
        plain &= offset == next;
        next = offset + (uint64_t)size;
    }
    if (plain) page->position = (int64_t)first;
    return MC_OK;
}

mc_status mc_tiff_next_page(mc_tiff *tiff, mc_tiff_page *page, bool *found) {
    do {
        *found = tiff->directory_count == 0 || !TIFFLastDirectory(tiff->file);
        if (!*found) return MC_OK;
        clear_error(tiff);
        if ((tiff->directory_count > 0 && !TIFFReadDirectory(tiff->file)) || is_starved())
            return damaged(tiff);
        tiff->directory_count++;
    } while (long_field(tiff, TIFFTAG_SUBFILETYPE) & (FILETYPE_REDUCEDIMAGE | FILETYPE_MASK));
    tiling tiles;
    MC_TRY(read_page(tiff, page, &tiles));
    page->number = tiff->directory_count - 1;
    read_resolution(tiff, page);
    return locate_samples(tiff, page, &tiles);
}

/* Copies `count` pixels' samples, from a row of a tile or more. */
static void pick_samples(const uint8_t *from, int bits, int interleaved, int sample, int64_t count,
                         uint8_t *to) {
    int size = bits / 8;
    if (interleaved == 1 && bits > 1) {
        memcpy(to, from, count * size);
        return;
    }
    for (int64_t pixel = 0, place = interleaved > 1 ? sample : 0; pixel < count;
         pixel++, place += interleaved)
        if (bits == 1)
            to[pixel] = from[place / 8] >> (7 - place % 8) & 1;
        else
            memcpy(to + pixel * size, from + place * size, size);
}

static void place_tile(const mc_tiff_page *page, const tiling *tiles, int64_t tile, int sample,
                       const uint8_t *decoded, uint8_t *plane) {
    int64_t left = tile % tiles->across * tiles->width, top = tile / tiles->across * tiles->height;
    int64_t columns = MC_MIN(tiles->width, page->width - left), size = mc_dtypes[page->dtype].size;
    for (int64_t row = 0; row < rows_in(page, tiles, tile); row++)
        pick_samples(decoded + row * tiles->row_size, tiles->bits, tiles->interleaved, sample, columns,
                     plane + ((top + row) * page->width + left) * size);
}

/* With no `scratch`, the strips go straight to their place. */
static mc_status decode_tiles(mc_tiff *tiff, const mc_tiff_page *page, const tiling *tiles, int sample,
                              uint8_t *scratch, uint8_t *plane) {
    clear_error(tiff);
    int64_t first = page->planar ? sample * tiles->count : 0;
    for (int64_t tile = 0; tile < tiles->count; tile++) {
        tmsize_t size = (tmsize_t)size_of_tile(page, tiles, tile);
        uint8_t *into = scratch ? scratch : plane + tile * tiles->height * tiles->row_size;
        tmsize_t got =
            (tiles->tiled ? TIFFReadEncodedTile : TIFFReadEncodedStrip)(tiff->file, first + tile, into, size);
        if (got != size || tiff->error[0]) return damaged(tiff);
        if (scratch) place_tile(page, tiles, tile, sample, scratch, plane);
    }
    return MC_OK;
}

/* Needs no directory, which the later pages of a large stack may lack. */
static mc_status read_plain(mc_tiff *tiff, const mc_tiff_page *page, int sample, void *plane) {
    int64_t bytes = mc_tiff_plane_bytes(page), count = page->width * page->height;
    int size = mc_dtypes[page->dtype].size;
    if (page->planar || page->samples == 1) {
        MC_TRY(mc_input_read(&tiff->input, page->position + sample * bytes, plane, bytes));
    } else {
        mc_buffer pixels = {0};
        MC_TRY(mc_buffer_allocate_items(bytes, page->samples, &pixels));
        mc_status status = mc_input_read(&tiff->input, page->position, pixels.data, bytes * page->samples);
        if (status == MC_OK) pick_samples(pixels.data, 8 * size, page->samples, sample, count, plane);
        mc_buffer_free(&pixels);
        MC_TRY(status);
    }
    if (page->big_endian && size == 2) TIFFSwabArrayOfShort(plane, count);
    if (page->big_endian && size == 4) TIFFSwabArrayOfLong(plane, count);
    if (page->big_endian && size == 8) TIFFSwabArrayOfLong8(plane, count);
    return MC_OK;
}

mc_status mc_tiff_decode(mc_tiff *tiff, const mc_tiff_page *page, int sample, void *plane) {
    if (page->position >= 0) return read_plain(tiff, page, sample, plane);
    MC_TRY(go_to(tiff, page->directory));
    mc_tiff_page now;
    tiling tiles;
    MC_TRY(read_page(tiff, &now, &tiles));
    if (now.width != page->width || now.height != page->height || now.dtype != page->dtype ||
        now.samples != page->samples || now.planar != page->planar)
        return mc_fail(MC_ERR_IO, "it changed while it was read");
    mc_buffer scratch = {0};
    if (tiles.tiled || tiles.bits == 1 || tiles.interleaved > 1)
        MC_TRY(mc_buffer_allocate_items(tiles.height, tiles.row_size, &scratch));
    mc_status status = decode_tiles(tiff, page, &tiles, sample, scratch.data, plane);
    mc_buffer_free(&scratch);
    return status;
}
#else
mc_status mc_tiff_open(const char *path, mc_tiff **tiff) {
    (void)path, (void)tiff;
    return mc_feature_missing(MC_FEATURE_TIFF);
}

void mc_tiff_close(mc_tiff *tiff) { (void)tiff; }

mc_input *mc_tiff_input(mc_tiff *tiff) {
    (void)tiff;
    return NULL;
}

int64_t mc_tiff_directory_count(const mc_tiff *tiff) {
    (void)tiff;
    return 0;
}

mc_status mc_tiff_text(mc_tiff *tiff, const mc_tiff_page *page, int tag, const char **text) {
    (void)tiff, (void)page, (void)tag, (void)text;
    return mc_feature_missing(MC_FEATURE_TIFF);
}

mc_status mc_tiff_next_page(mc_tiff *tiff, mc_tiff_page *page, bool *found) {
    (void)tiff, (void)page, (void)found;
    return mc_feature_missing(MC_FEATURE_TIFF);
}

mc_status mc_tiff_decode(mc_tiff *tiff, const mc_tiff_page *page, int sample, void *plane) {
    (void)tiff, (void)page, (void)sample, (void)plane;
    return mc_feature_missing(MC_FEATURE_TIFF);
}
#endif
