#include "io/deflater.h"

#include <string.h>
#include <zlib.h>

#include "core/threads.h"

enum { RAW_WINDOW_BITS = -15, USUAL_MEMORY_LEVEL = 8, FLUSH_SIZE = 16 };

typedef struct {
    mc_piece_maker make;
    const void *context;
    mc_packed_stream *deflated;
} piece_source;

typedef struct {
    z_stream stream;
    mc_buffer plain, packed;
} packer;

/* A flush ends a piece on a whole byte, in a block that is not the last, so the next piece can follow it. */
static mc_status pack_piece(const piece_source *source, int64_t index, packer *own) {
    mc_packed_piece *piece = (mc_packed_piece *)source->deflated->pieces.data + index;
    MC_TRY(source->make(source->context, index, &own->plain, &piece->size));
    if (piece->size > INT32_MAX) return mc_fail(MC_ERR_UNSUPPORTED, "a piece of the file is over 2 GiB");
    z_stream *stream = &own->stream;
    deflateReset(stream);
    size_t most = deflateBound(stream, piece->size) + FLUSH_SIZE;
    MC_TRY(mc_buffer_reserve(&own->packed, most));
    stream->next_in = own->plain.data;
    stream->avail_in = (uInt)piece->size;
    stream->next_out = own->packed.data;
    stream->avail_out = (uInt)most;
    int outcome = deflate(stream, index == source->deflated->count - 1 ? Z_FINISH : Z_SYNC_FLUSH);
    if (outcome < 0 || stream->avail_out == 0) return mc_fail(MC_ERR_IO, "zlib failed to compress");
    piece->checksum = (uint32_t)crc32(0, own->plain.data, (uInt)piece->size);
    piece->packed_size = most - stream->avail_out;
    MC_TRY(mc_buffer_allocate(MC_CPU, piece->packed_size, &piece->packed));
    memcpy(piece->packed.data, own->packed.data, piece->packed_size);
    return MC_OK;
}

static mc_status pack_pieces(void *context, mc_tasks *tasks) {
    packer own = {0};
    if (deflateInit2(&own.stream, Z_BEST_SPEED, Z_DEFLATED, RAW_WINDOW_BITS, USUAL_MEMORY_LEVEL,
                     Z_DEFAULT_STRATEGY) != Z_OK)
        return mc_fail(MC_ERR_MEMORY, "out of memory");
    mc_status status = MC_OK;
    for (int64_t piece; status == MC_OK && mc_next_task(tasks, &piece);)
        status = pack_piece(context, piece, &own);
    deflateEnd(&own.stream);
    mc_buffer_free(&own.plain);
    mc_buffer_free(&own.packed);
    return status;
}

mc_status mc_deflate_pieces(int64_t count, mc_piece_maker make, const void *context,
                            mc_packed_stream *deflated) {
    MC_TRY(mc_buffer_allocate_items(count, sizeof(mc_packed_piece), &deflated->pieces));
    mc_packed_piece *pieces = memset(deflated->pieces.data, 0, count * sizeof *pieces);
    deflated->count = count;
    MC_TRY(mc_parallel(count, pack_pieces, &(piece_source){make, context, deflated}));
    for (int64_t n = 0; n < count; n++) {
        deflated->checksum =
            (uint32_t)crc32_combine(deflated->checksum, pieces[n].checksum, (z_off_t)pieces[n].size);
        deflated->size += pieces[n].size;
        deflated->packed_size += pieces[n].packed_size;
    }
    return MC_OK;
}

void mc_packed_stream_free(mc_packed_stream *deflated) {
    for (int64_t n = 0; n < deflated->count; n++)
        mc_buffer_free(&((mc_packed_piece *)deflated->pieces.data)[n].packed);
    mc_buffer_free(&deflated->pieces);
    *deflated = (mc_packed_stream){0};
}
