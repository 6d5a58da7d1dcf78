/* Tells the rows of sums that spreadsheets add from a table's records. */
#pragma once
#include "formats/csv/layout.h"

/* A total is one only as the last row, since a record may have such a name. */
typedef enum { MC_CSV_RECORD, MC_CSV_TOTAL, MC_CSV_SUBTOTAL } mc_csv_row_kind;

enum { MC_CSV_LONGEST_LABEL = 128, MC_CSV_GROUP_COLUMNS = 8 };

/* What it remembers of the rows above. Start it as zeros. */
typedef struct {
    bool has_records;
    char groups[MC_CSV_GROUP_COLUMNS][MC_CSV_LONGEST_LABEL]; /* the last label in each of the first columns */
} mc_csv_totals;

/* Takes the rows that are not blank, in order. */
mc_csv_row_kind mc_csv_kind_of_row(mc_csv_totals *above, const mc_csv_row *row);
