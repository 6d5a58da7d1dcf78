/* Fills and counts only the words of a lattice that are near its surface: those in a row of eight bricks of
 * which one is kept. The lattice has no border and no holes, so no other word has a vertex or a triangle. */
#pragma once
#include "kernels/common/surface/cells.h"
#include "kernels/common/surface/pruning.h"

typedef struct {
    mc_word_filling filling; /* whose first plane starts a layer of bricks */
    const mc_taped_box *bricks;
    uint64_t *marks; /* for each layer and strip, a bit for each column that is near */
    int32_t strip_marks;
} mc_near_words;

MC_INLINE uint64_t *mc_marks_of_row(const mc_near_words *a, int32_t i, int32_t j) {
    return a->marks +
           ((int64_t)(i >> MC_BRICK_BITS) * a->filling.strips + (j >> MC_BRICK_BITS)) * a->strip_marks;
}

MC_PASS(mc_mark_near_words, mc_near_words, 4) {
    const int32_t *at = a->bricks[index].at, *corner = a->filling.corner;
    int32_t column = (at[2] * MC_BRICK_SIDE - corner[2]) / 64;
    uint64_t *marks =
        mc_marks_of_row(a, at[0] * MC_BRICK_SIDE - corner[0], at[1] * MC_BRICK_SIDE - corner[1]);
    if (!(MC_PEEK(&marks[column / 64]) >> column % 64 & 1))
        mc_atomic_bor_uint64(&marks[column / 64], 1ULL << column % 64);
}

/* An index takes a strip. A near word's cells also read the next plane, the next strip and the next column.
 */
MC_PASS(mc_fill_near_words, mc_near_words, 256) {
    mc_strip strip = mc_strip_at(&a->filling, (int32_t)index);
    int32_t i = strip.plane, j = strip.row;
    int32_t plane_before = MC_MAX(i - 1, 0), row_before = MC_MAX(j - 1, 0);
    uint64_t carried = 0;
    for (int32_t n = 0; n < a->strip_marks; n++) {
        uint64_t near = mc_marks_of_row(a, i, j)[n] | mc_marks_of_row(a, i, row_before)[n] |
                        mc_marks_of_row(a, plane_before, j)[n] |
                        mc_marks_of_row(a, plane_before, row_before)[n];
        uint64_t read = (near | near << 1 | carried) & mc_low_bits(a->filling.lattice.row_words - 64LL * n);
        for (; read; read &= read - 1)
            mc_fill_strip_column(&a->filling, strip, 64 * n + mc_first_bit(read));
        carried = near >> 63;
    }
}

/* Adds a word to the counts of its group, and its triangles to its bundle's. */
MC_INLINE void mc_count_near_word(const mc_lattice *lattice, mc_word word, mc_counts *group,
                                  mc_bundle *bundle) {
    int64_t ahead = word.index + (int64_t)MC_BRICK_SIDE * lattice->row_words;
    if (ahead + lattice->plane_words < lattice->words) {
        MC_PREFETCH(lattice->inside + ahead + lattice->plane_words);
        MC_PREFETCH(lattice->rank + ahead);
    }
    mc_corners corners = mc_word_corners(lattice, lattice->inside, word);
    uint64_t differing = 0;
    MC_UNROLL
    for (int corner = 1; corner < 8; corner++)
        differing |= corners.at[corner] ^ corners.at[0];
    if (!differing) return;
    uint64_t active = mc_word_cut_cells(lattice, word, &corners);
    int vertices = mc_word_vertex_count(lattice, word, &corners);
    lattice->rank[word.index] = (uint16_t)group->vertices;
    group->vertices += vertices;
    bundle->triangles += (uint32_t)mc_word_triangle_count(&corners, active);
    bundle->busy |= (uint32_t)(active || vertices) << (uint32_t)word.index % MC_BUNDLE_WORDS;
}

/* An index takes a group, and leaves its own counts where the sums up to its end belong. */
MC_PASS(mc_count_near_words, mc_near_words, 256) {
    const mc_lattice *lattice = &a->filling.lattice;
    int32_t first = (int32_t)index * MC_GROUP_WORDS, end = MC_MIN(first + MC_GROUP_WORDS, lattice->words);
    mc_bundle bundles[MC_GROUP_BUNDLES] = {{0, 0}};
    mc_counts group = {0, 0};
    for (int32_t start = first, length; start < end; start += length) {
        mc_word word = mc_word_at(lattice, start);
        length = MC_MIN(MC_MIN(end - start, lattice->row_words - word.column), 64 - word.column % 64);
        uint64_t near = mc_marks_of_row(a, word.i, word.j)[word.column / 64] >> word.column % 64;
        for (near &= mc_low_bits(length); near; near &= near - 1) {
            mc_word own = mc_word_beside(lattice, word, 0, 0, mc_first_bit(near));
            mc_count_near_word(lattice, own, &group, &bundles[(own.index - first) / MC_BUNDLE_WORDS]);
        }
    }
    for (int n = 0; n < MC_GROUP_BUNDLES; n++) {
        mc_bundle counted = {bundles[n].busy, (uint32_t)group.triangles};
        lattice->bundles[index * MC_GROUP_BUNDLES + n] = counted;
        group.triangles += bundles[n].triangles;
    }
    lattice->before[index + 1] = group;
}
