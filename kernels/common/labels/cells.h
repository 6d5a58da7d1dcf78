/* The mixed cells of a volume of labels: those whose eight corners do not all have one label.
 *
 * Axes i, j, k run from the slowest in memory to the fastest. Cell (i, j, k) has samples i - 1 and i, and so
 * on, at its corners, so the cells cover a border of background. Corners are numbered as in
 * surface/lattice.h. A *part* is a label's number, from 1; the background is 0. */
#pragma once
#include "kernels/common/core/bits.h"

enum { MC_CELLS_IN_A_WORD = 32 };

typedef struct {
    int32_t at[3];
} mc_cell_place;

typedef struct {
    uint32_t bits,
        before; /* a bit for each cell of a stretch along k, and how many mixed ones come earlier */
} mc_cell_word;

/* Cells are numbered in the order of memory. Each has an *entry* for each of its labels but the background.
 */
typedef struct {
    int64_t count, entry_count;
    uint32_t row_words, plane_words;
    mc_cell_word *words;
    mc_cell_place *places;
    uint32_t *first_entries; /* by cell, and the end */
    uint8_t *codes;          /* by entry: a bit for each corner that has its label */
    uint32_t *parts;         /* by entry */
} mc_mixed_cells;

typedef struct {
    uint64_t label;
    uint32_t start, first_entry; /* its first place in the order by label, and the entry there */
} mc_found_label;

/* The bit of a corner's number that says whether it is at the far end of an axis. */
MC_INLINE int mc_bit_of_axis(int axis) { return axis == 2 ? 4 : 2 - axis; }

/* The corners at one end of an axis, as a code. */
MC_INLINE uint32_t mc_corners_of_side(int axis, int side) {
    return (axis == 0 ? 0xccU : axis == 1 ? 0xaaU : 0xf0U) ^ (side ? 0 : 0xffU);
}

/* The number of a cell that is mixed. */
MC_INLINE uint32_t mc_cell_at(const mc_mixed_cells *cells, mc_cell_place place) {
    uint32_t k = (uint32_t)place.at[2];
    mc_cell_word word = cells->words[(uint32_t)place.at[0] * cells->plane_words +
                                     (uint32_t)place.at[1] * cells->row_words + k / MC_CELLS_IN_A_WORD];
    return word.before + (uint32_t)mc_popcount(word.bits & ((1U << k % MC_CELLS_IN_A_WORD) - 1));
}

MC_INLINE mc_cell_place mc_place_beside(mc_cell_place place, int axis, int steps) {
    MC_UNROLL
    for (int n = 0; n < 3; n++)
        place.at[n] += n == axis ? steps : 0;
    return place;
}
