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

/* A pass over rows gives each a team of indices: one on the CPU, whose loops then run in vectors, and a warp
 * on a GPU, whose reads and writes then lie side by side. Index n is member n % MC_TEAM of team n / MC_TEAM,
 * and takes every MC_TEAM-th item. The host runs it by MC_RUN_TEAMS. */
enum { MC_GPU_TEAM = 32 };
#ifdef __CUDACC_RTC__
enum { MC_TEAM = MC_GPU_TEAM };
#else
enum { MC_TEAM = 1 };
#endif
