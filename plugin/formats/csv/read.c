/* Reads a table in two passes: one learns what each column holds, and one fills the arrays. */
#include <stdio.h>
#include <stdlib.h>

#include "array/array.h"
#include "core/threads.h"
#include "formats/csv/columns.h"
#include "formats/csv/guard.h"
#include "formats/csv/layout.h"
#include "formats/csv/totals.h"
#include "io/input.h"

enum { LONGEST_FILE = 1 << 30, FREE_CELLS = 1 << 20, CELLS_PER_BYTE = 4, LONGEST_PLACE = 8 };

typedef struct {
    const mc_csv_options *options;
    mc_scratch *scratch;
    mc_csv_source source;
    int width, named; /* the cells of a row, and those up to the last name */
    mc_csv_column *columns;
    char **ends; /* by column, where its next cell goes */
    int64_t header_line, rows;
    int64_t total_line, skipped_line; /* of the last row so far, if it is a total; of one that is no data */
    bool may_have_sums;               /* once it is set, no row is searched for a label */
    mc_csv_sums *sums;                /* NULL unless rows of sums are left out */
    int64_t sums_line;                /* of the first such row */
} reading;

/* Gives the end of the copy. */
static char *copy_unguarded(char *to, const mc_csv_cell *cell) {
    const char *text = cell->text;
    char *copy = to;
    for (const char *at = text; *at; at++)
        if (*at != '\'' || !mc_csv_needs_guard(text, at)) *to++ = *at;
    *to = '\0';
    if (!cell->is_quoted || *text != '\'' || mc_csv_needs_guard(text, text) || !mc_csv_looks_like_value(copy))
        return to + 1;
    memmove(copy, copy + 1, to - copy);
    return to;
}

static mc_status take_names(reading *r, const mc_csv_row *row) {
    r->width = row->width;
    r->named = row->used;
    MC_TAKE_ZEROS(r->scratch, r->width, r->columns);
    if (r->options->header < 0) return MC_OK;
    r->header_line = row->line;
    char *names;
    MC_TAKE(r->scratch, strchr(row->cells[row->used - 1].text, '\0') + 1 - row->cells[0].text, names);
    for (int n = 0; n < row->used; n++) {
        const mc_csv_cell *cell = &row->cells[n];
        mc_cell_kind kind = mc_cell_meaning_of(cell->text).kind;
        if (cell->is_quoted ? !*cell->text : kind == MC_CELL_EMPTY) continue;
        r->columns[n].name = names;
        r->columns[n].is_named_by_number = kind == MC_CELL_NUMBER;
        r->columns[n].is_name_quoted_freely = cell->is_quoted && !strchr(cell->text, ',');
        names = copy_unguarded(names, cell);
    }
    return MC_OK;
}

/* As under the names, or in place of their units. */
static bool is_rule(const mc_csv_row *row) {
    for (int n = 0; n < row->used; n++)
        if (row->cells[n].text[strspn(row->cells[n].text, "-")]) return false;
    return true;
}

static bool is_data(const reading *r, const mc_csv_row *row) {
    if (mc_csv_is_blank(row)) return row->width >= r->named; /* quotes around nothing make it a record */
    bool is_note = row->used == 1 && mc_csv_is_comment(row);
    return row->line != r->header_line && row->line != r->skipped_line &&
           !(r->named > 1 && (is_note || is_rule(row)));
}

static mc_status check_width(const reading *r, const mc_csv_row *row) {
    const char *advice =
        row->used > r->width
            ? "put a cell that holds the separator in quotes, or pass `separator` or `header`"
        : row->width >= r->named ? NULL
        : row->width == 1        ? "if it is a note, take it out; else pass `separator` or `header`"
        : !row->is_ended         ? "the file may be cut short"
                                 : NULL;
    if (!advice) return MC_OK;
    return mc_fail(MC_ERR_FORMAT, "line %lld has %d cell%s for %d column%s; %s", (long long)row->line,
                   row->width, row->width == 1 ? "" : "s", r->named, r->named == 1 ? "" : "s", advice);
}

static mc_status survey_row(void *context, const mc_csv_row *row) {
    reading *r = context;
    if (!r->columns) MC_TRY(take_names(r, row));
    if (!is_data(r, row)) return MC_OK;
    MC_TRY(check_width(r, row));
    if (r->sums && mc_csv_take_sums(r->sums, row)) {
        if (!r->sums_line) r->sums_line = row->line;
        return MC_OK;
    }
    if (!mc_csv_is_blank(row)) r->total_line = r->rows > 0 && mc_csv_is_named_total(row) ? row->line : 0;
    if (!r->may_have_sums && r->options->total != MC_CSV_KEEP_TOTAL)
        r->may_have_sums = mc_csv_mentions_sum(row);
    for (int n = 0; n < row->width && n < r->width; n++)
        mc_csv_column_take(&r->columns[n], &row->cells[n], row->line);
    if (++r->rows * r->width > FREE_CELLS + CELLS_PER_BYTE * mc_span_length(r->source.text))
        return mc_fail(MC_ERR_FORMAT, "most rows leave out most of the %d columns", r->width);
    return MC_OK;
}

