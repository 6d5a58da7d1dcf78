/* Tells from all of a column's cells what it holds. */
#pragma once
#include "formats/csv/cells.h"
#include "formats/csv/rows.h"

/* A cell that a message may quote. */
typedef struct {
    int64_t line; /* 0 if there is none */
    char text[40];
} mc_csv_example;

/* Start it as zeros, but for the name. */
typedef struct {
    const char *name; /* NULL for a column that has neither a name nor any content */
    int64_t counts[MC_CELL_TEXT + 1];
    int64_t text_size; /* of all cells, without their zeros */
    mc_csv_example word, only_point, only_comma, two_values;
    bool has_plain_cell; /* one that is not in quotes */
    bool has_fraction, has_negative, exceeds_double, exceeds_int64, overflows;

    int type; /* as in mc_csv_table */
    int mark;
} mc_csv_column;

void mc_csv_column_take(mc_csv_column *column, const mc_csv_cell *cell, int64_t line);

/* Sets each column's type and decimal mark, or names what is ambiguous. */
mc_status mc_csv_settle_columns(mc_csv_column *columns, int count, int64_t rows, char separator,
                                const mc_csv_options *options);
