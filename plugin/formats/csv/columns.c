#include "formats/csv/columns.h"

static void note(mc_csv_example *example, const char *text, int64_t line) {
    if (example->line) return;
    example->line = line;
    for (size_t n = 0; text[n] && n + 1 < sizeof example->text; n++)
        example->text[n] = (char)((unsigned char)text[n] < ' ' ? ' ' : text[n]);
}

void mc_csv_column_take(mc_csv_column *column, const mc_csv_cell *cell, int64_t line) {
    mc_cell_meaning meaning = mc_cell_meaning_of(cell->text);
    column->counts[meaning.kind]++;
    column->text_size += (int64_t)strlen(cell->text);
    column->has_quoted_cell |= cell->is_quoted;
    column->has_plain_cell |= !cell->is_quoted && meaning.kind != MC_CELL_EMPTY;
    column->has_plain_value |=
        !cell->is_quoted && (meaning.kind == MC_CELL_NUMBER || meaning.kind == MC_CELL_TRUTH);
    if (meaning.kind == MC_CELL_TEXT || meaning.kind == MC_CELL_TRUTH) note(&column->word, cell->text, line);
    if (meaning.kind != MC_CELL_NUMBER) return;
    if (meaning.marks == MC_POINT) note(&column->only_point, cell->text, line);
    if (meaning.marks == MC_COMMA) note(&column->only_comma, cell->text, line);
    if (meaning.has_two_values) note(&column->two_values, cell->text, line);
    column->has_comma |= strchr(cell->text, ',') != NULL;
    column->has_fraction |= !meaning.is_integer;
    column->has_negative |= meaning.is_negative;
    column->overflows |= meaning.overflows;
    column->exceeds_double |= meaning.overflows || meaning.magnitude > 1ULL << 53;
    column->exceeds_int64 |= meaning.magnitude > (uint64_t)INT64_MAX + meaning.is_negative;
}

bool mc_csv_is_quoted_text(const mc_csv_column *column, bool file_has_plain_values) {
    const int64_t *counts = column->counts;
    if (column->has_plain_cell || !column->has_quoted_cell) return false;
    return counts[MC_CELL_TEXT] || !(counts[MC_CELL_NUMBER] || counts[MC_CELL_TRUTH]) ||
           (file_has_plain_values && !column->has_comma);
}

bool mc_csv_has_plain_values(const mc_csv_column *columns, int count) {
    bool has_any = false;
    for (int n = 0; n < count; n++)
        has_any |= columns[n].has_plain_value;
    return has_any;
}

static bool is_listed(const char *names, const char *name) {
    size_t length = strlen(name);
    for (; names && *names; names = strchrnul(names, '\n'), names += *names != '\0')
        if (strncmp(names, name, length) == 0 && names[length] == '\n') return true;
    return false;
}

/* Integers that a double would round are kept whole, as text if no type holds them. */
static int type_of_numbers(const mc_csv_column *column, int64_t rows) {
    if (column->has_fraction || !column->exceeds_double) return MC_FLOAT64;
    if (column->overflows || column->counts[MC_CELL_NUMBER] < rows) return MC_CSV_TEXT;
    return !column->exceeds_int64 ? MC_INT64 : column->has_negative ? MC_CSV_TEXT : MC_UINT64;
}

static mc_status choose_type(mc_csv_column *column, int64_t rows, bool has_plain_values,
                             const mc_csv_options *options) {
    const int64_t *counts = column->counts;
    int64_t words = counts[MC_CELL_TEXT] + counts[MC_CELL_TRUTH], numbers = counts[MC_CELL_NUMBER];
    column->type = MC_CSV_TEXT;
    if (!column->name || is_listed(options->text_names, column->name)) return MC_OK;
    if (mc_csv_is_quoted_text(column, has_plain_values)) return MC_OK;
    if (words > 0 && words <= numbers && column->has_plain_cell)
        return mc_fail(
            MC_ERR_FORMAT,
            "line %lld has \"%s\" among the numbers of column \"%.60s\"; empty that cell, list the "
            "column in `text`, or pass the line of the names as `header`",
            (long long)column->word.line, column->word.text, column->name);
    if (rows > 0 && counts[MC_CELL_TRUTH] == rows) column->type = MC_BOOL;
    if (words == 0 && (numbers > 0 || !counts[MC_CELL_MISSING])) column->type = type_of_numbers(column, rows);
    return MC_OK;
}

static int marks_shown(const mc_csv_column *column) {
    if (column->type != MC_FLOAT64) return 0;
    return (column->only_point.line ? MC_POINT : 0) | (column->only_comma.line ? MC_COMMA : 0);
}

static mc_status refuse_number(const mc_csv_column *column, const mc_csv_example *example,
                               const char *complaint) {
    return mc_fail(MC_ERR_FORMAT, "line %lld has \"%s\" in column \"%.60s\", %s", (long long)example->line,
                   example->text, column->name, complaint);
}

/* `elsewhere` has the marks that the file shows. */
static mc_status choose_mark(mc_csv_column *column, int elsewhere, char separator, char decimal) {
    int own = marks_shown(column), stated = decimal == '.' ? MC_POINT : decimal == ',' ? MC_COMMA : 0;
    if (stated && (own & ~stated))
        return refuse_number(column, stated == MC_POINT ? &column->only_comma : &column->only_point,
                             "which does not go with `decimal`");
    if (own == MC_EITHER_MARK)
        return mc_fail(
            MC_ERR_FORMAT,
            "column \"%.60s\" has \"%s\" on line %lld but \"%s\" on line %lld; keep to one decimal "
            "mark, or list the column in `text`",
            column->name, column->only_point.text, (long long)column->only_point.line,
            column->only_comma.text, (long long)column->only_comma.line);
    /* Between commas, a point is a decimal one unless the file shows otherwise. */
    if (separator == ',' && strchr(column->two_values.text, '.')) elsewhere |= MC_POINT;
    column->mark = stated ? stated : own ? own : column->two_values.line ? elsewhere : MC_POINT;
    if (column->mark == MC_POINT || column->mark == MC_COMMA) return MC_OK;
    return refuse_number(column, &column->two_values,
                         "whose mark may be for decimals or for thousands; pass decimal = \".\" or \",\"");
}

mc_status mc_csv_settle_columns(mc_csv_column *columns, int count, int64_t rows, char separator,
                                const mc_csv_options *options) {
    int shown = 0;
    bool has_plain_values = mc_csv_has_plain_values(columns, count);
    for (int n = 0; n < count; n++) {
        MC_TRY(choose_type(&columns[n], rows, has_plain_values, options));
        shown |= marks_shown(&columns[n]);
    }
    for (int n = 0; n < count; n++)
        if (columns[n].type == MC_FLOAT64)
            MC_TRY(choose_mark(&columns[n], shown, separator, options->decimal));
    return MC_OK;
}
