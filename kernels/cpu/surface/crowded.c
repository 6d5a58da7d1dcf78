/* Counts all words of a bundle at once. AVX2 has no instruction that counts bits in vectors, so here the
 * lattice's functions count them with arithmetic. */
#include "kernels/common/core/base.h"

MC_INLINE int count_bits(uint64_t bits) {
    bits -= bits >> 1 & 0x5555555555555555;
    bits = (bits & 0x3333333333333333) + (bits >> 2 & 0x3333333333333333);
    uint32_t half = (uint32_t)bits + (uint32_t)(bits >> 32);
    half = (half & 0x0f0f0f0f) + (half >> 4 & 0x0f0f0f0f);
    half += half >> 8;
    return (int)((half + (half >> 16)) & 0xff);
}
#undef mc_popcount
#define mc_popcount count_bits

#include "kernels/cpu/surface/surface.h"

void MC_FOR_ISA(mc_count_crowded)(const mc_lattice *shared, int32_t first,
                                  mc_bundle_counts *restrict counts) {
    const mc_lattice lattice = *shared;
    uint64_t interior[MC_BUNDLE_WORDS], has_next_row[MC_BUNDLE_WORDS];
    for (int n = 0; n < MC_BUNDLE_WORDS; n++) {
        mc_word word = mc_word_at(&lattice, first + n);
        interior[n] = mc_word_interior(&lattice, word);
        has_next_row[n] = word.j + 1 < lattice.extent[1] ? ~0ULL : 0;
    }
    const int64_t rows[] = {0, lattice.row_words, lattice.plane_words,
                            lattice.plane_words + lattice.row_words};
    const uint64_t *bits = lattice.inside + first;
    for (int64_t n = 0; n < MC_BUNDLE_WORDS; n++) {
        mc_corners c;
        uint64_t any = 0;
        MC_UNROLL
        for (int row = 0; row < 4; row++) {
            c.at[row] = bits[n + rows[row]];
            c.at[row + 4] = c.at[row] >> 1 | bits[n + rows[row] + 1] << 63;
            any |= c.at[row] | c.at[row + 4];
        }
        counts->triangles[n] =
            mc_word_triangle_count(&c, any & ~mc_all_corners(&c) & interior[n] & has_next_row[n]);
        counts->vertices[n] = count_bits(c.at[0] ^ c.at[2]) +
                              count_bits((c.at[0] ^ c.at[1]) & has_next_row[n]) +
                              count_bits((c.at[0] ^ c.at[4]) & interior[n]);
    }
}
