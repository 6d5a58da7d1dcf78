/* Cuts text into rows of cells, through libcsv. */
#pragma once
#include "formats/mesh/read/words.h"

typedef struct {
    char *text; /* a zero ends it */
    bool is_quoted;
} mc_csv_cell;

/* It lasts for one call of the visitor, which may change the texts. */
typedef struct {
    int64_t line; /* where it starts */
    int width;
    int used; /* the width without the empty cells at its end, but at least 1 */
    const mc_csv_cell *cells;
    bool is_ended; /* by a line end, and not by that of the file */
} mc_csv_row;

static inline bool mc_csv_is_blank(const mc_csv_row *row) { return !row->cells[row->used - 1].text[0]; }

typedef struct {
    mc_span text;
    char separator;     /* 0 for a single column */
    int64_t first_line; /* earlier ones are not parsed */
    int64_t most_rows;
} mc_csv_source;

typedef mc_status mc_csv_visitor(void *context, const mc_csv_row *row);

/* Visits the rows that hold anything or start with a quote, up to the first failure. */
mc_status mc_csv_each_row(const mc_csv_source *source, mc_csv_visitor *visit, void *context);
