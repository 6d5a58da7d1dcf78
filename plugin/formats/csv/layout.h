/* Tells from a file's first rows what parts its cells, and where its table starts. */
#pragma once
#include "formats/csv/rows.h"

/* Sets the source's separator, and its first line to that of the names or, if there are none, of the data. */
mc_status mc_csv_find_layout(const mc_csv_options *options, mc_csv_source *source);

static inline bool mc_csv_is_comment(const mc_csv_row *row) {
    return row->cells[0].text[0] == '#' && !row->cells[0].is_quoted;
}
