/* Lists many words at a time with AVX2. One loop makes them ready, and has no branch that depends on their
 * bits. A second walks their cells, and so recovers quickly from a wrong guess at how many a word has. */
#include "kernels/cpu/surface/listing.h"

#ifdef __AVX2__
/* Words up to `end` that are alike in all but their column. They lie in one plane, have as many rows after
 * them up to two, and each of their four rows keeps to one group. */
typedef struct {
    int64_t end;
    int64_t row, plane, beyond; /* in words: to the next row, the next plane, and the row after next if any */
    __m256i before;             /* each line's group */
} stretch;

typedef struct {
    walker start;
    uint64_t cells, crossed[2]; /* its own edges along i and j */
    int64_t sample_bytes;
    uint32_t tag, first_edge[3]; /* in the listing, along i, j and k */
} ready_word;

enum { READY_WORDS = 64, WORDS_AHEAD = 128 };

MC_INLINE stretch stretch_from(const mc_lattice *lattice, mc_word word, uint32_t base) {
    stretch s = {.row = lattice->row_words, .plane = lattice->plane_words};
    s.beyond = word.j + 2 < lattice->extent[1] ? 2 * s.row : s.row;
    s.end = (word.i + 1) * s.plane - s.beyond;
    int of[4];
    for (int n = 0; n < 4; n++) {
        uint32_t index = (uint32_t)mc_word_beside(lattice, word, n >> 1, n & 1, 0).index;
        of[n] = (int)(base + (uint32_t)lattice->before[index / MC_GROUP_WORDS].vertices);
        s.end = MC_MIN(s.end, word.index + MC_GROUP_WORDS - index % MC_GROUP_WORDS);
    }
    s.before = _mm256_setr_epi32(of[0], of[1], of[0], of[2], of[0], of[1], of[2], of[3]);
    return s;
}

/* Of each lane. The sum of differences also adds the two nibbles' counts. */
MC_INLINE __m256i count_bits(__m256i words) {
    const __m256i counts = _mm256_setr_epi8(0, 1, 1, 2, 1, 2, 2, 3, 1, 2, 2, 3, 2, 3, 3, 4, /* twice */
                                            0, 1, 1, 2, 1, 2, 2, 3, 1, 2, 2, 3, 2, 3, 3, 4);
    const __m256i nibble = _mm256_set1_epi8(15), four = _mm256_set1_epi8(4);
    return _mm256_sad_epu8(
        _mm256_shuffle_epi8(_mm256_add_epi8(four, counts), words & nibble),
        _mm256_shuffle_epi8(_mm256_sub_epi8(four, counts), _mm256_srli_epi64(words, 4) & nibble));
}

MC_INLINE __m256i load_pairs(const uint64_t *low, const uint64_t *high) {
    return _mm256_loadu2_m128i((const __m128i *)high, (const __m128i *)low);
}

/* In the low half of every 32 bits. It also reads the rank after, as load_pairs does the word: the lattice's
 * lists share one buffer, in which neither is the last. */
MC_INLINE __m256i broadcast_rank(const uint16_t *rank) {
    float two;
    memcpy(&two, rank, sizeof two);
    return (__m256i)_mm256_set1_ps(two);
}

/* The `first` of mc_word_lines, from each row's count of edges along k and j. */
MC_INLINE __m256i first_numbers(const stretch *s, const uint16_t *rank, __m256i along_k, __m256i along_j) {
    __m256i earlier = along_k | _mm256_slli_epi64(_mm256_add_epi64(along_k, along_j), 32);
    earlier = _mm256_permutevar8x32_epi32(earlier, _mm256_setr_epi32(1, 3, 0, 4, 0, 0, 0, 0));
    earlier = _mm256_blend_epi32(earlier, _mm256_setzero_si256(), 0xf0);
    __m256i here = _mm256_blend_epi32(broadcast_rank(rank), broadcast_rank(rank + s->row), 0x22);
    __m256i next =
        _mm256_blend_epi32(broadcast_rank(rank + s->plane), broadcast_rank(rank + s->row + s->plane), 0x80);
    __m256i ranks = _mm256_blend_epi16(_mm256_blend_epi32(here, next, 0xc8), _mm256_setzero_si256(), 0xaa);
    return _mm256_add_epi32(_mm256_add_epi32(s->before, ranks), earlier);
}

/* With a lane for each of the word's four rows. Its edges go to the listing from `edges`, whose end it gives.
 */
MC_INLINE uint32_t make_ready(const stretch *s, const uint64_t *bits, const uint16_t *rank, uint64_t interior,
                              uint32_t edges, ready_word *out) {
    __m256i even = load_pairs(bits, bits + s->plane),
            odd = load_pairs(bits + s->row, bits + s->row + s->plane);
    __m256i near = _mm256_unpacklo_epi64(even, odd);
    __m256i far = _mm256_srli_epi64(near, 1) | _mm256_slli_epi64(_mm256_unpackhi_epi64(even, odd), 63);
    __m256i cut = (near ^ far) | (far ^ _mm256_set1_epi64x((int64_t)bits[0]));
    __m128i halves = _mm256_castsi256_si128(cut) | _mm256_extracti128_si256(cut, 1);
    out->cells = (uint64_t)_mm_cvtsi128_si64(halves | _mm_unpackhi_epi64(halves, halves)) & interior;

    __m256i along_k = count_bits((near ^ far) & _mm256_set1_epi64x((int64_t)interior));
    __m256i along_j =
        count_bits(near ^ _mm256_unpacklo_epi64(odd, _mm256_set1_epi64x((int64_t)bits[s->beyond])));
    out->start =
        (walker){first_numbers(s, rank, along_k, along_j), _mm256_permute2x128_si256(near, far, 0x20),
                 _mm256_permute2x128_si256(near, far, 0x31)};
    __builtin_prefetch(bits + s->plane +
                       WORDS_AHEAD); /* the processor loses track where few words are busy */
    __builtin_prefetch(rank + s->plane + WORDS_AHEAD);
    out->crossed[0] = bits[0] ^ bits[s->plane];
    out->crossed[1] = bits[0] ^ bits[s->row];
    out->first_edge[2] = edges;
    out->first_edge[1] = edges += (uint32_t)_mm256_cvtsi256_si32(along_k);
    out->first_edge[0] = edges += (uint32_t)mc_popcount(out->crossed[1]);
    return edges + (uint32_t)mc_popcount(out->crossed[0]);
}

