#include "formats/mesh/read/pieces.h"

#include <inttypes.h>

#include "core/threads.h"
#include "kernels/common/core/base.h"

enum { PIECE_BYTES = 1 << 18, PIECE_ROWS = 1 << 13 };

typedef struct {
    const mc_pieces *pieces;
    mc_piece_step step;
    const void *context;
} walk;

static mc_status walk_pieces(void *context, mc_tasks *tasks) {
    const walk *request = context;
    for (int64_t index; mc_next_task(tasks, &index);) {
        mc_piece piece = request->pieces->list[index]; /* its neighbours share a cache line */
        for (const char *at = piece.start; at && at < piece.end;)
            at = request->step(request->context, &piece, at);
        request->pieces->list[index] = piece;
    }
    return MC_OK;
}

static mc_status report_fault(const mc_pieces *pieces, const mc_piece *piece) {
    if (!piece->fault) return MC_OK;
    if (!pieces->is_binary) return mc_refuse_line(pieces->file, piece->fault, piece->complaint);
    return mc_fail(MC_ERR_FORMAT, "the row at byte %td %s", piece->fault - pieces->file.start,
                   piece->complaint);
}

mc_status mc_read_pieces(mc_pieces *pieces, mc_piece_step read, const void *context) {
    MC_TRY(mc_parallel(pieces->count, walk_pieces, &(walk){pieces, read, context}));
    for (int64_t index = 0; index < pieces->count; index++)
        MC_TRY(report_fault(pieces, &pieces->list[index]));
    return MC_OK;
}

mc_status mc_count_text(mc_scratch *scratch, bool (*may_start)(mc_span text, const char *line),
                        mc_piece_step count, const void *context, mc_pieces *pieces) {
    mc_span text = pieces->file;
    MC_TAKE(scratch, mc_span_length(text) / PIECE_BYTES + 1, pieces->list);
    for (const char *start = mc_skip_white(text.start), *end; start < text.end; start = end) {
        end = start + MC_MIN(PIECE_BYTES, text.end - start);
        do
            end = mc_skip_white(mc_line_end(end));
        while (*end && !may_start(text, end));
        pieces->list[pieces->count++] = (mc_piece){start, end};
    }
    MC_TRY(mc_read_pieces(pieces, count, context));
    for (mc_piece *piece = pieces->list; piece < pieces->list + pieces->count; piece++)
        for (int counter = 0; counter < MC_PIECE_COUNTERS; counter++) {
            int64_t own = piece->counts[counter];
            piece->counts[counter] = pieces->totals[counter];
            pieces->totals[counter] += own;
        }
    return MC_OK;
}

mc_status mc_count_rows(mc_scratch *scratch, const char **at, int64_t rows, const char *what,
                        mc_piece_step count, const void *context, mc_pieces *pieces) {
    if (rows > pieces->file.end - *at)
        return mc_fail(MC_ERR_FORMAT,
                       "the file is truncated or its header is wrong: %td bytes cannot hold %" PRId64 " %s",
                       pieces->file.end - *at, rows, what);
    MC_TAKE(scratch, mc_ceil_div(rows, PIECE_ROWS), pieces->list);
    mc_piece running = {*at};
    for (int64_t row = 0; row < rows; running.start = *at) {
        MC_TRY(mc_check_interrupt());
        mc_piece *piece = &pieces->list[pieces->count++];
        *piece = running;
        for (int64_t end = MC_MIN(row + PIECE_ROWS, rows); row < end; row++) {
            if (*at >= pieces->file.end)
                return mc_fail(MC_ERR_FORMAT,
                               "the file is truncated: it ends after %" PRId64 " of %" PRId64 " %s", row,
                               rows, what);
            *at = count(context, &running, *at);
            if (!*at) return report_fault(pieces, &running);
        }
        piece->end = *at;
    }
    memcpy(pieces->totals, running.counts, sizeof pieces->totals);
    return MC_OK;
}
