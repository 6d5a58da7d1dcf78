/* Volumes from bytes in memory, which may come from strangers. */
#include "formats/volume/decode.h"

#define ZLIB_CONST
#include <stdio.h>
#include <zlib.h>

#include "core/threads.h"
#include "formats/volume/formats.h"

enum { STEP = 1 << 20, GZIP_WINDOW = 16 + MAX_WBITS };

/* A header in any other format can send its reader to a file, or unpacks its samples in its own way. */
static const char *const self_contained[] = {"nii", "nii.gz", "npy", "npy.gz", "mrc", "mrc.gz"};

static mc_status check_format(const char *format) {
    char known[64] = "";
    for (size_t row = 0; row < sizeof self_contained / sizeof *self_contained; row++) {
        if (strcmp(format, self_contained[row]) == 0) return MC_OK;
        size_t used = strlen(known);
        snprintf(known + used, sizeof known - used, "%s%s", row ? ", " : "", self_contained[row]);
    }
    return mc_fail(MC_ERR_UNSUPPORTED, "the format \"%.32s\" is not one of %s", format, known);
}

static mc_status check_size(const char *what, int64_t bytes, int64_t max_bytes) {
    if (bytes <= max_bytes) return MC_OK;
    return mc_fail(MC_ERR_UNSUPPORTED, "%s more than max_bytes, which is %lld", what, (long long)max_bytes);
}

mc_status mc_decode_check(const void *bytes, int64_t size, const char *format, int64_t max_bytes) {
    if (!bytes || !format) return mc_fail(MC_ERR_ARGUMENT, "the bytes or the format are NULL");
    if (size < 0) return mc_fail(MC_ERR_ARGUMENT, "the size is negative");
    MC_TRY(check_format(format));
    return check_size("the data takes", size, max_bytes);
}

static mc_status inflate_status(const z_stream *stream, int code) {
    switch (code) {
    case Z_OK:
    case Z_STREAM_END: return MC_OK;
    case Z_BUF_ERROR: return mc_fail(MC_ERR_FORMAT, "the gzip data is truncated");
    case Z_DATA_ERROR: return mc_fail(MC_ERR_FORMAT, "the gzip data is damaged: %s", stream->msg);
    default: return mc_fail(MC_ERR_MEMORY, "out of memory");
    }
}

static mc_status inflate_members(z_stream *stream, const Bytef *end, int64_t max_bytes, mc_buffer *buffer,
                                 int64_t *size) {
    for (*size = 0;;) {
        MC_TRY(mc_check_interrupt());
        MC_TRY(mc_buffer_reserve(buffer, *size + 1));
        stream->avail_in = MC_MIN(end - stream->next_in, STEP);
        stream->next_out = (Bytef *)buffer->data + *size;
        stream->avail_out = MC_MIN(buffer->bytes - *size, STEP);
        int code = inflate(stream, Z_NO_FLUSH);
        MC_TRY(inflate_status(stream, code));
        *size = stream->next_out - (Bytef *)buffer->data;
        MC_TRY(check_size("the gzip data unpacks to", *size, max_bytes));
        if (code != Z_STREAM_END) continue;
        if (stream->next_in == end) return MC_OK;
        inflateReset(stream);
    }
}

/* Fills `buffer`, also on failure, and points `source` at it. */
static mc_status unpack(mc_bytes *source, int64_t max_bytes, mc_buffer *buffer) {
    z_stream stream = {.next_in = source->data};
    MC_TRY(mc_buffer_reserve(buffer, source->size));
    MC_TRY(inflate_status(&stream, inflateInit2(&stream, GZIP_WINDOW)));
    mc_status status =
        inflate_members(&stream, stream.next_in + source->size, max_bytes, buffer, &source->size);
    inflateEnd(&stream);
    source->data = buffer->data;
    return status;
}

static mc_status decode(mc_bytes source, const char *format, int64_t max_bytes,
                        const mc_volume_options *options, mc_array *data, mc_volume_info *info) {
    char name[8];
    snprintf(name, sizeof name, ".%.*s", (int)strcspn(format, "."), format);
    mc_description file;
    MC_TRY(mc_describe_bytes(name, source, options, &file));
    /* Scaling can widen the samples. */
    int64_t loaded = mc_shape_size(&file.shape) * mc_dtypes[mc_loaded_dtype(&file)].size;
    mc_status status = check_size("the samples take", loaded, max_bytes);
    if (status == MC_OK) status = mc_load_described(&file, data, info);
    mc_description_release(&file);
    return status;
}

mc_status mc_decode_volume(const void *bytes, int64_t size, const char *format, int64_t max_bytes,
                           mc_device device, mc_array *data, mc_volume_info *info) {
    return mc_decode_volume_with(bytes, size, format, max_bytes, &(mc_volume_options){.device = device}, data,
                                 info);
}

mc_status mc_decode_volume_with(const void *bytes, int64_t size, const char *format, int64_t max_bytes,
                                const mc_volume_options *options, mc_array *data, mc_volume_info *info) {
    if (!options || !data || !info) return mc_fail(MC_ERR_ARGUMENT, "the options or an output is NULL");
    if (options->raw.shape.ndim)
        return mc_fail(MC_ERR_ARGUMENT, "raw samples are not decoded: use mc_from_bytes");
    MC_TRY(mc_decode_check(bytes, size, format, max_bytes));

    mc_bytes source = {bytes, size};
    mc_buffer unpacked = {0};
    mc_volume_info loaded;
    mc_status status = strstr(format, ".gz") ? unpack(&source, max_bytes, &unpacked) : MC_OK;
    if (status == MC_OK) status = decode(source, format, max_bytes, options, data, &loaded);
    mc_buffer_free(&unpacked);
    if (status == MC_OK) *info = loaded;
    return status;
}
