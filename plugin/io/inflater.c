#include "io/inflater.h"

#include <endian.h>
#include <string.h>
#define ZLIB_CONST
#include <zlib.h>
#ifdef MC_HAVE_LIBDEFLATE
#include <libdeflate.h>
#endif

#include "core/threads.h"
#include "kernels/common/core/base.h"

enum {
    GZIP_WRAPPER = MAX_WBITS + 16,
    EITHER_WRAPPER = MAX_WBITS + 32,
    WINDOW_BYTES = 1 << 16,
    LARGEST_STEP = 1 << 22 /* between two looks for an interrupt */
};

struct mc_inflater {
    mc_deflated source;
    z_stream stream; /* its input is what is left of the window */
    int64_t taken;   /* the packed bytes that have come into the window */
    int64_t done;    /* the unpacked bytes */
    bool started, ended;
    uint8_t window[WINDOW_BYTES];
};

static mc_status explain(const mc_inflater *inflater, int code) {
    const char *what = inflater->source.embedded ? "compressed" : "gzip", *cause = inflater->stream.msg;
    switch (code) {
    case Z_OK:
    case Z_STREAM_END: return MC_OK;
    case Z_BUF_ERROR: return mc_fail(MC_ERR_FORMAT, "the %s data is truncated", what);
    case Z_MEM_ERROR: return mc_fail(MC_ERR_MEMORY, "out of memory");
    default: return mc_fail(MC_ERR_FORMAT, "the %s data is damaged: %s", what, cause ? cause : zError(code));
    }
}

mc_status mc_inflater_open(const mc_deflated *source, mc_inflater **inflater) {
    mc_inflater *opened = mc_record_allocate(sizeof *opened);
    if (!opened) return MC_ERR_MEMORY;
    memset(opened, 0, offsetof(mc_inflater, window));
    opened->source = *source;
    mc_status status =
        explain(opened, inflateInit2(&opened->stream, source->embedded ? EITHER_WRAPPER : GZIP_WRAPPER));
    if (status == MC_OK)
        *inflater = opened;
    else
        mc_record_free(opened);
    return status;
}

void mc_inflater_close(mc_inflater *inflater) {
    if (inflater) inflateEnd(&inflater->stream);
    mc_record_free(inflater);
}

/* Brings at least `wanted` bytes into the window, if the source has that many left. */
static mc_status look_ahead(mc_inflater *inflater, unsigned wanted) {
    const mc_deflated *source = &inflater->source;
    z_stream *stream = &inflater->stream;
    int64_t left = stream->avail_in, size = MC_MIN(WINDOW_BYTES - left, source->size - inflater->taken);
    if (left >= wanted || size == 0) return MC_OK;
    if (left) memmove(inflater->window, stream->next_in, left);
    stream->next_in = inflater->window;
    MC_TRY(source->read(source->context, source->position + inflater->taken, inflater->window + left, size));
    stream->avail_in += size;
    inflater->taken += size;
    return MC_OK;
}

static mc_status start_over(mc_inflater *inflater) {
    z_stream *stream = &inflater->stream;
    inflater->done = inflater->taken = stream->avail_in = 0;
    inflater->started = inflater->ended = false;
    /* Neither wrapper starts with white space. */
    for (; inflater->source.embedded; stream->next_in++, stream->avail_in--) {
        MC_TRY(look_ahead(inflater, 1));
        if (!stream->avail_in || !*stream->next_in || !strchr(" \t\n\v\f\r", *stream->next_in)) break;
    }
    inflater->started = true;
    return explain(inflater, inflateReset(stream));
}

/* Unpacks up to byte `end`, or to the end of the data. `kept` may be NULL. */
static mc_status advance(mc_inflater *inflater, int64_t end, uint8_t *kept) {
    uint8_t dropped[1 << 15];
    z_stream *stream = &inflater->stream;
    if (!inflater->started) MC_TRY(start_over(inflater));
    for (int64_t start = inflater->done; inflater->done < end && !inflater->ended;) {
        MC_TRY(mc_check_interrupt());
        MC_TRY(look_ahead(inflater, 1));
        int64_t step = MC_MIN(end - inflater->done, kept ? LARGEST_STEP : (int64_t)sizeof dropped);
        stream->next_out = kept ? kept + (inflater->done - start) : dropped;
        stream->avail_out = step;
        int code = inflate(stream, Z_NO_FLUSH);
        inflater->done += step - stream->avail_out;
        if (code == Z_STREAM_END) {
            MC_TRY(look_ahead(inflater, 2));
            inflater->ended = !mc_starts_gzip(stream->next_in, stream->avail_in);
            if (!inflater->ended) code = inflateReset(stream);
        }
        MC_TRY(explain(inflater, code));
    }
    return MC_OK;
}

