/* A tally for each label, found by the label's bits. Zeroed, the table is empty. */
#pragma once
#include "core/memory.h"
#include "kernels/common/surface/lattice.h"

typedef struct {
    uint64_t label;
    int64_t edges[MC_LINES]; /* crossed, in each of the lines that common/lattice.h describes */
    int64_t triangles;
    int64_t mesh; /* its place among all labels */
} mc_tally;

typedef struct {
    mc_buffer tallies, slots;
    int64_t count;
} mc_label_table;

/* Gives the label's place, after adding a zeroed tally for it if it is new. */
mc_status mc_label_table_find(mc_label_table *table, uint64_t label, int64_t *place);
void mc_label_table_free(mc_label_table *table);

static inline mc_tally *mc_label_table_at(const mc_label_table *table, int64_t place) {
    return (mc_tally *)table->tallies.data + place;
}
