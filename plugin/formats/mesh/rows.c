/* Rows go out in rounds: while one thread writes the last round's pieces, the others encode the next. */
#include "formats/mesh/rows.h"

#include "core/threads.h"

enum { ROUND_PIECES = 4, SLOTS = 2 * ROUND_PIECES };

static mc_status write_to_output(void *output, const void *bytes, size_t size) {
    return mc_output_write(output, bytes, size);
}

mc_sink mc_sink_of_output(mc_output *output) { return (mc_sink){write_to_output, output}; }

size_t mc_row_buffer_size(const mc_mesh_writer *format, int64_t piece_rows) {
    return SLOTS * (size_t)piece_rows * format->most_row_size;
}

typedef struct {
    const mc_row_writer *out;
    const mc_sink *sink;
    mc_row_encoder encode;
    const mc_host_mesh *mesh;
    int64_t first, end;
    int64_t piece_rows, piece_count, round;
    size_t sizes[SLOTS];
} row_stream;

static char *bytes_of(const row_stream *stream, int64_t piece) {
    return (char *)stream->out->buffer.data + piece % SLOTS * (stream->out->buffer.bytes / SLOTS);
}

static void encode_piece(row_stream *stream, int64_t piece) {
    if (piece >= stream->piece_count) return;
    int64_t first = stream->first + piece * stream->piece_rows,
            end = MC_MIN(first + stream->piece_rows, stream->end);
    stream->sizes[piece % SLOTS] =
        stream->encode(stream->out->outline, stream->mesh, first, end, bytes_of(stream, piece));
}

static mc_status write_round(const row_stream *stream, int64_t round) {
    int64_t end = MC_MIN((round + 1) * ROUND_PIECES, stream->piece_count);
    for (int64_t piece = round * ROUND_PIECES; piece < end; piece++)
        MC_TRY(stream->sink->write(stream->sink->context, bytes_of(stream, piece),
                                   stream->sizes[piece % SLOTS]));
    return MC_OK;
}

static mc_status work_on_round(void *context, mc_tasks *tasks) {
    row_stream *stream = context;
    for (int64_t task; mc_next_task(tasks, &task);) {
        if (task > 0)
            encode_piece(stream, stream->round * ROUND_PIECES + task - 1);
        else if (stream->round > 0)
            MC_TRY(write_round(stream, stream->round - 1));
    }
    return MC_OK;
}

static mc_status write_rows(row_stream stream) {
    if (!stream.encode || stream.first >= stream.end) return MC_OK;
    stream.piece_rows = (int64_t)(stream.out->buffer.bytes / mc_row_buffer_size(stream.out->format, 1));
    stream.piece_count = mc_ceil_div(stream.end - stream.first, stream.piece_rows);
    int64_t rounds = mc_ceil_div(stream.piece_count, ROUND_PIECES);
    for (stream.round = 0; stream.round < rounds; stream.round++)
        MC_TRY(mc_parallel(1 + ROUND_PIECES, work_on_round, &stream));
    return write_round(&stream, rounds - 1);
}

mc_status mc_write_vertices(const mc_row_writer *out, const mc_host_mesh *mesh, int64_t first, int64_t end) {
    return write_rows((row_stream){out, &out->vertices, out->format->encode_vertices, mesh, first, end});
}

mc_status mc_write_faces(const mc_row_writer *out, const mc_host_mesh *mesh, int64_t first, int64_t end) {
    return write_rows((row_stream){out, &out->faces, out->format->encode_faces, mesh, first, end});
}
