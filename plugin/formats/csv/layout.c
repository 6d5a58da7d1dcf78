#include "formats/csv/layout.h"

#include "formats/csv/guard.h"
#include "kernels/common/core/base.h"

enum { SAMPLE_ROWS = 128 };

typedef struct {
    int64_t line, number_bytes;
    int width, filled, numbers;
    int words;                       /* cells that are neither numbers nor missing */
    int quoted, plain_values, names; /* the last are written as mc_save_csv would */
    bool is_comment, starts_empty;
} row_summary;

typedef struct {
    int count;
    row_summary rows[SAMPLE_ROWS];
} sample;

static mc_status summarize(void *context, const mc_csv_row *row) {
    sample *taken = context;
    if (mc_csv_is_blank(row)) return MC_OK;
    row_summary *summary = &taken->rows[taken->count++];
    *summary = (row_summary){row->line, .width = row->width, .is_comment = mc_csv_is_comment(row),
                             .starts_empty = !row->cells[0].text[0]};
    for (int n = 0; n < row->width; n++) {
        const mc_csv_cell *cell = &row->cells[n];
        mc_cell_kind kind = mc_cell_meaning_of(cell->text).kind;
        summary->quoted += cell->is_quoted;
        summary->plain_values += !cell->is_quoted && (kind == MC_CELL_NUMBER || kind == MC_CELL_TRUTH);
        summary->names += cell->is_quoted ? *cell->text != '\0' : mc_csv_is_plain_name(cell->text);
        summary->filled += kind != MC_CELL_EMPTY;
        summary->numbers += kind == MC_CELL_NUMBER;
        summary->words += kind > MC_CELL_MISSING && kind != MC_CELL_NUMBER;
        if (kind == MC_CELL_NUMBER) summary->number_bytes += (int64_t)strlen(cell->text);
    }
    return MC_OK;
}

static mc_status take_sample(mc_csv_source source, sample *taken) {
    taken->count = 0;
    source.most_rows = SAMPLE_ROWS;
    return mc_csv_each_row(&source, summarize, taken);
}

/* Whether it is laid out as mc_save_csv does it, which leaves nothing to guess: a line of names, and then
 * rows of that width whose cells are text in quotes or values without. */
static bool is_strict(const sample *taken) {
    const row_summary *rows = taken->rows;
    bool fits = taken->count > 0 && rows[0].line == 1 && rows[0].names == rows[0].width;
    for (int n = 1; fits && n < taken->count; n++)
        fits = rows[n].width == rows[0].width && rows[n].quoted == rows[1].quoted &&
               rows[n].quoted + rows[n].plain_values == rows[n].width;
    return fits;
}

/* The right separator gives many rows one width, and cuts no number in two. Gives 0 if it parts nothing. */
static int64_t best_width(const sample *taken, int *width) {
    int64_t best = 0;
    *width = 1;
    for (int n = 0; n < taken->count; n++) {
        int64_t score = 0;
        for (int other = 0; taken->rows[n].width > 1 && other < taken->count; other++)
            if (taken->rows[other].width == taken->rows[n].width &&
                (!taken->rows[other].is_comment || !other))
                score += 1 + taken->rows[other].number_bytes;
        if (score == 0 || score < best) continue;
        best = score;
        *width = taken->rows[n].width;
    }
    return best;
}

/* As one column, such rows would be text or, worse, numbers with spaces for thousands. */
static mc_status refuse_spaces(mc_csv_source source, sample *taken) {
    source.separator = ' ';
    mc_status status = take_sample(source, taken);
    if (status != MC_OK) return status == MC_ERR_FORMAT ? MC_OK : status;
    const row_summary *row = taken->rows, *end = row + taken->count;
    while (row < end && row->is_comment)
        row++;
    int width = row + 1 < end ? row->filled : 0;
    for (const row_summary *later = row + 1; width > 1 && later < end; later++)
        if (later->filled != width || later->words) width = 0;
    if (width < 2) return MC_OK;
    return mc_fail(MC_ERR_FORMAT,
                   "line %lld has numbers with only spaces between them; put commas there, or pass separator "
                   "= \";\" if this is one column",
                   (long long)row[1].line);
}

