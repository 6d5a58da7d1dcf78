/* The first step to any mesh of labels: the one reading of the volume, and the numbering of its labels. */
#pragma once
#include "kernels/common/labels/cells.h"
#include "ordering/primitives.h"

typedef struct {
    mc_mixed_cells cells;
    mc_dtype dtype; /* that the labels' bits have */
    int64_t part_count;
    uint32_t *order; /* the entries by part, and then by cell */
    uint32_t *cell_of_entry;
    mc_found_label *found; /* by part, from 1; after the last, only the start is set */
    mc_found_label *found_on_host;
} mc_label_survey;

/* `labels` has three axes and is not empty; i, j and k are those in `order`. The survey lasts as long as the
 * arenas, of which `host` is on the CPU. */
mc_status mc_survey_labels(mc_scratch *scratch, mc_scratch *host, const mc_array *labels,
                           const mc_order *order, mc_label_survey *survey);

/* Like mc_exclusive_scan in place, but refuses a total that 32 bits cannot number. */
mc_status mc_number_items(mc_device device, uint32_t *counts, int64_t count, int64_t *total);
mc_status mc_check_item_count(int64_t count);
