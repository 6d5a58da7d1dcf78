#include "formats/csv/rows.h"

#include "core/features.h"

#ifdef MC_HAVE_LIBCSV
#include <csv.h>

#include "core/threads.h"
#include "kernels/common/core/base.h"

enum { LONGEST_PIECE = 1 << 16 };

typedef struct {
    struct csv_parser parser;
    mc_csv_visitor *visit;
    void *context;
    mc_status status;
    int64_t line, rows_left;
    mc_csv_row row;
    mc_buffer cells, texts;
    size_t text_size;
} reading;

static mc_status refuse(const reading *r, const char *complaint) {
    return mc_fail(MC_ERR_FORMAT, "the row on line %lld %s", (long long)r->row.line, complaint);
}

static mc_status check_length(const reading *r, size_t length) {
    if (length <= MC_CSV_LONGEST_CELL) return MC_OK;
    return refuse(r, "has a cell of more than 1 MiB, or a quote that does not end");
}

static mc_status keep_cell(reading *r, const char *text, size_t length) {
    MC_TRY(check_length(r, length));
    if (r->row.width == MC_CSV_MOST_COLUMNS) return refuse(r, "has more than 65536 cells");
    MC_TRY(mc_buffer_reserve(&r->cells, (r->row.width + 1) * sizeof(mc_csv_cell)));
    MC_TRY(mc_buffer_reserve(&r->texts, r->text_size + length + 1));
    *(char *)mempcpy((char *)r->texts.data + r->text_size, text ? text : "", length) = '\0';
    r->text_size += length + 1;
    ((mc_csv_cell *)r->cells.data)[r->row.width++].is_quoted = r->parser.quoted;
    if (length || (r->parser.quoted && r->row.width == 1)) r->row.used = r->row.width;
    return MC_OK;
}

static void end_cell(void *text, size_t length, void *context) {
    reading *r = context;
    if (r->status == MC_OK) r->status = keep_cell(r, text, length);
}

static void end_row(int letter, void *context) {
    reading *r = context;
    if (r->status == MC_OK && r->row.used) {
        mc_csv_cell *cells = r->cells.data;
        char *text = r->texts.data;
        for (int n = 0; n < r->row.width; text += strlen(text) + 1)
            cells[n++].text = text;
        r->row.cells = cells;
        r->row.is_ended = letter >= 0;
        r->status = r->visit(r->context, &r->row);
        r->rows_left--;
    }
    r->row = (mc_csv_row){0};
    r->text_size = 0;
}

static size_t parse(reading *r, const char *at, size_t size, unsigned char options) {
    csv_set_opts(&r->parser, options | CSV_REPALL_NL);
    return csv_parse(&r->parser, at, size, end_cell, end_row, r);
}

/* The parser shows whether a cell is in quotes only between calls, so a piece has no separator but at its
 * end. A quote within a plain cell, as in 5" pipe, is text. One within a quoted cell would swallow the next.
 */
static mc_status parse_piece(reading *r, const char *at, const char *end) {
    if (!r->row.line) r->row.line = r->line;
    for (const char *last = end - 1; at < end;) {
        const char *stop = at < last ? last : end;
        at += parse(r, at, stop - at, CSV_STRICT);
        if (at == stop) continue;
        if (csv_error(&r->parser) != CSV_EPARSE) return mc_fail(MC_ERR_MEMORY, "out of memory");
        if (r->parser.quoted)
            return refuse(r, "has text after a closing quote; a quote within quotes is written twice");
        at += parse(r, at, 1, 0);
    }
    MC_TRY(r->status);
    return check_length(r, r->parser.entry_pos / 2); /* it may hold a closing quote and spaces too */
}

static mc_status parse_all(reading *r, const mc_csv_source *source) {
    const char *at = source->text.start, *end = source->text.end, *checked = at;
    while (at < end && r->rows_left > 0) {
        const char *last = at, *limit = at + MC_MIN(end - at, LONGEST_PIECE) - 1;
        while (last < limit && *last != source->separator && !mc_ends_line(*last))
            last++;
        if (r->line >= source->first_line) MC_TRY(parse_piece(r, at, last + 1));
        r->line += *last == '\n' || (*last == '\r' && last[1] != '\n');
        at = last + 1;
        if (at - checked < LONGEST_PIECE) continue;
        MC_TRY(mc_check_interrupt());
        if (source->most_rows == INT64_MAX)
            mc_report_progress(at - source->text.start, mc_span_length(source->text));
        checked = at;
    }
    if (r->rows_left == 0) return MC_OK;
    csv_set_opts(&r->parser, CSV_STRICT | CSV_STRICT_FINI);
    if (csv_fini(&r->parser, end_cell, end_row, r) != 0) return refuse(r, "has a quote that does not end");
    return r->status;
}

mc_status mc_csv_each_row(const mc_csv_source *source, mc_csv_visitor *visit, void *context) {
    reading r = {.visit = visit, .context = context, .line = 1, .rows_left = source->most_rows};
    csv_init(&r.parser, 0);
    csv_set_delim(&r.parser, (unsigned char)source->separator);
    csv_set_blk_size(&r.parser, LONGEST_PIECE);
    mc_status status = parse_all(&r, source);
    csv_free(&r.parser);
    mc_buffer_free(&r.cells);
    mc_buffer_free(&r.texts);
    return status;
}
#else
mc_status mc_csv_each_row(const mc_csv_source *source, mc_csv_visitor *visit, void *context) {
    (void)source, (void)visit, (void)context;
    return mc_feature_missing(MC_FEATURE_CSV);
}
#endif