/* In a tie, the one that text is least likely to hold wins. A fault is left for the reading to report. */
static mc_status choose_separator(mc_csv_source *source, sample *taken) {
    mc_csv_source trial = *source;
    int64_t best = 0;
    for (const char *candidate = "\t;|,"; *candidate; candidate++) {
        trial.separator = *candidate;
        mc_status status = take_sample(trial, taken);
        if (status != MC_OK && status != MC_ERR_FORMAT) return status;
        int width;
        int64_t score = best_width(taken, &width);
        if (score > best || (best == 0 && *candidate == ',')) source->separator = *candidate;
        best = MC_MAX(best, score);
    }
    return best == 0 ? refuse_spaces(*source, taken) : MC_OK;
}

/* Excel's line "sep=;". Gives the separator, or 0. */
static char stated_separator(const char *text) {
    text += *text == '"';
    for (const char *letter = "sep="; *letter; letter++, text++)
        if ((*text | 0x20) != *letter) return 0;
    if (mc_ends_line(*text) || *text == '"' || !mc_ends_line(text[1 + (text[1] == '"')])) return 0;
    return *text;
}

/* Whether the row has as much in it as any, but for the name over the rows' own names. */
static bool is_full(const row_summary *row, int most) { return row->filled + row->starts_empty >= most; }

/* A full row is still a title if it is set apart from a row of names, as a comment or by an empty line. */
static bool is_title(const sample *taken, int n, int most) {
    const row_summary *row = &taken->rows[n], *next = row + 1;
    if (!is_full(row, most)) return true;
    if (n + 2 >= taken->count || next->numbers || !next->words) return false;
    bool is_apart = row->is_comment || next->line > row->line + 1;
    int later = n + 2;
    while (later < taken->count && !taken->rows[later].numbers)
        later++;
    if (later == taken->count) return row->is_comment && most > 1 && taken->rows[n].words < most;
    for (; !is_apart && later < taken->count; later++) /* a single column shows it by its numbers */
        if (most > 1 || taken->rows[later].words) return false;
    return true;
}

static mc_status find_header(const sample *taken, int64_t *line) {
    int width, most = 0, header = 0;
    best_width(taken, &width);
    for (int n = 0; n < taken->count; n++)
        if (!taken->rows[n].is_comment || taken->count == 1)
            most = MC_MAX(most, MC_MIN(taken->rows[n].filled, width));
    while (header + 1 < taken->count && is_title(taken, header, most))
        header++;

    /* Names may be fewer than a row's cells, and rows of data may have gaps. So look above a row of data. */
    const row_summary *rows = taken->rows;
    int above = header;
    while (above > 0 && rows[above].numbers)
        above--;
    if (!rows[above].numbers && rows[above].filled > 1) header = above;

    bool has_numbers = false;
    for (int n = header; n < taken->count; n++)
        has_numbers |= rows[n].numbers > 0;
    for (int n = 0; n < header && !has_numbers; n++)
        if (rows[n].filled > 1 && 2 * rows[n].filled > most && !rows[n].is_comment)
            return mc_fail(MC_ERR_FORMAT,
                           "either line %lld or line %lld may name the columns; pass its number as `header`",
                           (long long)rows[n].line, (long long)rows[header].line);
    *line = rows[header].line;
    return MC_OK;
}

mc_status mc_csv_find_layout(const mc_csv_options *options, mc_csv_source *source) {
    sample taken;
    if (!options->separator && !options->header) {
        source->separator = ',';
        source->first_line = 1;
        mc_status status = take_sample(*source, &taken);
        if (status == MC_OK ? is_strict(&taken) : status != MC_ERR_FORMAT) return status;
    }
    char stated = stated_separator(source->text.start);
    source->first_line = MC_MAX(options->header, stated ? 2 : 1);
    source->separator = (char)(options->separator ? options->separator : stated);
    if (!source->separator) MC_TRY(choose_separator(source, &taken));
    MC_TRY(take_sample(*source, &taken));
    if (options->header > 0 && (taken.count == 0 || taken.rows[0].line != options->header))
        return mc_fail(MC_ERR_FORMAT, "line %lld names no columns", (long long)options->header);
    if (taken.count == 0) return mc_fail(MC_ERR_FORMAT, "the file is empty");
    return options->header ? MC_OK : find_header(&taken, &source->first_line);
}
