/* Loops that fill the lattice's words, and count them. */
#include "kernels/common/core/bits.h"
#include "kernels/cpu/surface/surface.h"

enum { CROWDED = 8 }; /* busy words in a bundle, from which counting all its words in vectors is faster */

/* The 64 bits that start `skip` bits into a word. */
MC_INLINE uint64_t bits_from(const uint64_t *word, int skip) {
    return word[0] >> skip | word[1] << 1 << (63 - skip);
}

static void cut_words(const mc_lattice *shared, int32_t first, int32_t end, const uint64_t *restrict packed,
                      int64_t origin, bool intersect, uint64_t *restrict plane) {
    const mc_lattice lattice = *shared;
    uint64_t last_samples = mc_low_bits(lattice.extent[2] - lattice.border - 64LL * (lattice.row_words - 1));
    for (mc_word word = mc_word_at(&lattice, first); word.index < end;) {
        int32_t words = MC_MIN(end - word.index, lattice.row_words - word.column);
        mc_word_samples row = mc_samples_of_word(&lattice, (mc_word){0, word.i, word.j, 0});
        uint64_t *out = plane + word.index;
        if (row.count > 0) {
            int64_t start = row.first - origin - lattice.border + 64LL * word.column;
            for (int32_t n = 0; n < words; n++)
                out[n] =
                    bits_from(packed + (start >> 6) + n, (int)(start & 63)) & (intersect ? out[n] : ~0ULL);
            if (word.column == 0) out[0] &= ~(uint64_t)lattice.border;
            if (word.column + words == lattice.row_words) out[words - 1] &= last_samples;
        } else {
            memset(out, 0, (size_t)words * sizeof *out);
        }
        bool ends_plane = word.j + 1 == lattice.extent[1];
        word = (mc_word){word.index + words, word.i + ends_plane, ends_plane ? 0 : word.j + 1, 0};
    }
}

/* Transposes the square of bits in the words' low halves, and that in their high halves. */
MC_INLINE void transpose_halves(uint64_t words[32]) {
    uint64_t stays = 0x0000ffff0000ffff;
    MC_UNROLL
    for (int side = 16; side > 0; side /= 2, stays ^= stays << side)
        for (int first = 0; first < 32; first += 2 * side)
            for (int n = first; n < first + side; n++) {
                uint64_t differing = (words[n] >> side ^ words[n + side]) & stays;
                words[n] ^= differing << side;
                words[n + side] ^= differing;
            }
}

static void turn_words(const mc_lattice *shared, int32_t first_column, int32_t end_column,
                       const uint64_t *restrict packed, uint64_t *restrict plane) {
    const mc_lattice lattice = *shared;
    int32_t border = lattice.border, rows = lattice.extent[1] - 2 * border;
    uint64_t start = 0;
    for (int32_t column = first_column; column < end_column; column++) {
        uint64_t words[32] = {0};
        int32_t end = MC_MIN(64, lattice.extent[2] - border - 64 * column);
        for (int32_t bit = column == 0 ? border : 0; bit < end; bit++, start += (uint64_t)rows)
            words[bit & 31] |= (bits_from(packed + start / 64, (int)(start % 64)) & mc_low_bits(rows))
                               << (border + (bit & 32));
        transpose_halves(words);
        for (int32_t j = 0; j < lattice.extent[1]; j++)
            plane[j * lattice.row_words + column] = words[j];
    }
}

/* Whether the four rows of a bundle's corners, and the words after them, all exist. */
MC_INLINE bool has_all_rows(const mc_lattice *lattice, int32_t first) {
    return (int64_t)first + MC_BUNDLE_WORDS + lattice->plane_words + lattice->row_words < lattice->words;
}

/* The words of a bundle that may be busy. Ignoring where rows end costs a few false alarms, and lets this
 * vectorise. */
MC_INLINE uint32_t suspects(const mc_lattice *lattice, int32_t first) {
    int64_t row = lattice->row_words, plane = lattice->plane_words;
    if (!has_all_rows(lattice, first))
        return (uint32_t)mc_low_bits(MC_MIN(lattice->words - first, MC_BUNDLE_WORDS));
    const uint64_t *bits = lattice->inside + first;
    uint64_t found = 0;
#pragma omp simd reduction(| : found)
    for (int64_t n = 0; n < MC_BUNDLE_WORDS; n++) {
        const uint64_t *at = bits + n;
        uint64_t same = -(at[0] & 1);
        uint64_t here = (at[0] ^ same) | (at[row] ^ same) | (at[plane] ^ same) | (at[plane + row] ^ same);
        uint64_t next =
            (at[1] ^ same) | (at[row + 1] ^ same) | (at[plane + 1] ^ same) | (at[plane + row + 1] ^ same);
        found |= (uint64_t)((here | (next & 1)) != 0) << n;
    }
    return (uint32_t)found;
}

/* A bit for each word of a bundle that is among the last `length` of a `period`. The first is at `phase`. */
MC_INLINE uint64_t last_of_each(int32_t period, int32_t length, int32_t phase) {
    uint64_t found = 0;
    for (int64_t end = period - phase; end - length < MC_BUNDLE_WORDS; end += period)
        found |= mc_low_bits(end) & ~mc_low_bits(end - length);
    return found;
}

