/* One raw deflate stream, made on all threads from pieces that are compressed apart. */
#pragma once
#include "core/memory.h"

typedef struct {
    mc_buffer packed;
    size_t packed_size, size;
    uint32_t checksum;
} mc_packed_piece;

/* Zeroed, it is empty. */
typedef struct {
    mc_buffer pieces;
    int64_t count;
    uint64_t packed_size, size;
    uint32_t checksum; /* CRC-32 of the bytes before packing */
} mc_packed_stream;

/* Makes `bytes`, a thread's own buffer, large enough, and stores a piece of less than 2 GiB in it. */
typedef mc_status (*mc_piece_maker)(const void *context, int64_t piece, mc_buffer *bytes, size_t *size);

/* Of one piece or more, for speed before size. The result does not depend on the thread count. End with
 * mc_packed_stream_free, also on failure. */
mc_status mc_deflate_pieces(int64_t count, mc_piece_maker make, const void *context,
                            mc_packed_stream *deflated);
void mc_packed_stream_free(mc_packed_stream *deflated);
