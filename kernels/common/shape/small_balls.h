/* Dilation by shifts. The ball is a list of chords along the rows. All the rows that meet chords of one span
 * are joined first, and then smeared over that span. */
#pragma once
#include "kernels/common/core/pass.h"
#include "kernels/common/shape/bit_rows.h"

enum { MC_LONGEST_CHORD = 64, MC_DILATED_WORDS = 6, MC_SEEN_WORDS = MC_DILATED_WORDS + 2 };

/* Offsets from the ball's centre. */
typedef struct {
    int32_t plane, row, first, length;
} mc_chord;

typedef struct {
    mc_bit_rows from, to;
    int64_t origin[3];      /* of `to`, among the samples of `from` */
    const mc_chord *chords; /* those of one span are together */
    int64_t chord_count;
} mc_shifting;

/* Words outside the row may hold anything. */
MC_INLINE void mc_join_words(const mc_bit_rows *from, int64_t first, uint64_t seen[MC_SEEN_WORDS]) {
    int64_t last = mc_word_count(from) - 1;
    if (first >= 0 && first + MC_SEEN_WORDS <= last) {
        MC_UNROLL
        for (int n = 0; n < MC_SEEN_WORDS; n++)
            seen[n] |= from->words[first + n];
    } else {
        MC_UNROLL
        for (int n = 0; n < MC_SEEN_WORDS; n++)
            seen[n] |= from->words[MC_MAX(MC_MIN(first + n, last), 0)];
    }
}

MC_INLINE uint64_t mc_bits_from(const uint64_t *words, int shift) {
    return words[0] >> shift | words[1] << 1 << (63 - shift);
}

/* Each bit takes in the `length - 1` after it. */
MC_INLINE void mc_smear(uint64_t seen[MC_SEEN_WORDS], int length) {
    for (int done = 1; done < length; done *= 2) {
        int shift = MC_MIN(done, length - done);
        MC_UNROLL
        for (int n = 0; n < MC_SEEN_WORDS - 1; n++)
            seen[n] |= mc_bits_from(seen + n, shift);
        seen[MC_SEEN_WORDS - 1] |= seen[MC_SEEN_WORDS - 1] >> shift;
    }
}

MC_PASS(mc_dilate_by_shifts, mc_shifting, 256) {
    int64_t across = mc_ceil_div(a->to.row_words, MC_DILATED_WORDS), row = index / across;
    int64_t word = index % across * MC_DILATED_WORDS;
    int64_t centre[2] = {row / a->to.extent[1] + a->origin[0], row % a->to.extent[1] + a->origin[1]};
    uint64_t dilated[MC_DILATED_WORDS] = {0};
    for (const mc_chord *chord = a->chords, *end = chord + a->chord_count; chord < end;) {
        mc_chord span = *chord;
        int64_t start = 64 * word + a->origin[2] + span.first, first_word = start >> 6;
        uint64_t joined[MC_SEEN_WORDS] = {0}, seen[MC_SEEN_WORDS];
        for (; chord < end && chord->first == span.first && chord->length == span.length; chord++) {
            int64_t z = centre[0] + chord->plane, y = centre[1] + chord->row;
            if ((uint64_t)z < (uint64_t)a->from.extent[0] && (uint64_t)y < (uint64_t)a->from.extent[1])
                mc_join_words(&a->from, (z * a->from.extent[1] + y) * a->from.row_words + first_word, joined);
        }
        MC_UNROLL
        for (int n = 0; n < MC_SEEN_WORDS; n++)
            seen[n] = (uint64_t)(first_word + n) < (uint64_t)a->from.row_words ? joined[n] : 0;
        mc_smear(seen, span.length);
        MC_UNROLL
        for (int n = 0; n < MC_DILATED_WORDS; n++)
            dilated[n] |= mc_bits_from(seen + n, (int)(start & 63));
    }
    MC_UNROLL
    for (int n = 0; n < MC_DILATED_WORDS; n++)
        if (word + n < a->to.row_words)
            mc_bit_row(&a->to, row)[word + n] = dilated[n] & mc_low_bits(a->to.extent[2] - 64 * (word + n));
}