mc_status mc_inflate(mc_inflater *inflater, int64_t position, void *bytes, int64_t size, int64_t *count) {
    if (position < inflater->done) MC_TRY(start_over(inflater));
    MC_TRY(advance(inflater, position, NULL));
    MC_TRY(advance(inflater, position + size, bytes));
    *count = MC_MAX(inflater->done - position, 0);
    return MC_OK;
}

mc_status mc_inflater_finish(mc_inflater *inflater, int64_t *length) {
    MC_TRY(advance(inflater, INT64_MAX, NULL));
    *length = inflater->done;
    return MC_OK;
}

/* The trailer holds the length modulo 2^32. */
bool mc_gzip_states_length(const mc_deflated *source, int64_t length) {
    uint8_t mark[2];
    uint32_t stated;
    int64_t trailer = source->size - (int64_t)sizeof stated;
    return trailer >= (int64_t)sizeof mark &&
           source->read(source->context, source->position, mark, sizeof mark) == MC_OK &&
           mc_starts_gzip(mark, sizeof mark) &&
           source->read(source->context, source->position + trailer, &stated, sizeof stated) == MC_OK &&
           le32toh(stated) == (uint32_t)length;
}

bool mc_inflate_at_once(const mc_deflated *source, void *bytes, int64_t length) {
#ifdef MC_HAVE_LIBDEFLATE
    mc_buffer packed;
    if (mc_buffer_allocate(MC_CPU, source->size, &packed) != MC_OK) return false;
    mc_mute_progress();
    mc_status status = source->read(source->context, source->position, packed.data, source->size);
    mc_unmute_progress();
    struct libdeflate_decompressor *decompressor = status == MC_OK ? libdeflate_alloc_decompressor() : NULL;
    size_t used = 0;
    bool succeeded =
        decompressor && (mc_starts_gzip(packed.data, source->size)
                             ? libdeflate_gzip_decompress_ex
                             : libdeflate_zlib_decompress_ex)(decompressor, packed.data, source->size, bytes,
                                                              length, &used, NULL) == LIBDEFLATE_SUCCESS;
    libdeflate_free_decompressor(decompressor);
    mc_buffer_free(&packed);
    return succeeded && used == (size_t)source->size;
#else
    (void)source, (void)bytes, (void)length;
    return false;
#endif
}

static mc_status read_memory(void *start, int64_t position, void *bytes, int64_t size) {
    memcpy(bytes, (const char *)start + position, size);
    return MC_OK;
}

static mc_status fill(mc_inflater *inflater, int64_t max_bytes, mc_buffer *buffer) {
    MC_TRY(mc_buffer_reserve(buffer, inflater->source.size));
    while (!inflater->ended) {
        MC_TRY(mc_buffer_reserve(buffer, inflater->done + 1));
        int64_t end = MC_MIN((int64_t)buffer->bytes - 1, max_bytes) + 1;
        MC_TRY(advance(inflater, end, (uint8_t *)buffer->data + inflater->done));
        if (inflater->done > max_bytes)
            return mc_fail(MC_ERR_UNSUPPORTED, "the gzip data unpacks to more than max_bytes, which is %lld",
                           (long long)max_bytes);
    }
    if (inflater->stream.avail_in == 0) return MC_OK;
    return mc_fail(MC_ERR_FORMAT, "the gzip data is damaged: other bytes follow it");
}

mc_status mc_gunzip(mc_bytes packed, int64_t max_bytes, mc_buffer *buffer, int64_t *size) {
    mc_inflater *inflater;
    MC_TRY(mc_inflater_open(&(mc_deflated){read_memory, (void *)packed.data, 0, packed.size}, &inflater));
    mc_status status = fill(inflater, max_bytes, buffer);
    *size = inflater->done;
    mc_inflater_close(inflater);
    return status;
}
