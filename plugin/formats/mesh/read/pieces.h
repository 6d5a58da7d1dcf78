/* Parsing a file on all threads. It is cut into pieces, a first walk counts what each holds, and a second
 * stores it in its place. The fault that is reported is the first in the file, whichever thread met it. */
#pragma once
#include "core/scratch.h"
#include "formats/mesh/read/words.h"

enum { MC_PIECE_COUNTERS = 6 };

typedef struct {
    const char *start, *end;
    int64_t
        counts[MC_PIECE_COUNTERS]; /* of whatever the format counts, before the place that is being read */
    const char *fault, *complaint;
} mc_piece;

typedef struct {
    mc_span file;
    bool is_binary;
    mc_piece *list;
    int64_t count, totals[MC_PIECE_COUNTERS];
} mc_pieces;

/* Reads one row or statement, adds to the piece's counts, and gives the next one's start, or mc_fault. */
typedef const char *(*mc_piece_step)(const void *context, mc_piece *piece, const char *at);

static inline const char *mc_fault(mc_piece *piece, const char *at, const char *complaint) {
    piece->fault = at;
    piece->complaint = complaint;
    return NULL;
}

/* Cuts all of a text before lines that `may_start` a piece, and counts on all threads. */
mc_status mc_count_text(mc_scratch *scratch, bool (*may_start)(mc_span text, const char *line),
                        mc_piece_step count, const void *context, mc_pieces *pieces);
/* Cuts and counts so many rows from `*at`, which moves past them, on this thread. `what` is their name. */
mc_status mc_count_rows(mc_scratch *scratch, const char **at, int64_t rows, const char *what,
                        mc_piece_step count, const void *context, mc_pieces *pieces);
/* Each piece starts with the counts of all before it. */
mc_status mc_read_pieces(mc_pieces *pieces, mc_piece_step read, const void *context);