/* As many as are sure to fit in the listing. Gives their end. */
static __attribute__((noinline)) ready_word *make_words_ready(const mc_lattice *restrict lattice,
                                                              uint32_t base, mc_listing *restrict listing,
                                                              ready_word *restrict out) {
    mc_word word = mc_word_at(lattice, listing->next);
    const stretch s = stretch_from(lattice, word, base);
    const ready_word *last = out + READY_WORDS;
    uint64_t last_interior = mc_word_interior(lattice, (mc_word){.column = lattice->row_words - 1});
    int64_t next = listing->next, end = MC_MIN(s.end, listing->end), plane_start = word.i * s.plane;
    int64_t cells_left = (MC_LISTED_INDICES - listing->index_count) / (3 * MC_MOST_CELL_TRIANGLES);
    uint32_t edges = (uint32_t)listing->edge_count;
    while (next < end) {
        uint64_t first = (uint64_t)next,
                 busy = lattice->bundles[first / MC_BUNDLE_WORDS].busy >> first % MC_BUNDLE_WORDS;
        next = MC_MIN((next | (MC_BUNDLE_WORDS - 1)) + 1, end);
        for (busy &= (1ULL << (next - first)) - 1; busy; busy &= busy - 1) {
            int64_t index = (int64_t)(first + _tzcnt_u64(busy));
            word.j = (int32_t)mc_divide((uint32_t)(index - plane_start), lattice->by_row);
            word.column = (int32_t)(index - plane_start) - word.j * lattice->row_words;
            uint64_t interior = last_interior | -(uint64_t)(word.column + 1 < lattice->row_words);
            edges = make_ready(&s, lattice->inside + index, lattice->rank + index, interior, edges, out);
            out->tag = tag_of(listing, (int32_t)index, 0);
            out->sample_bytes = bytes_to_word(&listing->ahead, word);
            cells_left -= mc_popcount(out->cells);
            if (++out < last && cells_left > 0 && edges < MC_LISTED_EDGES) continue;
            end = next = index + 1;
            break;
        }
    }
    listing->next = (int32_t)next;
    listing->edge_count = (int)edges;
    return out;
}

static __attribute__((noinline)) void mend_word(const mc_lattice *shared, const mc_cases *cases,
                                                uint32_t base, const ready_word *word, mc_listing *listing,
                                                int64_t indices) {
    mc_lattice lattice = *shared;
    lattice.cells = NULL;
    mend_last_cell(&lattice, mc_word_at(&lattice, listing->origin + (int32_t)(word->tag >> 8)), base,
                   cases->entries[case_at(&word->start, 63)], listing->indices + indices);
}

/* Each cell also lists its own three edges, crossed or not, and so does a row's last point, which has no
 * cell. That may spoil the first edge of the axis that follows, which is therefore written last. */
void MC_FOR_ISA(mc_list_stretch)(const mc_lattice *restrict lattice, const mc_cases *restrict cases,
                                 uint32_t base, mc_listing *restrict listing) {
    ready_word words[READY_WORDS];
    const ready_word *end = make_words_ready(lattice, base, listing, words);
    const mc_case_walk *walks = cases->walks;
    int64_t indices = listing->index_count;
    uint32_t last_point = (uint32_t)(lattice->extent[2] - 1) % 64;
    for (const ready_word *word = words; word < end; word++) {
        walker w = word->start;
        int64_t next[3] = {word->first_edge[0], word->first_edge[1], word->first_edge[2]};
        uint64_t bit = _tzcnt_u64(word->cells);
        prefetch_samples(&listing->ahead, word->sample_bytes, bit);
        for (uint64_t left = word->cells; left; left &= left - 1) {
            bit = _tzcnt_u64(left);
            const mc_case_walk *walk = &walks[case_at(&w, bit)];
            put_triangles(&w, walk, listing->indices + indices);
            pass_cell(&w, walk);
            indices += walk->count;
            MC_UNROLL
            for (int axis = 0; axis < 3; axis++) {
                listing->edges[next[axis]] = word->tag + (uint32_t)bit + 64 * axis;
                next[axis] += walk->owned[axis];
            }
        }
        prefetch_samples(&listing->ahead, word->sample_bytes, bit);
        for (int axis = 1; axis >= 0; axis--)
            listing->edges[next[axis]] = word->tag + 64 * axis + last_point;
        for (int axis = 1; axis >= 0; axis--)
            listing->edges[word->first_edge[axis]] = word->tag + 64 * axis + lowest_bit(word->crossed[axis]);
        if (__builtin_expect(bit == 63, 0)) mend_word(lattice, cases, base, word, listing, indices);
    }
    listing->index_count = (int)indices;
}
#endif