static mc_status survey_again(reading *r, int64_t skipped_line, mc_csv_sums *sums) {
    *r = (reading){r->options,  r->scratch, r->source, .skipped_line = skipped_line, .may_have_sums = true,
                   .sums = sums};
    mc_expect_passes(2, 0);
    return mc_csv_each_row(&r->source, survey_row, r);
}

/* A total may be a record like the others. Without it, the columns may hold other kinds of cells. */
static mc_status survey(reading *r) {
    MC_TRY(mc_csv_each_row(&r->source, survey_row, r));
    if (!(r->total_line || r->may_have_sums) || r->options->total == MC_CSV_KEEP_TOTAL) return MC_OK;
    mc_csv_sums *sums;
    MC_TAKE_ZEROS(r->scratch, 1, sums);
    MC_TRY(survey_again(r, r->total_line, sums));
    if (mc_csv_sums_are_chance(sums)) MC_TRY(survey_again(r, r->skipped_line, NULL));
    memset(sums, 0, sizeof *sums);
    if (!r->sums_line) r->sums = NULL; /* filling need not add up again to find none */
    int64_t line = r->sums_line ? r->sums_line : r->skipped_line;
    if (!line || r->options->total == MC_CSV_SKIP_TOTAL) return MC_OK;
    return mc_fail(
        MC_ERR_FORMAT,
        "line %lld looks like a total of the rows above; pass total = \"skip\" to leave such rows out, "
        "or total = \"keep\" if they are data",
        (long long)line);
}

/* Years make good names, but a file with no names would lose its first row. */
static mc_status check_header(const reading *r) {
    int numbers = 0;
    bool quotes_mark_text = mc_csv_has_plain_values(r->columns, r->width);
    for (int n = 0; n < r->width && r->options->header == 0; n++) {
        const mc_csv_column *column = &r->columns[n];
        bool has_numbers = column->counts[MC_CELL_NUMBER] > column->counts[MC_CELL_TEXT] || r->rows == 0;
        if (!has_numbers || !column->name) continue;
        if (!column->is_named_by_number) return MC_OK;
        numbers += !(quotes_mark_text && column->is_name_quoted_freely);
    }
    if (numbers == 0) return MC_OK;
    return mc_fail(MC_ERR_FORMAT,
                   "line %lld has numbers in place of names; pass header = false if it is data, or header = "
                   "%lld if they are names%s",
                   (long long)r->header_line, (long long)r->header_line,
                   r->source.separator == ',' && r->width == 2
                       ? ", or separator = \";\" if this is one column with decimal commas"
                       : "");
}

