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
    bool has_quoted_cell, has_plain_cell; /* the second is neither empty nor in quotes */
    bool has_plain_value, has_comma;      /* a number or truth without quotes; a number with a comma */
    bool is_named_by_number, is_name_quoted_freely; /* without a comma that asks for it */
    bool has_fraction, has_negative, exceeds_double, exceeds_int64, overflows;

    int type; /* as in mc_csv_table */
    int mark;
} mc_csv_column;

void mc_csv_column_take(mc_csv_column *column, const mc_csv_cell *cell, int64_t line);

/* Whether it is all in quotes that mark text. Some programs quote everything, and all quote a comma. So
 * quotes around numbers tell only if they could have been left out, as they are elsewhere in the file. */
bool mc_csv_is_quoted_text(const mc_csv_column *column, bool file_has_plain_values);
bool mc_csv_has_plain_values(const mc_csv_column *columns, int count);

/* Sets each column's type and decimal mark, or names what is ambiguous. */
mc_status mc_csv_settle_columns(mc_csv_column *columns, int count, int64_t rows, char separator,
                                const mc_csv_options *options);
