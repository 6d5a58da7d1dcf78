/* One pass over a volume of labels, which lists every cell that a label's surface passes through.
 * Cell (i, j, k) has samples i - 1 and i, and so on, at its corners: the cells cover a border of zeros. */
#pragma once
#include "array/program.h"
#include "kernels/cpu/surface/surface.h"
#include "surface/label_table.h"

typedef struct {
    int32_t i, j, k;
    uint32_t code : 8, place : 24; /* its case, and its label's place in the band's table */
} mc_label_cell;

/* The findings in a run of cells, in order. */
typedef struct {
    mc_label_table labels;
    mc_buffer cells;
    int64_t cell_count;
} mc_label_band;

typedef struct {
    mc_buffer memory;
    mc_label_band *bands;
    int64_t count;
} mc_label_scan;

void mc_label_scan_free(mc_label_scan *scan);
