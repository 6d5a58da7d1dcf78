/* Which edges of the dual method have quads, and how many vertices a cell has. */
#pragma once
#include "kernels/common/surface/dual.h"

MC_INLINE uint64_t mc_meshed_cells(const mc_lattice *lattice, mc_word word, int di, int dj, int columns) {
    mc_word beside = mc_word_beside(lattice, word, di, dj, columns);
    if (beside.i < 0 || beside.j < 0 || beside.column < 0) return 0;
    return lattice->cells ? lattice->cells[beside.index] : mc_word_complete_cells(lattice, beside);
}

/* The edges along `place` that get a quad if they are crossed: all four cells around them are meshed. */
MC_INLINE uint64_t mc_surrounded_edges(const mc_dual *a, mc_word word, int place) {
    const mc_lattice *lattice = &a->lattice;
    if (word.i < a->least[0] || word.j < a->least[1]) return 0;
    int di = place == 0 ? 0 : -1, dj = place == 1 ? 0 : -1;
    uint64_t around = mc_meshed_cells(lattice, word, 0, 0, 0) & mc_meshed_cells(lattice, word, di, dj, 0);
    if (place == 2) {
        around &= mc_meshed_cells(lattice, word, -1, 0, 0) & mc_meshed_cells(lattice, word, 0, -1, 0);
    } else {
        uint64_t behind =
            mc_meshed_cells(lattice, word, 0, 0, -1) & mc_meshed_cells(lattice, word, di, dj, -1);
        around &= around << 1 | behind >> 63;
    }
    return around & ~mc_low_bits(a->least[2] - 64LL * word.column);
}

/* Cells whose crossed edges are sure to have quads, as have those that they own. */
MC_INLINE uint64_t mc_deep_cells(const mc_lattice *lattice, mc_word word) {
    if (lattice->cells) return 0;
    if (word.i < 1 || word.i + 2 >= lattice->extent[0])
        return 0; /* a tier is open there, also with a border */
    if (lattice->border) return ~0ULL;
    if (word.j < 1 || word.j + 2 >= lattice->extent[1]) return 0;
    return mc_low_bits(lattice->extent[2] - 2 - 64LL * word.column) & ~mc_low_bits(word.column == 0);
}

MC_INLINE uint64_t mc_edges_with_quads(const mc_dual *a, mc_word word, uint64_t crossed, int place) {
    return crossed & ~mc_deep_cells(&a->lattice, word) ? crossed & mc_surrounded_edges(a, word, place)
                                                       : crossed;
}

/* If a loop cuts a face twice in both cells that share it, two edges would join the same two vertices. Then
 * both cells join that face, which splits their loops. Such a cell has no other ambiguous face. */
MC_INLINE uint64_t mc_loops_of_cell(const mc_dual *a, mc_grid_point cell, int code) {
    uint64_t entry = a->table->cases[code];
    int face = (int)(entry >> MC_TWICE_CUT_SHIFT) - 1;
    if (face < 0) return entry;
    mc_grid_point beyond = mc_point_moved(cell, face / 2, face % 2 ? 1 : -1);
    int32_t along = mc_point_along(beyond, face / 2);
    if (along < 0 || along + 1 >= a->lattice.extent[face / 2]) return entry;
    mc_corners corners =
        mc_word_corners(&a->lattice, a->lattice.inside, mc_word_of_point(&a->lattice, beyond));
    int other = (int)(a->table->cases[mc_cell_case(&corners, beyond.at[2] % 64)] >> MC_TWICE_CUT_SHIFT) - 1;
    return other == (face ^ 1) ? a->table->joined_cases[code] : entry;
}

MC_INLINE uint32_t mc_loop_ends(uint64_t entry) { return (uint32_t)(entry >> MC_LOOP_ENDS_SHIFT) & 0xfff; }

/* Where only some edges of a loop have quads, each run of those gets a vertex, so that none is a pinch. These
 * are the runs' starts, from a bit for each edge with a quad. */
MC_INLINE uint32_t mc_fan_starts(uint32_t has_quad, int length) {
    if (has_quad == (1U << length) - 1) return 1;
    return has_quad & ~(has_quad << 1 | has_quad >> (length - 1));
}

MC_INLINE uint32_t mc_count_fans(const mc_dual *a, mc_grid_point cell, uint64_t entry) {
    uint32_t fans = 0;
    for (uint32_t ends = mc_loop_ends(entry); ends;) {
        int length = mc_first_bit(ends) + 1;
        uint32_t has_quad = 0;
        for (int n = 0; n < length; n++) {
            const mc_dual_side *side = &a->table->sides[mc_case_edge(entry, n)];
            mc_grid_point from = {
                {cell.at[0] + side->from[0], cell.at[1] + side->from[1], cell.at[2] + side->from[2]}};
            uint64_t surrounded = mc_surrounded_edges(a, mc_word_of_point(&a->lattice, from), side->place);
            has_quad |= (uint32_t)(surrounded >> from.at[2] % 64 & 1) << n;
        }
        fans += (uint32_t)mc_popcount(mc_fan_starts(has_quad, length));
        entry >>= 4 * length;
        ends >>= length;
    }
    return fans;
}

MC_INLINE uint32_t mc_count_cell_vertices(const mc_dual *a, mc_word word, const mc_corners *corners,
                                          uint64_t deep, int bit) {
    mc_grid_point cell = mc_point_of_word(word, bit);
    uint64_t entry = mc_loops_of_cell(a, cell, mc_cell_case(corners, bit));
    return deep >> bit & 1 ? (uint32_t)mc_popcount(mc_loop_ends(entry)) : mc_count_fans(a, cell, entry);
}

/* A quad's four vertices wait in the rows of its two triangles. */
MC_INLINE uint32_t *mc_quad_corners(const mc_dual *a, int64_t quad) {
    return (uint32_t *)a->out.faces + quad * (a->out.wide_faces ? 12 : 6);
}
