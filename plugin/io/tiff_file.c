#include "io/tiff_file.h"

#include "core/parts.h"
#include "io/input.h"

#ifdef MC_HAVE_LIBTIFF
#include <errno.h>
#include <stdio.h>
#include <tiffio.h>

struct mc_tiff {
    TIFF *file;
    int64_t file_size;
    double least_size; /* that a file must have to hold the pages so far */
    bool started;
    char error[256]; /* libtiff's first since it was cleared */
};

/* Strips are tiles as wide as the page, but for the last, which may be short. */
typedef struct {
    bool tiled;
    int bits;
    int64_t width, height, across, count;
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
    return tiff->file && !is_starved() ? MC_OK : damaged(tiff);
}

mc_status mc_tiff_open(const char *path, mc_tiff **tiff) {
    mc_input input;
    MC_TRY(mc_input_open(path, MC_RAW, &input));
    *tiff = mc_record_allocate(sizeof **tiff);
    if (*tiff) **tiff = (mc_tiff){.file_size = input.file_size};
    mc_status status = *tiff ? start_reading(*tiff, input.fd) : MC_ERR_MEMORY;
    if (status == MC_OK) return MC_OK; /* the descriptor is libtiff's now */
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

mc_tiff_notes mc_tiff_read_notes(mc_tiff *tiff) {
    mc_tiff_notes notes = {"", {1, 1}, tiff->file_size};
    const char *description = NULL;
    if (TIFFGetField(tiff->file, TIFFTAG_IMAGEDESCRIPTION, &description) && description)
        notes.description = description;
    for (int axis = 0; axis < 2; axis++) {
        float resolution = 0;
        TIFFGetField(tiff->file, axis ? TIFFTAG_YRESOLUTION : TIFFTAG_XRESOLUTION, &resolution);
        if (resolution > 0) notes.resolution[axis] = resolution;
    }
    return notes;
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
    int channels = short_field(tiff, TIFFTAG_SAMPLESPERPIXEL),
        bits = short_field(tiff, TIFFTAG_BITSPERSAMPLE);
    if (channels != 1)
        return mc_fail(MC_ERR_UNSUPPORTED, "it has %d samples in a pixel, as colour does; convert it to grey",
                       channels);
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

static mc_status read_page(const mc_tiff *tiff, mc_tiff_page *page, tiling *tiles) {
    *page = (mc_tiff_page){long_field(tiff, TIFFTAG_IMAGEWIDTH), long_field(tiff, TIFFTAG_IMAGELENGTH),
                           .directory = (int64_t)TIFFCurrentDirOffset(tiff->file), .position = -1,
                           .big_endian = TIFFIsBigEndian(tiff->file)};
    MC_TRY(read_dtype(tiff, &page->dtype));
    if (long_field(tiff, TIFFTAG_IMAGEDEPTH) != 1)
        return mc_fail(MC_ERR_UNSUPPORTED, "its pages have a depth of their own, which is not supported");
    *tiles = (tiling){TIFFIsTiled(tiff->file), short_field(tiff, TIFFTAG_BITSPERSAMPLE)};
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
    tiles->row_size = mc_ceil_div(tiles->width * tiles->bits, 8);
    return MC_OK;
}

static int64_t rows_in(const mc_tiff_page *page, const tiling *tiles, int64_t tile) {
    return MC_MIN(tiles->height, page->height - tile / tiles->across * tiles->height);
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
    uint64_t first = TIFFGetStrileOffset(tiff->file, 0), next = first, file_size = tiff->file_size;
    for (int64_t tile = 0; tile < tiles->count; tile++) {
        uint64_t offset = TIFFGetStrileOffset(tiff->file, tile),
                 held = TIFFGetStrileByteCount(tiff->file, tile);
        int64_t size = tiles->row_size * (tiles->tiled ? tiles->height : rows_in(page, tiles, tile));
        double needed = (double)size / best_ratio(compression);
        tiff->least_size += fmax(needed, 1);
        if (offset == 0 || offset > file_size || needed > (double)MC_MIN(held, file_size - offset) ||
            tiff->least_size > (double)file_size)
            return mc_fail(
                MC_ERR_FORMAT,
                "the file is truncated or its header is wrong: it cannot hold its pages of %lld by %lld",
                (long long)page->width, (long long)page->height);
        plain &= offset == next;
        next = offset + size;
    }
    if (plain) page->position = (int64_t)first;
    return MC_OK;
}

mc_status mc_tiff_next_page(mc_tiff *tiff, mc_tiff_page *page, bool *found) {
    do {
        *found = !tiff->started || !TIFFLastDirectory(tiff->file);
        if (!*found) return MC_OK;
        clear_error(tiff);
        if ((tiff->started && !TIFFReadDirectory(tiff->file)) || is_starved()) return damaged(tiff);
        tiff->started = true;
    } while (long_field(tiff, TIFFTAG_SUBFILETYPE) & (FILETYPE_REDUCEDIMAGE | FILETYPE_MASK));
    tiling tiles;
    MC_TRY(read_page(tiff, page, &tiles));
    return locate_samples(tiff, page, &tiles);
}

static void place_tile(const mc_tiff_page *page, const tiling *tiles, int64_t tile, const uint8_t *decoded,
                       uint8_t *samples) {
    int64_t left = tile % tiles->across * tiles->width, top = tile / tiles->across * tiles->height;
    int64_t columns = MC_MIN(tiles->width, page->width - left), size = mc_dtypes[page->dtype].size;
    for (int64_t row = 0; row < rows_in(page, tiles, tile); row++) {
        const uint8_t *from = decoded + row * tiles->row_size;
        uint8_t *to = samples + ((top + row) * page->width + left) * size;
        if (tiles->bits > 1)
            memcpy(to, from, columns * size);
        else
            for (int64_t column = 0; column < columns; column++)
                to[column] = from[column / 8] >> (7 - column % 8) & 1;
    }
}

/* With no `scratch`, the strips go straight to their place. */
static mc_status decode_tiles(mc_tiff *tiff, const mc_tiff_page *page, const tiling *tiles, uint8_t *scratch,
                              uint8_t *samples) {
    clear_error(tiff);
    for (int64_t tile = 0; tile < tiles->count; tile++) {
        tmsize_t size = tiles->row_size * (tiles->tiled ? tiles->height : rows_in(page, tiles, tile));
        uint8_t *into = scratch ? scratch : samples + tile * tiles->height * tiles->row_size;
        tmsize_t got =
            (tiles->tiled ? TIFFReadEncodedTile : TIFFReadEncodedStrip)(tiff->file, tile, into, size);
        if (got != size || tiff->error[0]) return damaged(tiff);
        if (scratch) place_tile(page, tiles, tile, scratch, samples);
    }
    return MC_OK;
}

mc_status mc_tiff_decode(mc_tiff *tiff, const mc_tiff_page *page, void *samples) {
    clear_error(tiff);
    bool is_current = (int64_t)TIFFCurrentDirOffset(tiff->file) == page->directory;
    if ((!is_current && !TIFFSetSubDirectory(tiff->file, page->directory)) || is_starved())
        return damaged(tiff);
    mc_tiff_page now;
    tiling tiles;
    MC_TRY(read_page(tiff, &now, &tiles));
    if (now.width != page->width || now.height != page->height || now.dtype != page->dtype)
        return mc_fail(MC_ERR_IO, "it changed while it was read");
    mc_buffer scratch = {0};
    if (tiles.tiled || tiles.bits == 1)
        MC_TRY(mc_buffer_allocate_items(tiles.height, tiles.row_size, &scratch));
    mc_status status = decode_tiles(tiff, page, &tiles, scratch.data, samples);
    mc_buffer_free(&scratch);
    return status;
}
#else
mc_status mc_tiff_open(const char *path, mc_tiff **tiff) {
    (void)path, (void)tiff;
    return mc_part_missing(MC_PART_TIFF);
}

void mc_tiff_close(mc_tiff *tiff) { (void)tiff; }

mc_tiff_notes mc_tiff_read_notes(mc_tiff *tiff) {
    (void)tiff;
    return (mc_tiff_notes){""};
}

mc_status mc_tiff_next_page(mc_tiff *tiff, mc_tiff_page *page, bool *found) {
    (void)tiff, (void)page, (void)found;
    return mc_part_missing(MC_PART_TIFF);
}

mc_status mc_tiff_decode(mc_tiff *tiff, const mc_tiff_page *page, void *samples) {
    (void)tiff, (void)page, (void)samples;
    return mc_part_missing(MC_PART_TIFF);
}
#endif
