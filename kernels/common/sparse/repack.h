/* From the rows of a square matrix of numbers to its diagonals. */
#pragma once
#include "kernels/common/core/atomics.h"
#include "kernels/common/sparse/diagonals.h"
#include "kernels/common/sparse/rows.h"

typedef struct {
    mc_sparse_rows from;
    mc_diagonals to;
    bool single;
    uint8_t *is_used; /* for each offset, plus the number of rows */
    uint32_t *used;   /* the places of those that are */
    uint32_t *needs_doubles, *is_asymmetric;
} mc_repacking;

MC_PASS(mc_mark_diagonals, mc_repacking, 8) {
    uint8_t *is_used = a->is_used + (a->to.rows - index);
    for (uint32_t entry = a->from.starts[index], end = a->from.starts[index + 1]; entry < end; entry++) {
        uint8_t *flag = is_used + a->from.columns[entry];
        if (!MC_PEEK(flag)) MC_POKE(flag, 1);
        double value = mc_load_real(a->from.values, a->single, entry);
        if (!a->single && (float)value != value && !MC_PEEK(a->needs_doubles)) MC_POKE(a->needs_doubles, 1);
    }
}

MC_PASS(mc_list_offset, mc_repacking, 1) { a->to.offsets[index] = (int32_t)(a->used[index] - a->to.rows); }

MC_PASS(mc_spread_row, mc_repacking, 16) {
    uint32_t entry = a->from.starts[index], end = a->from.starts[index + 1];
    for (int diagonal = 0; diagonal < a->to.count; diagonal++) {
        /* NVRTC 12.1 never finishes if `entry` moves on inside the branch. */
        bool has_entry = entry < end && a->from.columns[entry] == index + a->to.offsets[diagonal];
        double value = has_entry ? mc_load_real(a->from.values, a->single, entry) : 0;
        entry += has_entry;
        mc_store_real(a->to.values, a->to.single, diagonal * a->to.pitch + index, value);
    }
}

MC_PASS(mc_compare_with_mirror, mc_repacking, 8) {
    const mc_diagonals *m = &a->to;
    bool differs = false;
    for (int lower = 0, upper = m->count - 1; lower <= upper && !differs; lower++, upper--) {
        int64_t column = index + m->offsets[lower];
        differs = m->offsets[lower] != -m->offsets[upper] ||
                  (column >= 0 && mc_load_real(m->values, m->single, lower * m->pitch + index) !=
                                      mc_load_real(m->values, m->single, upper * m->pitch + column));
    }
    if (differs && !MC_PEEK(a->is_asymmetric)) MC_POKE(a->is_asymmetric, 1);
}
