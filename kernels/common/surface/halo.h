/* Skips the cells of the halo. */
#pragma once
#include "kernels/common/core/pass.h"
#include "kernels/common/surface/lattice.h"

typedef struct {
    mc_lattice lattice;
    int32_t first[3], end[3]; /* of the cells that stay, along i, j and k */
    uint64_t *cells;
} mc_cell_box;

MC_PASS(mc_keep_cells_in_box, mc_cell_box, 4) {
    mc_word word = mc_word_at(&a->lattice, (int32_t)index);
    bool has_row = word.i >= a->first[0] && word.i < a->end[0] && word.j >= a->first[1] && word.j < a->end[1];
    uint64_t box =
        mc_low_bits(a->end[2] - 64LL * word.column) & ~mc_low_bits(a->first[2] - 64LL * word.column);
    uint64_t kept = a->lattice.cells ? a->lattice.cells[index] : mc_word_complete_cells(&a->lattice, word);
    a->cells[index] = has_row ? kept & box : 0;
}
