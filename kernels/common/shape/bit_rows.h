/* A mask as rows of bits. Its axes are in the order of memory: planes, rows, and the samples of a row.
 * Sample x of a row is bit x % 64 of its word x / 64. The bits past a row's end are 0. */
#pragma once
#include "kernels/common/core/bits.h"

typedef struct {
    uint64_t *words;
    int64_t extent[3], row_words;
} mc_bit_rows;

MC_INLINE int64_t mc_bit_row_count(const mc_bit_rows *bits) { return bits->extent[0] * bits->extent[1]; }
MC_INLINE int64_t mc_word_count(const mc_bit_rows *bits) { return mc_bit_row_count(bits) * bits->row_words; }
MC_INLINE int64_t mc_sample_count(const mc_bit_rows *bits) {
    return mc_bit_row_count(bits) * bits->extent[2];
}

/* `row` counts through all the planes. */
MC_INLINE uint64_t *mc_bit_row(const mc_bit_rows *bits, int64_t row) {
    return bits->words + row * bits->row_words;
}

MC_INLINE bool mc_bit_at(const uint64_t *row, int64_t x) { return row[x >> 6] >> (x & 63) & 1; }
