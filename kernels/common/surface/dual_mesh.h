/* The passes that count, place and join the vertices of the dual method. */
#pragma once
#include "kernels/common/core/pass.h"
#include "kernels/common/surface/dual_fit.h"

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
    if (lattice->border) return ~0ULL;
    if (word.i < 1 || word.j < 1 || word.i + 2 >= lattice->extent[0] || word.j + 2 >= lattice->extent[1])
        return 0;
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
        int length = mc_lowest_set(ends) + 1;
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

MC_PASS(mc_count_dual_word, mc_dual, 64) {
    const mc_lattice *lattice = &a->lattice;
    mc_word word = mc_word_at(lattice, a->busy.words[index]);
    mc_corners corners = mc_word_corners(lattice, lattice->inside, word);
    uint64_t active = mc_word_active_cells(lattice, word, &corners), deep = mc_deep_cells(lattice, word);
    uint64_t plain = active & deep & ~mc_ambiguous_cells(&corners);
    uint32_t vertices = (uint32_t)mc_popcount(plain), quads = 0;
    for (uint64_t left = active & ~plain; left; left &= left - 1) {
        int bit = mc_lowest_set(left);
        mc_grid_point cell = mc_point_of_word(word, bit);
        uint64_t entry = mc_loops_of_cell(a, cell, mc_cell_case(&corners, bit));
        vertices +=
            deep >> bit & 1 ? (uint32_t)mc_popcount(mc_loop_ends(entry)) : mc_count_fans(a, cell, entry);
    }
    MC_UNROLL
    for (int place = 0; place < 3; place++)
        quads += (uint32_t)mc_popcount(
            mc_edges_with_quads(a, word, mc_word_edges(lattice, word, &corners, 0, place), place));
    a->vertices_before[index] = vertices;
    a->quads_before[index] = quads;
}

MC_PASS(mc_count_dual_plane, mc_dual, 8) {
    uint32_t slot = mc_slot_from(&a->lattice, &a->busy, (int32_t)index * a->lattice.plane_words);
    a->planes_before[index].vertices = a->vertices_before[slot];
    a->planes_before[index].triangles = 2LL * a->quads_before[slot];
}

MC_PASS(mc_list_crossed_edges, mc_dual, 64) {
    const mc_lattice *lattice = &a->lattice;
    mc_word word = mc_word_at(lattice, a->busy.words[index]);
    mc_corners corners = mc_word_corners(lattice, lattice->inside, word);
    mc_dual_crossing *next = a->crossings + mc_vertices_before(lattice, word.index);
    uint32_t quad = a->quads_before[index];
    MC_UNROLL
    for (int place = 2; place >= 0; place--) {
        uint64_t left = mc_word_edges(lattice, word, &corners, 0, place);
        uint64_t with_quads = mc_edges_with_quads(a, word, left, place);
        int16_t axis = (int16_t)mc_edge_from(&a->geometry, 0, 0, 0, place).axis;
        for (; left; left &= left - 1, next++) {
            int bit = mc_lowest_set(left);
            mc_crossed_edge edge = {mc_point_of_word(word, bit), axis, (int16_t)(corners.at[0] >> bit & 1)};
            next->edge = edge;
            next->quad = with_quads >> bit & 1 ? quad++ : MC_NO_QUAD;
        }
    }
}

/* A quad's four vertices wait in the rows of its two triangles. */
MC_INLINE uint32_t *mc_quad_corners(const mc_dual *a, int64_t quad) {
    return (uint32_t *)a->out.faces + quad * (a->out.wide_faces ? 12 : 6);
}

MC_INLINE float mc_loop_steepness(const mc_dual *a, mc_dual_loop loop) {
    float total = 0;
    for (int n = 0; n < loop.length; n++) {
        if (a->steepness[loop.numbers[n]] < 0) return -1;
        total += a->steepness[loop.numbers[n]];
    }
    return total / (float)loop.length;
}

