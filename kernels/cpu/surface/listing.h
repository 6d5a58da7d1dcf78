/* What the two ways of listing words share. */
#pragma once
#include "kernels/cpu/surface/walk.h"

/* Any number below 65 if no bit is set. */
MC_INLINE uint32_t lowest_bit(uint64_t bits) {
#ifdef __BMI__
    return (uint32_t)_tzcnt_u64(bits);
#else
    return (uint32_t)mc_first_bit(bits | 1ULL << 63);
#endif
}

/* An edge is listed as this, plus its bit. */
MC_INLINE uint32_t tag_of(const mc_listing *listing, int32_t index, int axis) {
    return (uint32_t)((index - listing->origin) << 8 | axis << 6);
}

/* The far edges of the cell at bit 63, whose triangles end at `end`, are numbered with the next word. */
MC_INLINE void mend_last_cell(const mc_lattice *lattice, mc_word word, uint32_t base, uint64_t entry,
                              uint32_t *end) {
    mc_lines next = mc_next_word_lines(lattice, word, base);
    uint32_t *out = end - 3L * mc_case_triangles(entry);
    for (uint64_t far = entry & 0x0888888888888888; far; far &= far - 1) {
        int n = mc_first_bit(far) / 4;
        out[n] = next.first[mc_case_edge(entry, n) - MC_LINES];
    }
}

/* Asks for the samples that the vertices of a cell will need, so that they arrive while the triangles are
 * being numbered. A word's first and last cell stand for all. */
MC_INLINE void prefetch_samples(const mc_lookahead *ahead, int64_t word_bytes, uint64_t bit) {
    if (!ahead->rows[0]) return;
    int64_t bytes = word_bytes + (int64_t)bit * ahead->along_k;
    __builtin_prefetch(ahead->rows[0] + bytes);
    __builtin_prefetch(ahead->rows[1] + bytes);
    if (!ahead->rows[2]) return;
    __builtin_prefetch(ahead->rows[2] + bytes);
    __builtin_prefetch(ahead->rows[3] + bytes);
}

MC_INLINE int64_t bytes_to_word(const mc_lookahead *ahead, mc_word word) {
    return word.i * ahead->along_i + word.j * ahead->along_j + 64 * ahead->along_k * word.column;
}

#ifdef __AVX2__
/* The fast way, for a lattice without holes. Lists at least one word, from the listing's next, which is in
 * neither the last plane nor the last row. */
void MC_FOR_ISA(mc_list_stretch)(const mc_lattice *lattice, const mc_cases *cases, uint32_t base,
                                 mc_listing *listing);
#endif
