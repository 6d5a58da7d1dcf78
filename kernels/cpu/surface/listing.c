/* Lists the crossed edges and the triangles of the lattice's words. */
#include "kernels/cpu/surface/listing.h"

/* A listing ends here, since a stretch must allow for the most triangles in every cell. */
enum { ENOUGH_INDICES = MC_LISTED_INDICES / 3 };

/* Four at a time, wanted or not: most words need one round, and so the branch is well predicted. The stores
 * are volatile, or the compiler would build a vector of them, which takes longer. */
MC_INLINE uint32_t *list_edges(uint64_t edges, uint32_t tag, uint32_t *out) {
    uint32_t *end = out + mc_popcount(edges);
    do {
        MC_UNROLL
        for (int n = 0; n < 4; n++, edges &= edges - 1)
            *(volatile uint32_t *)out++ = tag + lowest_bit(edges);
    } while (edges);
    return end;
}

/* For a word in which no cell is skipped. */
MC_INLINE uint32_t *walk_cells(const mc_cases *cases, walker w, uint64_t cells, uint32_t *out) {
    for (; cells; cells &= cells - 1) {
        const mc_case_walk *walk = &cases->walks[case_at(&w, (uint64_t)mc_first_bit(cells))];
        put_triangles(&w, walk, out);
        pass_cell(&w, walk);
        out += walk->count;
    }
    return out;
}

/* For a word with skipped cells: counts the edges before each cell afresh. */
MC_INLINE uint32_t *rank_cells(const mc_cases *cases, const mc_corners *corners, const mc_lines *lines,
                               uint64_t cells, uint32_t *out) {
    for (; cells; cells &= cells - 1) {
        int bit = mc_first_bit(cells);
        uint32_t numbers[MC_CELL_EDGES];
        MC_UNROLL
        for (int line = 0; line < MC_LINES; line++)
            numbers[line] =
                lines->first[line] + (uint32_t)mc_popcount(lines->edges[line] & ((1ULL << bit) - 1));
        for (int line = 0; line < 4; line++)
            numbers[MC_LINES + line] = numbers[line] + (uint32_t)(lines->edges[line] >> bit & 1);
        uint64_t entry = cases->entries[mc_cell_case(corners, bit)];
        for (int n = 0; n < 15; n++)
            out[n] = numbers[mc_case_edge(entry, n)];
        out += 3L * mc_case_triangles(entry);
    }
    return out;
}

MC_INLINE void list_word(const mc_lattice *lattice, const mc_cases *cases, uint32_t base, int32_t index,
                         mc_listing *listing) {
    mc_word word = mc_word_at(lattice, index);
    mc_corners corners = mc_word_corners(lattice, lattice->inside, word);
    uint32_t *edges = listing->edges + listing->edge_count,
             *indices = listing->indices + listing->index_count;
    MC_UNROLL
    for (int axis = 2; axis >= 0; axis--)
        edges =
            list_edges(mc_word_edges(lattice, word, &corners, 0, axis), tag_of(listing, index, axis), edges);
    listing->edge_count = (int)(edges - listing->edges);

    uint64_t active = mc_word_active_cells(lattice, word, &corners);
    if (!active) return;
    prefetch_samples(&listing->ahead, bytes_to_word(&listing->ahead, word), lowest_bit(active));
    prefetch_samples(&listing->ahead, bytes_to_word(&listing->ahead, word), (uint64_t)mc_last_bit(active));
    mc_lines lines = mc_word_lines(lattice, word, &corners, base);
    indices = active == mc_word_cut_cells(lattice, word, &corners)
                  ? walk_cells(cases, start_walk(&corners, lines.first), active, indices)
                  : rank_cells(cases, &corners, &lines, active, indices);
    if (active >> 63)
        mend_last_cell(lattice, word, base, cases->entries[mc_cell_case(&corners, 63)], indices);
    listing->index_count = (int)(indices - listing->indices);
}

/* The first busy word from `next`, or one that is not before `end`. */
MC_INLINE int32_t next_busy_word(const mc_lattice *lattice, int32_t next, int32_t end) {
    for (; next < end; next = (next | (MC_BUNDLE_WORDS - 1)) + 1) {
        uint32_t busy =
            lattice->bundles[(uint32_t)next / MC_BUNDLE_WORDS].busy >> (uint32_t)next % MC_BUNDLE_WORDS;
        if (busy) return next + mc_first_bit(busy);
    }
    return next;
}

void MC_FOR_ISA(mc_list_words)(const mc_lattice *restrict lattice, const mc_cases *restrict cases,
                               uint32_t index_base, mc_listing *restrict listing) {
    while (listing->edge_count < MC_LISTED_EDGES && listing->index_count < ENOUGH_INDICES) {
        listing->next = next_busy_word(lattice, listing->next, listing->end);
        if (listing->next >= listing->end) return;
#ifdef __AVX2__
        mc_word word = mc_word_at(lattice, listing->next);
        if (!lattice->cells && word.i + 1 < lattice->extent[0] && word.j + 1 < lattice->extent[1]) {
            MC_FOR_ISA(mc_list_stretch)(lattice, cases, index_base, listing);
            continue;
        }
#endif
        list_word(lattice, cases, index_base, listing->next++, listing);
    }
}
