/* Places the vertices of the dual method, and enters their numbers in the quads around them. Most cells are
 * *plain*: they are deep, and not ambiguous. */
#pragma once
#include "kernels/common/core/atomics.h"
#include "kernels/common/core/pass.h"
#include "kernels/common/surface/dual_cells.h"
#include "kernels/common/surface/dual_fit.h"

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

/* Any cell, with vertices numbered from `vertex`. Gives their end. It first numbers all its edges, which
 * frees a GPU's registers for the fit. */
MC_INLINE uint32_t mc_place_cell(const mc_dual *a, mc_word word, const mc_lines *lines, int bit, int code,
                                 uint32_t vertex) {
    mc_grid_point cell = mc_point_of_word(word, bit);
    int forward = a->out.mirrored ? ~code : code;
    bool is_deep = mc_deep_cells(&a->lattice, word) >> bit & 1;
    uint64_t entry = mc_loops_of_cell(a, cell, code);
    uint32_t listed[MC_CELL_EDGES] = {0};
    const uint32_t *numbers = listed;
    for (int n = 0; mc_loop_ends(entry) >> n; n++)
        listed[n] = mc_number_of_edge(&a->lattice, word, lines, bit, mc_case_edge(entry, n));
    for (uint32_t ends = mc_loop_ends(entry); ends;) {
        mc_dual_loop loop = {entry, numbers, mc_first_bit(ends) + 1};
        mc_loop_sums sums = mc_no_crossings();
        for (int n = 0; n < loop.length; n++, entry >>= 4) {
            const mc_dual_side *side = &a->table->sides[mc_case_edge(entry, 0)];
            mc_add_crossing(&sums, side, a->crossings[numbers[n]].plane);
            if (is_deep)
                mc_enter_in_quad(mc_quad_corners(a, *mc_crossing_quad(a, numbers[n])), side, forward, vertex);
        }
        uint32_t fans = is_deep ? 1 : mc_enter_fans(a, forward, loop, vertex);
        mc_dual_fit fit;
        fit.cell = cell;
        if (!mc_fit_smooth_loop(a, loop.length, &sums, &fit)) mc_fit_sharp_loop(a, loop, &fit);
        mc_keep_fit(a, loop, fit, vertex, fans);
        vertex += fans;
        ends >>= loop.length;
        numbers += loop.length;
    }
    return vertex;
}

/* A GPU has a thread for each vertex. This pass leaves all but plain and smooth cells to the next, since one
 * of those would hold up its whole warp. */
MC_PASS(mc_place_smooth_vertex, mc_dual, 32) {
    const mc_lattice *lattice = &a->lattice;
    int64_t cell = a->cells[index];
    if (cell < 0) return;
    mc_word word = mc_word_at(lattice, (int32_t)(cell >> 6));
    mc_corners corners = mc_word_corners(lattice, lattice->inside, word);
    int bit = (int)(cell & 63);
    const mc_plain_loop *loop = &a->table->plain_loops[mc_cell_case(&corners, bit)];
    if (loop->length > 0 && bit < 63 && (mc_deep_cells(lattice, word) >> bit & 1)) {
        mc_lines lines = mc_word_lines(lattice, word, &corners, 0);
        mc_loop_sums sums = mc_no_crossings();
        MC_UNROLL
        for (int n = 0; n < MC_LONGEST_PLAIN_LOOP; n++) {
            if (n >= loop->length) continue;
            int edge = loop->sides[n];
            uint32_t number = mc_number_in_line(&lines, edge % MC_LINES, bit + edge / MC_LINES);
            mc_add_crossing(&sums, &a->table->sides[edge], a->crossings[number].plane);
            mc_quad_corners(a, *mc_crossing_quad(a, number))[loop->quadrants[a->out.mirrored][n]] =
                (uint32_t)index;
        }
        mc_dual_fit fit;
        fit.cell = mc_point_of_word(word, bit);
        if (mc_fit_smooth_loop(a, loop->length, &sums, &fit)) {
            mc_put_dual_vertex(a, (uint32_t)index, &fit, true);
            return;
        }
    }
    a->left[mc_atomic_add_uint32(a->left_count, 1)] = (uint32_t)index;
}

/* Those that are left, or all if there is no such list. */
MC_PASS(mc_place_cell_vertices, mc_dual, 32) {
    if (a->left && index >= *a->left_count) return;
    uint32_t vertex = a->left ? a->left[index] : (uint32_t)index;
    int64_t cell = a->cells[vertex];
    if (cell < 0) return;
    mc_word word = mc_word_at(&a->lattice, (int32_t)(cell >> 6));
    mc_corners corners = mc_word_corners(&a->lattice, a->lattice.inside, word);
    mc_lines lines = mc_word_lines(&a->lattice, word, &corners, 0);
    int bit = (int)(cell & 63);
    mc_place_cell(a, word, &lines, bit, mc_cell_case(&corners, bit), vertex);
}