static int compare_names(const void *a, const void *b) {
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

/* A column with content but no name is named by its place. */
static mc_status complete_names(reading *r) {
    char *places;
    const char **sorted;
    MC_TAKE(r->scratch, (int64_t)r->width * LONGEST_PLACE, places);
    MC_TAKE(r->scratch, r->width, sorted);
    size_t count = 0;
    for (int n = 0; n < r->width; n++, places += LONGEST_PLACE) {
        mc_csv_column *column = &r->columns[n];
        snprintf(places, LONGEST_PLACE, "%u", (unsigned)(uint16_t)n + 1);
        if (!column->name && column->text_size > 0) column->name = places;
        if (column->name) sorted[count++] = column->name;
    }
    qsort(sorted, count, sizeof *sorted, compare_names);
    for (size_t n = 1; n < count; n++)
        if (strcmp(sorted[n - 1], sorted[n]) == 0)
            return mc_fail(MC_ERR_FORMAT, "line %lld names two columns \"%.60s\"", (long long)r->header_line,
                           sorted[n]);
    return MC_OK;
}

static uint64_t bits_of(const mc_csv_column *column, const char *text) {
    uint64_t bits;
    if (column->type == MC_FLOAT64) {
        double number = mc_cell_number(text, column->mark);
        memcpy(&bits, &number, sizeof bits);
        return bits;
    }
    mc_cell_meaning meaning = mc_cell_meaning_of(text);
    return meaning.is_negative ? -meaning.magnitude : meaning.magnitude;
}

static mc_status fill_row(void *context, const mc_csv_row *row) {
    const reading *r = context;
    if (!is_data(r, row) || (r->sums && mc_csv_take_sums(r->sums, row))) return MC_OK;
    for (int n = 0; n < r->width; n++) {
        const mc_csv_column *column = &r->columns[n];
        const mc_csv_cell *cell = n < row->used ? &row->cells[n] : &(mc_csv_cell){(char[]){""}};
        if (!column->name) continue;
        r->ends[n] = column->type == MC_CSV_TEXT
                         ? copy_unguarded(r->ends[n], cell)
                         : mempcpy(r->ends[n], &(uint64_t){bits_of(column, cell->text)}, sizeof(uint64_t));
    }
    return MC_OK;
}

static mc_status allocate(mc_shape shape, mc_dtype dtype, mc_array *a, char **data) {
    MC_TRY(mc_empty(&shape, dtype, MC_CPU, a));
    return mc_array_writable_data(a, (void **)data);
}

static mc_status fill(reading *r, mc_array *arrays) {
    int64_t count = 0, number_columns = 0, text_size = 0;
    for (const mc_csv_column *column = r->columns; column < r->columns + r->width; column++) {
        if (!column->name) continue;
        count++;
        number_columns += column->type != MC_CSV_TEXT;
        text_size += (int64_t)strlen(column->name) + 1;
        if (column->type == MC_CSV_TEXT) text_size += column->text_size + r->rows;
    }
    char *types, *numbers, *texts, **starts;
    MC_TRY(allocate((mc_shape){1, {count}}, MC_UINT8, &arrays[0], &types));
    MC_TRY(allocate((mc_shape){2, {number_columns, r->rows}}, MC_INT64, &arrays[1], &numbers));
    MC_TRY(allocate((mc_shape){1, {text_size}}, MC_UINT8, &arrays[2], &texts));
    MC_TAKE(r->scratch, r->width, r->ends);
    MC_TAKE(r->scratch, r->width, starts);
    char *first = texts;
    for (int n = 0; n < r->width; n++)
        if (r->columns[n].name) texts = stpcpy(texts, r->columns[n].name) + 1;
    char *end = texts;
    for (int n = 0; n < r->width; n++) {
        const mc_csv_column *column = &r->columns[n];
        if (!column->name) continue;
        *types++ = (char)column->type;
        char **place = column->type == MC_CSV_TEXT ? &texts : &numbers;
        starts[n] = r->ends[n] = *place;
        *place += column->type == MC_CSV_TEXT ? column->text_size + r->rows : r->rows * 8;
    }
    MC_TRY(mc_csv_each_row(&r->source, fill_row, r));

    for (int n = 0; n < r->width; n++) { /* the guards that were left out leave gaps */
        if (!r->columns[n].name || r->columns[n].type != MC_CSV_TEXT) continue;
        memmove(end, starts[n], r->ends[n] - starts[n]);
        end += r->ends[n] - starts[n];
    }
    return mc_slice(&arrays[2], &(mc_range){0, end - first, 1}, 1, &arrays[2]);
}

static mc_status read_text(const char *path, mc_scratch *scratch, mc_span *text) {
    mc_input input;
    mc_buffer bytes = {0};
    int64_t size = 0;
    MC_TRY(mc_input_open(path, MC_GZIP_IF_MARKED, &input));
    mc_status status = mc_input_read_all(&input, LONGEST_FILE, "the file", &bytes, &size);
    if (status == MC_OK) status = mc_input_check_unchanged(&input);
    mc_input_close(&input);
    if (status != MC_OK) {
        mc_buffer_free(&bytes);
        return status;
    }
    *text = (mc_span){bytes.data, (char *)bytes.data + size};
    MC_TRY(mc_scratch_keep(scratch, &bytes));
    MC_TRY(mc_unmark_text(scratch, text));
    if (!memchr(text->start, 0, mc_span_length(*text))) return MC_OK;
    return mc_fail(MC_ERR_FORMAT, "it holds a zero byte, so it is not text; save the sheet as CSV in UTF-8");
}

static mc_status read_table(reading *r, const char *path, mc_array *arrays) {
    MC_TRY(read_text(path, r->scratch, &r->source.text));
    MC_TRY(mc_csv_find_layout(r->options, &r->source));
    mc_expect_passes(2, 0);
    MC_TRY(survey(r));
    MC_TRY(check_header(r));
    MC_TRY(complete_names(r));
    MC_TRY(mc_csv_settle_columns(r->columns, r->width, r->rows, r->source.separator, r->options));
    return fill(r, arrays);
}

mc_status mc_load_csv(const char *path, const mc_csv_options *options, const mc_csv_table *out) {
    mc_scratch scratch = {MC_CPU};
    reading r = {options, &scratch, {.most_rows = INT64_MAX}};
    mc_array arrays[3] = {0};
    mc_status status = mc_scratch_end(&scratch, read_table(&r, path, arrays));
    mc_array_deliver(status, &arrays[0], out->types);
    mc_array_deliver(status, &arrays[1], out->numbers);
    mc_array_deliver(status, &arrays[2], out->texts);
    return status == MC_OK ? MC_OK : mc_fail(status, "cannot read \"%s\": %s", path, mc_last_error());
}
