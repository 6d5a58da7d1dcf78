/* From pairs of indices in any order to rows of distinct entries. A key is a row above a column. */
#pragma once
#include "kernels/common/core/pass.h"

typedef struct {
    const int64_t *given_rows, *given_columns; /* from 1 */
    int64_t count, entry_count;
    int column_bits;
    uint64_t *keys, *sorted;
    uint32_t *entry_of; /* for each sorted key; on the way, 1 where the next key differs */
    uint32_t *firsts;   /* each entry's first sorted key, and then their number */
    uint32_t *starts, *rows, *columns;
} mc_arrangement;

MC_PASS(mc_make_sparse_key, mc_arrangement, 1) {
    a->keys[index] =
        (uint64_t)(a->given_rows[index] - 1) << a->column_bits | (uint64_t)(a->given_columns[index] - 1);
}

MC_PASS(mc_mark_last_repeat, mc_arrangement, 1) {
    a->entry_of[index] = index == a->count - 1 || a->sorted[index] != a->sorted[index + 1];
}

/* It has one index more than there are keys. */
MC_PASS(mc_list_sparse_entry, mc_arrangement, 2) {
    uint32_t entry = a->entry_of[index];
    if (index > 0 && a->entry_of[index - 1] == entry) return;
    a->firsts[entry] = (uint32_t)index;
    if (index == a->count) return;
    a->rows[entry] = (uint32_t)(a->sorted[index] >> a->column_bits);
    a->columns[entry] = (uint32_t)(a->sorted[index] & mc_low_bits(a->column_bits));
}

/* A search, so that a long run of empty rows is not one thread's work. */
MC_PASS(mc_find_row_start, mc_arrangement, 16) {
    int64_t first = 0;
    for (int64_t left = a->entry_count + 1; left > 1; left -= left / 2)
        first += a->rows[first + left / 2 - 1] < index ? left / 2 : 0;
    a->starts[index] = (uint32_t)first;
}
