/* The runs of a mask: the stretches of inside samples along its rows, numbered in the order of memory. */
#pragma once
#include "kernels/common/shape/teams.h"

/* Bits, and how many are set before each word. So a set bit's number among them takes two reads. */
typedef struct {
    uint64_t *words;
    uint32_t *before;
} mc_counted_bits;

MC_INLINE uint32_t mc_count_before(const mc_counted_bits *bits, uint64_t place) {
    return bits->before[place >> 6] + mc_popcount(bits->words[place >> 6] & ((1ULL << (place & 63)) - 1));
}

/* The most runs in a word. The sets have as many spare entries, so that vectors may read past the last. */
enum { MC_WORD_RUNS = 32 };

typedef struct {
    mc_bit_rows mask;
    mc_counted_bits starts; /* the first sample of each run, laid out as the mask is */
    int64_t count;
    uint32_t *sets; /* by run: its parent, and in the end the first run of its component */
} mc_runs;

/* The last run that starts at or before this bit. */
MC_INLINE uint32_t mc_run_of_bit(const mc_runs *runs, int64_t word, int bit) {
    return runs->starts.before[word] + mc_popcount(runs->starts.words[word] << (63 - bit)) - 1;
}

typedef struct {
    int64_t plane, row, column; /* the column counts words */
} mc_word_place;

MC_INLINE mc_word_place mc_place_of_word(const mc_bit_rows *bits, int64_t word) {
    int64_t line = word / bits->row_words, plane = line / bits->extent[1];
    mc_word_place place = {plane, line - plane * bits->extent[1], word - line * bits->row_words};
    return place;
}

/* Goes through the parts of runs that lie in one word:
 *
 *     for (mc_word_runs part = mc_runs_in_word(runs, word); part.heads; mc_next_run(&part))
 *
 * The part reaches from the lowest bit of `heads` to the lowest of `tails`. */
typedef struct {
    uint64_t heads, tails;
    uint32_t run;
} mc_word_runs;

MC_INLINE mc_word_runs mc_runs_in_word(const mc_runs *runs, int64_t word) {
    uint64_t inside = runs->mask.words[word];
    uint32_t goes_on = (uint32_t)(inside & ~runs->starts.words[word] & 1);
    mc_word_runs part = {inside & ~(inside << 1), inside & ~(inside >> 1),
                         runs->starts.before[word] - goes_on};
    return part;
}

MC_INLINE void mc_next_run(mc_word_runs *part) {
    part->heads &= part->heads - 1;
    part->tails &= part->tails - 1;
    part->run++;
}