/* For a bundle without holes that has all its rows. Adds to the group's counts, and gives the busy words.
 * AVX2 cannot count bits, so that is left to a second loop. */
MC_INLINE uint32_t count_crowded(const mc_lattice *lattice, int32_t first, mc_counts *group) {
    mc_word word = mc_word_at(lattice, first);
    int32_t row_words = lattice->row_words, plane_words = lattice->plane_words;
    uint64_t in_last_column = 0,
             in_last_row = last_of_each(plane_words, row_words, first - word.i * plane_words);
    for (int32_t n = row_words - 1 - word.column; n < MC_BUNDLE_WORDS; n += row_words)
        in_last_column |= 1ULL << n;
    uint64_t beyond = ~mc_word_interior(lattice, (mc_word){.column = row_words - 1}), busy = 0;
    const int64_t rows[] = {0, row_words, plane_words, plane_words + row_words};
    const uint64_t *bits = lattice->inside + first;
    uint64_t edges[3][MC_BUNDLE_WORDS], triangles[3][MC_BUNDLE_WORDS];
    for (uint64_t n = 0; n < MC_BUNDLE_WORDS; n++) {
        uint64_t interior = ~(beyond & -(in_last_column >> n & 1)), has_next_row = (in_last_row >> n & 1) - 1;
        mc_corners c;
        uint64_t any = 0;
        MC_UNROLL
        for (int row = 0; row < 4; row++) {
            c.at[row] = bits[n + rows[row]];
            c.at[row + 4] = c.at[row] >> 1 | bits[n + rows[row] + 1] << 63;
            any |= c.at[row] | c.at[row + 4];
        }
        uint64_t active = any & ~mc_all_corners(&c) & interior & has_next_row;
        mc_triangle_bits own = mc_word_triangle_bits(&c, active);
        triangles[0][n] = own.ones;
        triangles[1][n] = own.twos;
        triangles[2][n] = own.fours;
        edges[0][n] = c.at[0] ^ c.at[2];
        edges[1][n] = (c.at[0] ^ c.at[1]) & has_next_row;
        edges[2][n] = (c.at[0] ^ c.at[4]) & interior;
        busy |= (uint64_t)((active | edges[0][n] | edges[1][n] | edges[2][n]) != 0) << n;
    }
    _Pragma("GCC unroll 4") for (int n = 0; n < MC_BUNDLE_WORDS; n++) {
        lattice->rank[first + n] = (uint16_t)group->vertices;
        group->vertices += mc_popcount(edges[0][n]) + mc_popcount(edges[1][n]) + mc_popcount(edges[2][n]);
        group->triangles +=
            mc_sum_triangle_bits((mc_triangle_bits){triangles[0][n], triangles[1][n], triangles[2][n]});
    }
    return (uint32_t)busy;
}

MC_INLINE uint32_t count_suspects(const mc_lattice *lattice, int32_t first, uint32_t left, mc_counts *group) {
    uint32_t busy = 0;
    for (; left; left &= left - 1) {
        int n = mc_first_bit(left);
        mc_word word = mc_word_at(lattice, first + n);
        mc_corners corners = mc_word_corners(lattice, lattice->inside, word);
        uint64_t active = mc_word_active_cells(lattice, word, &corners);
        int own = mc_word_vertex_count(lattice, word, &corners);
        lattice->rank[word.index] = (uint16_t)group->vertices;
        group->vertices += own;
        group->triangles += mc_word_triangle_count(&corners, active);
        busy |= (uint32_t)((active | (uint64_t)own) != 0) << n;
    }
    return busy;
}

/* A bundle after a crowded one is taken to be crowded too. */
MC_INLINE mc_counts count_words(const mc_lattice *lattice, int32_t group) {
    mc_counts counts = {0, 0};
    uint32_t busy = 0;
    for (int32_t bundle = group * MC_GROUP_BUNDLES; bundle < (group + 1) * MC_GROUP_BUNDLES; bundle++) {
        int32_t first = bundle * MC_BUNDLE_WORDS;
        uint32_t triangles = (uint32_t)counts.triangles;
        bool is_plain = !lattice->cells && has_all_rows(lattice, first);
        if (!is_plain || mc_popcount(busy) < CROWDED) busy = suspects(lattice, first);
        busy = is_plain && mc_popcount(busy) >= CROWDED ? count_crowded(lattice, first, &counts)
                                                        : count_suspects(lattice, first, busy, &counts);
        lattice->bundles[bundle] = (mc_bundle){busy, triangles};
    }
    return counts;
}

/* The usual lattice without holes gets a copy of the loop that knows it. */
static mc_counts count_group(const mc_lattice *shared, int32_t group) {
    mc_lattice lattice = *shared;
    if (lattice.cells) return count_words(shared, group);
    lattice.cells = NULL;
    return count_words(&lattice, group);
}

const mc_lattice_loops MC_FOR_ISA(mc_lattice_loops) = {cut_words, turn_words, count_group,
                                                       MC_FOR_ISA(mc_list_words)};
