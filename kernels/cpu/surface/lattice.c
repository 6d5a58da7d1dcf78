/* Loops over the lattice's words: counting, and listing crossed edges and triangles. */
#include "kernels/cpu/surface/surface.h"

#ifdef __AVX2__
#include <immintrin.h>
#endif

enum { CROWDED = 12 }; /* suspects in a bundle, from which counting all its words in vectors is faster */

static void cut_words(const mc_lattice *shared, int32_t first, int32_t end, const uint64_t *packed,
                      int64_t origin, bool intersect, uint64_t *plane) {
    const mc_lattice lattice = *shared;
    for (int32_t index = first; index < end;) {
        mc_word word = mc_word_at(&lattice, index);
        mc_word_samples span = mc_samples_of_word(&lattice, word);
        int32_t row_end = MC_MIN(end, index + lattice.row_words - word.column);
        int64_t left =
            span.count > 0 ? lattice.extent[2] - lattice.border - 64LL * word.column - span.shift : 0;
        for (span.first -= origin; index < row_end; index++) {
            plane[index] = mc_cut_word(packed, span) & (intersect ? plane[index] : ~0ULL);
            left -= span.count;
            span = (mc_word_samples){span.first + span.count, (int)MC_MIN(left, 64)};
        }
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

MC_INLINE mc_counts count_words(const mc_lattice *lattice, const mc_lattice *shared, int32_t group) {
    uint32_t vertices = 0, triangles = 0;
    for (int32_t bundle = group * MC_GROUP_BUNDLES; bundle < (group + 1) * MC_GROUP_BUNDLES; bundle++) {
        mc_bundle counted = {0, triangles};
        int32_t first = bundle * MC_BUNDLE_WORDS;
        uint32_t left = suspects(lattice, first);
        if (mc_popcount(left) >= CROWDED && !lattice->cells && has_all_rows(lattice, first)) {
            mc_bundle_counts counts;
            MC_FOR_ISA(mc_count_crowded)(shared, first, &counts);
            for (int n = 0; n < MC_BUNDLE_WORDS; n++) {
                lattice->rank[first + n] = (uint16_t)vertices;
                vertices += (uint32_t)counts.vertices[n];
            }
            for (int n = 0; n < MC_BUNDLE_WORDS; n++) {
                triangles += (uint32_t)counts.triangles[n];
                counted.busy |= (uint32_t)((counts.vertices[n] | counts.triangles[n]) != 0) << n;
            }
        } else {
            for (; left; left &= left - 1) {
                int n = __builtin_ctz(left);
                mc_word word = mc_word_at(lattice, first + n);
                mc_corners corners = mc_word_corners(lattice, lattice->inside, word);
                uint64_t active = mc_word_active_cells(lattice, word, &corners);
                int own = mc_word_vertex_count(lattice, word, &corners);
                lattice->rank[word.index] = (uint16_t)vertices;
                vertices += (uint32_t)own;
                triangles += (uint32_t)mc_word_triangle_count(&corners, active);
                counted.busy |= (uint32_t)((active | (uint64_t)own) != 0) << n;
            }
        }
        lattice->bundles[bundle] = counted;
    }
    return (mc_counts){vertices, triangles};
}

/* Here and in `list`, the usual lattice without holes gets a copy of the loop that knows it. */
static mc_counts count_group(const mc_lattice *shared, int32_t group) {
    mc_lattice lattice = *shared;
    if (lattice.cells) return count_words(shared, shared, group);
    lattice.cells = NULL;
    return count_words(&lattice, shared, group);
}

/* Any number below 65 if no bit is set. */
MC_INLINE uint32_t lowest_bit(uint64_t bits) {
#ifdef __BMI__
    return (uint32_t)_tzcnt_u64(bits);
#else
    return (uint32_t)__builtin_ctzll(bits | 1ULL << 63);
#endif
}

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

/* The fast way, for cells below bit 63 in a word where none is skipped. */
MC_INLINE uint32_t *walk_cells(const mc_cases *cases, const mc_corners *corners, const mc_lines *lines,
                               uint64_t cells, uint32_t *out) {
#ifdef __AVX2__
    const uint64_t *c = corners->at;
    const uint32_t *f = lines->first;
    __m256i rows = _mm256_set_epi64x((int64_t)c[3], (int64_t)c[2], (int64_t)c[1], (int64_t)c[0]);
    __m256i counters = _mm256_set_epi32((int)f[7], (int)f[6], (int)f[5], (int)f[4], (int)f[3], (int)f[2],
                                        (int)f[1], (int)f[0]);
    for (; cells; cells &= cells - 1) {
        __m256i far = _mm256_sll_epi64(rows, _mm_cvtsi32_si128(62 - __builtin_ctzll(cells)));
        int code = _mm256_movemask_pd(_mm256_castsi256_pd(_mm256_add_epi64(far, far))) |
                   _mm256_movemask_pd(_mm256_castsi256_pd(far)) << 4;
        const mc_case_walk *walk = &cases->walks[code];
        for (int half = 0; half < 16; half += 8) {
            __m256i picks = _mm256_cvtepu8_epi32(_mm_loadu_si64(walk->picks + half));
            __m256i numbers =
                _mm256_add_epi32(_mm256_permutevar8x32_epi32(counters, picks), _mm256_srli_epi32(picks, 3));
            _mm256_storeu_si256((__m256i *)(out + half), numbers);
        }
        counters = _mm256_add_epi32(counters, _mm256_cvtepu8_epi32(_mm_loadu_si64(walk->crossed)));
        out += walk->count;
    }
#else
    uint32_t counters[MC_LINES];
    memcpy(counters, lines->first, sizeof counters);
    for (; cells; cells &= cells - 1) {
        const mc_case_walk *walk = &cases->walks[mc_cell_case(corners, __builtin_ctzll(cells))];
        for (int n = 0; n < walk->count; n++)
            *out++ = counters[walk->picks[n] % MC_LINES] + walk->picks[n] / MC_LINES;
        for (int line = 0; line < MC_LINES; line++)
            counters[line] += walk->crossed[line];
    }
#endif
    return out;
}

/* The general way, which counts the edges before each cell afresh. */
MC_INLINE uint32_t *rank_cells(const mc_lattice *lattice, const mc_cases *cases, mc_word word, uint32_t base,
                               uint64_t cells, uint32_t *out) {
    mc_corners corners = mc_word_corners(lattice, lattice->inside, word);
    mc_lines lines = mc_word_lines(lattice, word, &corners, base);
    for (; cells; cells &= cells - 1) {
        int bit = __builtin_ctzll(cells);
        uint32_t numbers[MC_CELL_EDGES];
        MC_UNROLL
        for (int line = 0; line < MC_LINES; line++)
            numbers[line] =
                lines.first[line] + (uint32_t)mc_popcount(lines.edges[line] & ((1ULL << bit) - 1));
        if (bit == 63) {
            mc_lines next = mc_next_word_lines(lattice, word, base);
            memcpy(numbers + MC_LINES, next.first, 4 * sizeof *numbers);
        } else {
            for (int line = 0; line < 4; line++)
                numbers[MC_LINES + line] = numbers[line] + (uint32_t)(lines.edges[line] >> bit & 1);
        }
        uint64_t entry = cases->entries[mc_cell_case(&corners, bit)];
        for (int n = 0; n < 15; n++)
            out[n] = numbers[mc_case_edge(entry, n)];
        out += 3L * mc_case_triangles(entry);
    }
    return out;
}

__attribute__((noinline)) static uint32_t *rank_rare_cells(const mc_lattice *lattice, const mc_cases *cases,
                                                           int32_t index, uint32_t base, uint64_t cells,
                                                           uint32_t *out) {
    return rank_cells(lattice, cases, mc_word_at(lattice, index), base, cells, out);
}

/* Asks for the samples that vertices will need, so that they arrive while the triangles are being numbered.
 */
MC_INLINE void prefetch_samples(const mc_lookahead *ahead, mc_word word, uint64_t cells) {
    int64_t first = (int64_t)word.i * ahead->along_i + (int64_t)word.j * ahead->along_j;
    uint32_t ends[] = {lowest_bit(cells), 63 - (uint32_t)__builtin_clzll(cells)};
    for (int n = 0; n < 2; n++) {
        int64_t bytes = (first + (64L * word.column + ends[n]) * ahead->along_k) * ahead->size;
        __builtin_prefetch(ahead->rows[0] + bytes);
        __builtin_prefetch(ahead->rows[1] + bytes);
        if (!ahead->rows[2]) continue;
        __builtin_prefetch(ahead->rows[2] + bytes);
        __builtin_prefetch(ahead->rows[3] + bytes);
    }
}

MC_INLINE void list_words(const mc_lattice *lattice, const mc_lattice *shared, const mc_cases *cases,
                          uint32_t base, mc_listing *listing) {
    uint32_t *edges = listing->edges + listing->edge_count,
             *indices = listing->indices + listing->index_count;
    int32_t next = listing->next, end = listing->end, origin = listing->origin;
    while (next < end && edges < listing->edges + MC_LISTED_EDGES &&
           indices < listing->indices + MC_LISTED_INDICES) {
        uint32_t busy =
            lattice->bundles[(uint32_t)next / MC_BUNDLE_WORDS].busy >> (uint32_t)next % MC_BUNDLE_WORDS;
        if (!busy) {
            next = (next | (MC_BUNDLE_WORDS - 1)) + 1;
            continue;
        }
        mc_word word = mc_word_at(lattice, next + __builtin_ctz(busy));
        next = word.index + 1;
        mc_corners corners = mc_word_corners(lattice, lattice->inside, word);
        MC_UNROLL
        for (int axis = 2; axis >= 0; axis--)
            edges = list_edges(mc_word_edges(lattice, word, &corners, 0, axis),
                               (uint32_t)((word.index - origin) << 8 | axis << 6), edges);

        uint64_t active = mc_word_active_cells(lattice, word, &corners);
        uint64_t easy = active == mc_word_cut_cells(lattice, word, &corners) ? active & ~0ULL >> 1 : 0;
        if (easy) {
            if (listing->ahead.size) prefetch_samples(&listing->ahead, word, easy);
            mc_lines lines = mc_word_lines(lattice, word, &corners, base);
            indices = walk_cells(cases, &corners, &lines, easy, indices);
        }
        if (active != easy)
            indices = rank_rare_cells(shared, cases, word.index, base, active ^ easy, indices);
    }
    listing->next = next;
    listing->edge_count = (int)(edges - listing->edges);
    listing->index_count = (int)(indices - listing->indices);
}

static void list(const mc_lattice *shared, const mc_cases *cases, uint32_t index_base, mc_listing *listing) {
    mc_lattice lattice = *shared;
    lattice.cells = NULL;
    if (shared->cells)
        list_words(shared, shared, cases, index_base, listing);
    else
        list_words(&lattice, shared, cases, index_base, listing);
}

const mc_lattice_loops MC_FOR_ISA(mc_lattice_loops) = {cut_words, count_group, list};
