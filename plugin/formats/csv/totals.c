#include "formats/csv/totals.h"

#include "formats/csv/cells.h"
#include "io/text.h"
#include "kernels/common/core/base.h"

#define TOTALS                                                                                             \
    "total|totals|sum|summe|gesamt|gesamtsumme|gesamtergebnis|totaal|eindtotaal|totale|totalt|somme|suma|" \
    "soma"
#define SUBTOTALS "subtotal|subtotaal|subtotale|zwischensumme|ergebnis|result"

static const int MARKS[2] = {MC_POINT, MC_COMMA};

bool mc_csv_is_named_total(const mc_csv_row *row) {
    const mc_csv_cell *cell = row->cells, *last = row->cells + row->used - 1;
    while (cell < last && !*cell->text)
        cell++;
    size_t length = strcspn(cell->text, ":");
    while (length > 0 && cell->text[length - 1] == ' ') /* French has a space before a colon */
        length--;
    bool is_label = mc_spells(cell->text, length, TOTALS "|grand total");
    while (is_label && cell < last)
        if (mc_cell_meaning_of((++cell)->text).kind == MC_CELL_NUMBER) return true;
    return false;
}

static bool is_letter(char c) { return (unsigned char)((c | ' ') - 'a') < 26 || (unsigned char)c > 127; }

/* Every cell of a file comes here, and few words start as these do. */
static bool has_sum_word(const char *text) {
    for (size_t length; *text; text += MC_MAX(length, 1)) {
        for (length = 0; is_letter(text[length]);)
            length++;
        if (length < strlen("sum")) continue;
        const char start[] = {'|', (char)(text[0] | ' '), (char)(text[1] | ' '), (char)(text[2] | ' '), 0};
        const char *found = strstr("|" TOTALS "|" SUBTOTALS, start);
        if (found && mc_spells(text, length, found + 1)) return true;
    }
    return false;
}

static int summed_width(const mc_csv_row *row) { return MC_MIN(row->used, MC_CSV_SUMMED_COLUMNS); }

/* The row's width if there is none. */
static int label_column(const mc_csv_row *row) {
    int column = 0;
    while (column < summed_width(row) && !has_sum_word(row->cells[column].text))
        column++;
    return column;
}

bool mc_csv_mentions_sum(const mc_csv_row *row) { return label_column(row) < summed_width(row); }

/* A spreadsheet saves its numbers as it shows them, each rounded to its last decimal. */
static double last_decimal(const char *text, char mark) {
    const char *fraction = strchr(text, mark);
    return fraction ? pow(10, -(double)strspn(fraction + 1, "0123456789")) : 0;
}

/* Some columns may hold means. But one record, or zeros, agree by chance, and then all columns must. */
static bool adds_up(const mc_csv_row *row, int label, const double *numbers, int mark,
                    const mc_csv_running_sums *now, const mc_csv_running_sums *since) {
    int64_t records = now->records - since->records, agreeing = 0, differing = 0;
    int first = 0; /* what comes before the label may number the rows, so it counts only if nothing follows */
    for (int n = label + 1; n < summed_width(row); n++)
        if (isfinite(numbers[n])) first = label + 1;
    for (int n = first; n < summed_width(row) && records > 0; n++) {
        if (!isfinite(numbers[n])) continue;
        double slack = last_decimal(row->cells[n].text, ".,"[mark]) * sqrt((double)records - 1) +
                       1e-12 * fabs(now->of[mark][n]);
        bool agrees = fabs(now->of[mark][n] - since->of[mark][n] - numbers[n]) <= slack;
        if (agrees && records > 1 && fabs(numbers[n]) > slack) return true;
        agreeing += agrees;
        differing += !agrees;
    }
    return agreeing > 0 && differing == 0;
}

bool mc_csv_take_sums(mc_csv_sums *sums, const mc_csv_row *row) {
    static const mc_csv_running_sums start;
    double numbers[2][MC_CSV_SUMMED_COLUMNS];
    int label = label_column(row);
    bool is_sum = false;
    for (int mark = 0; mark < 2; mark++) {
        for (int n = 0; n < summed_width(row); n++)
            numbers[mark][n] = mc_cell_number(row->cells[n].text, MARKS[mark]);
        for (int n = -1; n < MC_MIN(sums->groups, MC_CSV_GROUPS) && label < summed_width(row) && !is_sum; n++)
            is_sum = adds_up(row, label, numbers[mark], mark, &sums->all,
                             n < 0 ? &start : &sums->at_group_ends[n]);
    }
    sums->mentions += label < summed_width(row);
    if (is_sum) {
        sums->at_group_ends[sums->groups++ % MC_CSV_GROUPS] = sums->all;
        return true;
    }
    sums->all.records += row->used > 0;
    for (int mark = 0; mark < 2; mark++)
        for (int n = 0; n < summed_width(row); n++)
            if (isfinite(numbers[mark][n])) sums->all.of[mark][n] += numbers[mark][n];
    return false;
}