/* Numbers the loop's vertices from `first`, and gives how many there are. */
MC_INLINE uint32_t mc_place_loop(const mc_dual *a, mc_grid_point cell, int code, mc_dual_loop loop,
                                 uint32_t has_quad, uint32_t first) {
    uint32_t starts = mc_fan_starts(has_quad, loop.length), fans = (uint32_t)mc_popcount(starts);
    uint32_t vertex = first + fans - 1;
    for (int n = 0; n < loop.length; n++) {
        if (!(has_quad >> n & 1)) continue;
        if (starts >> n & 1) vertex = first + (uint32_t)mc_popcount(starts & ((1U << n) - 1));
        const mc_dual_side *side = &a->table->sides[mc_case_edge(loop.sides, n)];
        int is_forward = (code >> side->corner & 1) ^ a->out.mirrored;
        mc_quad_corners(a, a->crossings[loop.numbers[n]].quad)[side->quadrant * (3 - 2 * is_forward) & 3] =
            vertex;
    }
    mc_dual_fit fit;
    mc_fit_loop(a, loop, &fit);
    fit.cell = cell;
    fit.steepness = a->fits ? mc_loop_steepness(a, loop) : 0;
    for (uint32_t fan = 0; fan < fans; fan++) {
        if (a->fits)
            a->fits[first + fan] = fit;
        else
            mc_put_dual_vertex(a, first + fan, &fit, true);
    }
    return fans;
}

MC_PASS(mc_place_dual_vertices, mc_dual, 256) {
    const mc_lattice *lattice = &a->lattice;
    mc_word word = mc_word_at(lattice, a->busy.words[index]);
    mc_corners corners = mc_word_corners(lattice, lattice->inside, word);
    uint64_t left = mc_word_active_cells(lattice, word, &corners);
    if (!left) return;
    mc_lines lines = mc_word_lines(lattice, word, &corners, 0);
    for (uint32_t vertex = a->vertices_before[index]; left; left &= left - 1) {
        int bit = mc_lowest_set(left), code = mc_cell_case(&corners, bit);
        mc_grid_point cell = mc_point_of_word(word, bit);
        uint64_t entry = mc_loops_of_cell(a, cell, code);
        for (uint32_t ends = mc_loop_ends(entry); ends;) {
            uint32_t numbers[MC_CELL_EDGES], has_quad = 0;
            mc_dual_loop loop = {entry, numbers, mc_lowest_set(ends) + 1};
            for (int n = 0; n < loop.length; n++) {
                numbers[n] = mc_number_of_edge(lattice, word, &lines, bit, mc_case_edge(entry, n));
                has_quad |= (uint32_t)(a->crossings[numbers[n]].quad != MC_NO_QUAD) << n;
            }
            vertex += mc_place_loop(a, cell, code, loop, has_quad, vertex);
            entry >>= 4 * loop.length;
            ends >>= loop.length;
        }
    }
}

/* Along the shorter diagonal, unless that leaves a triangle far thinner, or turned over. */
MC_PASS(mc_split_quad, mc_dual, 16) {
    uint32_t corners[4];
    memcpy(corners, mc_quad_corners(a, index), sizeof corners);
    mc_vector origin = mc_vector_at(a->out.vertices, corners[0]), to[4];
    MC_UNROLL
    for (int n = 1; n < 4; n++)
        to[n] = mc_vector_add(mc_vector_at(a->out.vertices, corners[n]), -1, origin);
    mc_vector even = to[2], odd = mc_vector_add(to[3], -1, to[1]), across = mc_vector_cross(even, odd);
    double area = mc_vector_dot(across, across), at_1 = mc_vector_dot(across, mc_vector_cross(to[1], to[2])),
           at_0 = mc_vector_dot(across, mc_vector_cross(to[1], to[3]));
    double even_least = MC_MIN(at_1, area - at_1), odd_least = MC_MIN(at_0, area - at_0);
    bool even_is_shorter = mc_vector_dot(even, even) <= mc_vector_dot(odd, odd);
    double shorter = even_is_shorter ? even_least : odd_least,
           longer = even_is_shorter ? odd_least : even_least;
    int first = even_is_shorter != ((shorter >= longer) | (shorter >= 0.25 * longer));
    MC_UNROLL
    for (int n = 0; n < 6; n++)
        mc_put_corner(&a->out, 6 * index + n, corners[(first + (n < 3 ? n : n - 1)) % 4]);
}
