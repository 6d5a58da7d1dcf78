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

MC_INLINE uint32_t mc_count_cell_vertices(const mc_dual *a, mc_word word, const mc_corners *corners,
                                          uint64_t deep, int bit) {
    mc_grid_point cell = mc_point_of_word(word, bit);
    uint64_t entry = mc_loops_of_cell(a, cell, mc_cell_case(corners, bit));
    return deep >> bit & 1 ? (uint32_t)mc_popcount(mc_loop_ends(entry)) : mc_count_fans(a, cell, entry);
}

MC_PASS(mc_count_dual_word, mc_dual, 64) {
    const mc_lattice *lattice = &a->lattice;
    mc_word word = mc_word_at(lattice, a->busy.words[index]);
    mc_corners corners = mc_word_corners(lattice, lattice->inside, word);
    uint64_t active = mc_word_active_cells(lattice, word, &corners), deep = mc_deep_cells(lattice, word);
    uint64_t plain = active & deep & ~mc_ambiguous_cells(&corners);
    uint32_t vertices = (uint32_t)mc_popcount(plain), quads = 0;
    for (uint64_t left = active & ~plain; left; left &= left - 1)
        vertices += mc_count_cell_vertices(a, word, &corners, deep, mc_lowest_set(left));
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

/* A GPU's scattered stores cost by their number, so this is one. */
MC_INLINE void mc_set_edge(mc_dual_crossing *crossing, mc_crossed_edge edge) {
#ifdef __CUDACC_RTC__
    *(int4 *)crossing =
        make_int4(edge.from.at[0], edge.from.at[1], edge.from.at[2], edge.axis | edge.starts_inside << 16);
#else
    crossing->edge = edge;
#endif
}

MC_PASS(mc_list_crossed_edges, mc_dual, 64) {
    const mc_lattice *lattice = &a->lattice;
    mc_word word = mc_word_at(lattice, a->busy.words[index]);
    mc_corners corners = mc_word_corners(lattice, lattice->inside, word);
    int64_t next = mc_vertices_before(lattice, word.index);
    uint32_t quad = a->quads_before[index];
    MC_UNROLL
    for (int place = 2; place >= 0; place--) {
        uint64_t left = mc_word_edges(lattice, word, &corners, 0, place);
        uint64_t with_quads = mc_edges_with_quads(a, word, left, place);
        int16_t axis = (int16_t)mc_edge_from(&a->geometry, 0, 0, 0, place).axis;
        for (; left; left &= left - 1, next++) {
            int bit = mc_lowest_set(left);
            mc_crossed_edge edge = {mc_point_of_word(word, bit), axis, (int16_t)(corners.at[0] >> bit & 1)};
            mc_set_edge(&a->crossings[next], edge);
            *mc_crossing_quad(a, next) = with_quads >> bit & 1 ? quad++ : MC_NO_QUAD;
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

/* `forward` has a bit for each corner of the cell from which quads face forwards. */
MC_INLINE void mc_enter_in_quad(uint32_t *corners, const mc_dual_side *side, int forward, uint32_t vertex) {
    corners[side->quadrants[forward >> side->corner & 1]] = vertex;
}

/* For a loop that may lack quads. Numbers its vertices from `first`, and gives how many there are. */
MC_INLINE uint32_t mc_enter_fans(const mc_dual *a, int forward, mc_dual_loop loop, uint32_t first) {
    uint32_t has_quad = 0;
    for (int n = 0; n < loop.length; n++)
        has_quad |= (uint32_t)(*mc_crossing_quad(a, loop.numbers[n]) != MC_NO_QUAD) << n;
    uint32_t starts = mc_fan_starts(has_quad, loop.length), fans = (uint32_t)mc_popcount(starts);
    uint32_t vertex = first + fans - 1;
    for (int n = 0; n < loop.length; n++) {
        if (starts >> n & 1) vertex = first + (uint32_t)mc_popcount(starts & ((1U << n) - 1));
        if (has_quad >> n & 1)
            mc_enter_in_quad(mc_quad_corners(a, *mc_crossing_quad(a, loop.numbers[n])),
                             &a->table->sides[mc_case_edge(loop.sides, n)], forward, vertex);
    }
    return fans;
}

/* A loop's fans all have one vertex's place. */
MC_INLINE void mc_keep_fit(const mc_dual *a, mc_dual_loop loop, mc_dual_fit fit, uint32_t first,
                           uint32_t fans) {
    if (a->fits) {
        fit.steepness = mc_loop_steepness(a, loop);
        for (uint32_t fan = 0; fan < fans; fan++)
            a->fits[first + fan] = fit;
    } else if (fans) {
        mc_put_dual_vertex(a, first, &fit, true);
        for (int64_t at = 3LL * first + 3; at < 3LL * (first + fans); at++) {
            a->out.vertices[at] = a->out.vertices[at - 3];
            if (a->out.normals) a->out.normals[at] = a->out.normals[at - 3];
        }
    }
}

/* The next plane's crossings and quads are not in the cache yet. */
enum { MC_CROSSINGS_AHEAD = 24 };

/* Of a word's cells, or of the one at `only_bit`, numbered from `vertex`. One cell first numbers all its
 * edges, which frees a GPU's registers for the fit. */
MC_INLINE void mc_place_vertices(const mc_dual *a, int32_t word_index, uint32_t vertex, bool is_one_cell,
                                 int only_bit) {
    const mc_lattice *lattice = &a->lattice;
    mc_word word = mc_word_at(lattice, word_index);
    mc_corners corners = mc_word_corners(lattice, lattice->inside, word);
    uint64_t left = is_one_cell ? 1ULL << only_bit : mc_word_active_cells(lattice, word, &corners);
    uint64_t deep = mc_deep_cells(lattice, word);
    if (!left) return;
    mc_lines lines = mc_word_lines(lattice, word, &corners, 0);
    int next_code = mc_cell_case(&corners, mc_lowest_set(left));
    while (left) {
        int bit = mc_lowest_set(left), code = next_code;
        left &= left - 1;
        next_code =
            mc_cell_case(&corners, mc_lowest_set(left | 1ULL << 63)); /* early, for the branches on it */
        mc_grid_point cell = mc_point_of_word(word, bit);
        int forward = a->out.mirrored ? ~code : code;
        bool is_deep = deep >> bit & 1;
        uint64_t entry = mc_loops_of_cell(a, cell, code);
        uint32_t listed[MC_CELL_EDGES], *numbers = listed;
        for (int n = 0; is_one_cell && mc_loop_ends(entry) >> n; n++)
            listed[n] = mc_number_of_edge(lattice, word, &lines, bit, mc_case_edge(entry, n));
        for (uint32_t ends = mc_loop_ends(entry); ends;) {
            mc_dual_loop loop = {entry, numbers, mc_lowest_set(ends) + 1};
            mc_four zero = {0, 0, 0, 0};
            mc_loop_sums sums = {zero, zero, zero};
            for (int n = 0; n < loop.length; n++, entry >>= 4) {
                int edge = mc_case_edge(entry, 0);
                if (!is_one_cell) numbers[n] = mc_number_of_edge(lattice, word, &lines, bit, edge);
                const mc_dual_crossing *crossing = &a->crossings[numbers[n]];
                mc_add_crossing(&sums, &a->table->sides[edge], crossing->plane);
                if (!is_deep) continue;
                uint32_t *quad = mc_quad_corners(a, *mc_crossing_quad(a, numbers[n]));
                MC_PREFETCH(crossing + MC_CROSSINGS_AHEAD);
                MC_PREFETCH(quad + 6L * MC_CROSSINGS_AHEAD);
                mc_enter_in_quad(quad, &a->table->sides[edge], forward, vertex);
            }
            uint32_t fans = is_deep ? 1 : mc_enter_fans(a, forward, loop, vertex);
            mc_dual_fit fit;
            fit.cell = cell;
            mc_fit_loop(a, loop, &sums, &fit);
            mc_keep_fit(a, loop, fit, vertex, fans);
            vertex += fans;
            ends >>= loop.length;
            if (is_one_cell) numbers += loop.length;
        }
        if (is_one_cell) return;
    }
}

#ifndef __CUDACC_RTC__
MC_PASS(mc_place_word_vertices, mc_dual, 256) {
    mc_place_vertices(a, a->busy.words[index], a->vertices_before[index], false, 0);
}
#endif

MC_PASS(mc_list_edges_and_cells, mc_dual, 128) {
    mc_list_crossed_edges_at(a, index);
    const mc_lattice *lattice = &a->lattice;
    mc_word word = mc_word_at(lattice, a->busy.words[index]);
    mc_corners corners = mc_word_corners(lattice, lattice->inside, word);
    uint64_t deep = mc_deep_cells(lattice, word), plain = deep & ~mc_ambiguous_cells(&corners);
    int64_t *next = a->cells + a->vertices_before[index];
    for (uint64_t left = mc_word_active_cells(lattice, word, &corners); left; left &= left - 1) {
        int bit = mc_lowest_set(left);
        uint32_t vertices = plain >> bit & 1 ? 1 : mc_count_cell_vertices(a, word, &corners, deep, bit);
        for (uint32_t n = 0; n < vertices; n++)
            *next++ = n == 0 ? 64LL * word.index + bit : -1;
    }
}

MC_PASS(mc_place_cell_vertices, mc_dual, 32) {
    int64_t cell = a->cells[index];
    if (cell >= 0) mc_place_vertices(a, (int32_t)(cell / 64), (uint32_t)index, true, (int)(cell % 64));
}

MC_INLINE void mc_put_two_triangles(const mc_mesh_rows *out, int64_t quad, const uint32_t *corners) {
#ifdef __CUDACC_RTC__
    if (!out->wide_faces && (uint64_t)out->faces % sizeof(uint2) == 0) {
        uint32_t base = (uint32_t)out->index_base;
        MC_UNROLL
        for (int n = 0; n < 3; n++)
            __stwb((uint2 *)out->faces + 3 * quad + n,
                   make_uint2(base + corners[2 * n], base + corners[2 * n + 1]));
        return;
    }
#endif
    MC_UNROLL
    for (int n = 0; n < 6; n++)
        mc_put_corner(out, 6 * quad + n, corners[n]);
}

/* Along the shorter diagonal, unless that leaves a triangle far thinner, or turned over. */
MC_PASS(mc_split_quad, mc_dual, 16) {
    const uint32_t *quad = mc_quad_corners(a, index), corners[4] = {quad[0], quad[1], quad[2], quad[3]};
    MC_PREFETCH(mc_quad_corners(a, index + 2L * MC_CROSSINGS_AHEAD));
    MC_PREFETCH(a->out.vertices + 3 * ((int64_t)corners[0] + 2L * MC_CROSSINGS_AHEAD));
    mc_vector at[4];
    MC_UNROLL
    for (int n = 0; n < 4; n++)
        at[n] = mc_vector_at(a->out.vertices, corners[n]);
    mc_vector even = mc_vector_add(at[2], -1, at[0]), odd = mc_vector_add(at[3], -1, at[1]),
              side = mc_vector_add(at[1], -1, at[0]);
    double even_size = mc_vector_dot(even, even), odd_size = mc_vector_dot(odd, odd),
           both = mc_vector_dot(even, odd), even_side = mc_vector_dot(even, side),
           odd_side = mc_vector_dot(odd, side);
    /* Areas seen along the quad's normal, times a constant: its own, and the triangles' at corners 1 and 0.
     */
    double area = even_size * odd_size - both * both, at_1 = even_side * both - even_size * odd_side,
           at_0 = even_side * odd_size - both * odd_side;
    double even_least = MC_MIN(at_1, area - at_1), odd_least = MC_MIN(at_0, area - at_0);
    bool is_odd = ((odd_size < even_size) & (4 * odd_least >= even_least)) | (4 * even_least < odd_least);
    uint32_t odd_bits = -(uint32_t)is_odd;
    uint32_t triangles[6] = {corners[0], corners[1], corners[2] ^ ((corners[2] ^ corners[3]) & odd_bits),
                             corners[2], corners[3], corners[0] ^ ((corners[0] ^ corners[1]) & odd_bits)};
    mc_put_two_triangles(&a->out, index, triangles);
}
