/* A compact field is one run of memory, in which a block of 8^3 samples with the same bits takes one sample:
 *
 *     header | a uint32 slot for each block | a sample for each block | 512 samples for each full block
 *
 * A slot is 0 for a constant block, and else the full block's number from 1. Blocks, and the samples in one,
 * are in row-major order. Each section starts at a multiple of 8 bytes. */
#pragma once
#include "kernels/common/core/base.h"

enum { MC_BLOCK_SIDE = 8, MC_BLOCK_SAMPLES = 512 };

typedef struct {
    int64_t blocks[3];
    int64_t constants, full_blocks; /* where those sections start, counted in samples */
} mc_compact_header;

MC_INLINE const uint32_t *mc_compact_slots(const mc_compact_header *header) {
    return (const uint32_t *)(header + 1);
}

MC_INLINE int64_t mc_block_number(const int64_t blocks[3], int64_t i, int64_t j, int64_t k) {
    return (i * blocks[1] + j) * blocks[2] + k;
}

/* Where a sample lies, counted in samples from the header. */
MC_INLINE int64_t mc_compact_locate(const mc_compact_header *header, int64_t i, int64_t j, int64_t k) {
    int64_t block = mc_block_number(header->blocks, i >> 3, j >> 3, k >> 3);
    int64_t slot = mc_compact_slots(header)[block], within = (i & 7) << 6 | (j & 7) << 3 | (k & 7);
    return slot ? header->full_blocks + (slot - 1) * MC_BLOCK_SAMPLES + within : header->constants + block;
}

/* A place is the three indices in one word, so that a view steps through places as it would through memory.
 */
enum { MC_PLACE_BITS = 21, MC_LONGEST_COMPACT_AXIS = (1 << MC_PLACE_BITS) - 1 };

MC_INLINE int64_t mc_compact_locate_place(const mc_compact_header *header, int64_t place) {
    return mc_compact_locate(header, place >> 2 * MC_PLACE_BITS,
                             place >> MC_PLACE_BITS & MC_LONGEST_COMPACT_AXIS,
                             place & MC_LONGEST_COMPACT_AXIS);
}
