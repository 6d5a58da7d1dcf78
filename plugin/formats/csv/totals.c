#include "formats/csv/totals.h"

#include "formats/csv/columns.h"

#include <string.h>
#include <strings.h>

static const char *const TOTALS[] = {
    "total",       "totals",         "grand total",   "sum",           "summe",  "gesamt",
    "gesamtsumme", "gesamtergebnis", "total général", "total general", "totaal", "eindtotaal",
    "totale",      "totalt",         "somme",         "suma",          "soma",   NULL};
static const char *const SUBTOTALS[] = {"subtotal",   "sub-total", "sub total", "zwischensumme",
                                        "sous-total", "subtotaal", "subtotale", NULL};

/* A remark may follow a colon or stand in brackets. */
static bool is_one_of(const char *const *names, const char *text) {
    size_t length = strcspn(text, ":(");
    while (length > 0 && text[length - 1] == ' ')
        length--;
    for (; *names; names++)
        if (length == strlen(*names) && strncasecmp(text, *names, length) == 0) return true;
    return false;
}

/* As "East Total" does, under the rows of "East". */
static bool closes_group(const char *group, const char *text) {
    size_t length = strlen(group);
    return length > 0 && strncmp(text, group, length) == 0 && text[length] == ' ' &&
           (is_one_of(TOTALS, text + length + 1) || is_one_of(SUBTOTALS, text + length + 1));
}

static mc_csv_row_kind kind_by_label(const mc_csv_totals *above, const mc_csv_row *row, int column) {
    const char *label = row->cells[column].text;
    if (is_one_of(TOTALS, label)) return MC_CSV_TOTAL;
    bool is_subtotal = is_one_of(SUBTOTALS, label) ||
                       (column < MC_CSV_GROUP_COLUMNS && closes_group(above->groups[column], label));
    return is_subtotal ? MC_CSV_SUBTOTAL : MC_CSV_RECORD;
}

static bool has_number_after(const mc_csv_row *row, int column) {
    while (++column < row->used)
        if (mc_cell_meaning_of(row->cells[column].text).kind == MC_CELL_NUMBER) return true;
    return false;
}

static void remember(mc_csv_totals *above, const mc_csv_row *row) {
    above->has_records = true;
    for (int n = 0; n < row->used && n < MC_CSV_GROUP_COLUMNS; n++)
        if (*row->cells[n].text) memccpy(above->groups[n], row->cells[n].text, 0, MC_CSV_LONGEST_LABEL - 1);
}

mc_csv_row_kind mc_csv_kind_of_row(mc_csv_totals *above, const mc_csv_row *row) {
    int first = 0;
    while (first < row->used - 1 && !*row->cells[first].text)
        first++;
    mc_csv_row_kind kind = above->has_records ? kind_by_label(above, row, first) : MC_CSV_RECORD;
    if (kind != MC_CSV_RECORD && has_number_after(row, first)) return kind;
    remember(above, row);
    return MC_CSV_RECORD;
}
