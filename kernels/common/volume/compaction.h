/* Sorts the blocks of one tile of a field into constant and full ones. */
#pragma once
#include "kernels/common/core/pass.h"
#include "kernels/common/volume/compact.h"

typedef struct {
    int size; /* of a sample, in bytes */
    int64_t field_blocks[3];
    uint32_t *slots; /* of the field */
    void *constants;

    int64_t first[3], extent[3]; /* the tile, which starts with a block */
    const void *samples;         /* row-major */
    uint32_t *ranks;             /* 1 for a full block and else 0, and then the running sum of that */
    uint32_t earlier;            /* full blocks in other tiles */
    void *full_blocks;           /* of this tile */
} mc_compaction;

typedef struct {
    int64_t number; /* in the field */
    int64_t first;  /* its first sample in the tile */
    int64_t extent[3];
} mc_tile_block;

MC_INLINE mc_tile_block mc_tile_block_at(const mc_compaction *tile, int64_t index) {
    mc_tile_block block;
    int64_t at[3];
    MC_UNROLL
    for (int axis = 2; axis >= 0; axis--) {
        int64_t blocks = mc_ceil_div(tile->extent[axis], MC_BLOCK_SIDE);
        at[axis] = index % blocks * MC_BLOCK_SIDE;
        index /= blocks;
        block.extent[axis] = MC_MIN(tile->extent[axis] - at[axis], MC_BLOCK_SIDE);
    }
    block.first = (at[0] * tile->extent[1] + at[1]) * tile->extent[2] + at[2];
    block.number =
        mc_block_number(tile->field_blocks, (tile->first[0] + at[0]) / MC_BLOCK_SIDE,
                        (tile->first[1] + at[1]) / MC_BLOCK_SIDE, (tile->first[2] + at[2]) / MC_BLOCK_SIDE);
    return block;
}

/* What a block at the field's border lacks is filled with zeros, which nothing reads. */
#define MC_DEFINE_BLOCK_WORK(T)                                                                             \
    MC_INLINE bool mc_block_varies_##T(const mc_compaction *tile, const mc_tile_block *block) {             \
        typedef T bits;                                                                                     \
        const bits *from = (const bits *)tile->samples + block->first;                                      \
        bits first = ((bits *)tile->constants)[block->number] = from[0], differences = 0;                   \
        for (int64_t i = 0; i < block->extent[0] && !differences; i++)                                      \
            for (int64_t j = 0; j < block->extent[1]; j++) {                                                \
                const bits *row = from + (i * tile->extent[1] + j) * tile->extent[2];                       \
                if (block->extent[2] == MC_BLOCK_SIDE)                                                      \
                    for (int k = 0; k < MC_BLOCK_SIDE; k++)                                                 \
                        differences |= row[k] ^ first;                                                      \
                else                                                                                        \
                    for (int k = 0; k < block->extent[2]; k++)                                              \
                        differences |= row[k] ^ first;                                                      \
            }                                                                                               \
        return differences != 0;                                                                            \
    }                                                                                                       \
    MC_INLINE void mc_copy_block_##T(const mc_compaction *tile, const mc_tile_block *block, int64_t rank) { \
        typedef T bits;                                                                                     \
        bits *to = (bits *)tile->full_blocks + rank * MC_BLOCK_SAMPLES;                                     \
        for (int64_t i = 0; i < MC_BLOCK_SIDE; i++)                                                         \
            for (int64_t j = 0; j < MC_BLOCK_SIDE; j++) {                                                   \
                int64_t row = block->first + (i * tile->extent[1] + j) * tile->extent[2];                   \
                int64_t length = i < block->extent[0] && j < block->extent[1] ? block->extent[2] : 0;       \
                for (int k = 0; k < MC_BLOCK_SIDE; k++)                                                     \
                    *to++ = k < length ? ((const bits *)tile->samples)[row + k] : 0;                        \
            }                                                                                               \
    }
MC_DEFINE_BLOCK_WORK(uint8_t)
MC_DEFINE_BLOCK_WORK(uint16_t)
MC_DEFINE_BLOCK_WORK(uint32_t)
MC_DEFINE_BLOCK_WORK(uint64_t)

#define MC_FOR_SIZE(size, work, ...)              \
    ((size) == 1   ? work##_uint8_t(__VA_ARGS__)  \
     : (size) == 2 ? work##_uint16_t(__VA_ARGS__) \
     : (size) == 4 ? work##_uint32_t(__VA_ARGS__) \
                   : work##_uint64_t(__VA_ARGS__))

MC_PASS(mc_find_full_block, mc_compaction, MC_BLOCK_SAMPLES) {
    mc_tile_block block = mc_tile_block_at(a, index);
    a->ranks[index] = MC_FOR_SIZE(a->size, mc_block_varies, a, &block);
}

/* The tile has just its first sample, which stands for all. */
MC_PASS(mc_fill_constant_block, mc_compaction, 16) {
    char *constant = (char *)a->constants + mc_tile_block_at(a, index).number * a->size;
    for (int n = 0; n < a->size; n++)
        constant[n] = ((const char *)a->samples)[n];
}

MC_PASS(mc_keep_full_block, mc_compaction, MC_BLOCK_SAMPLES / 4) {
    uint32_t rank = a->ranks[index];
    if (a->ranks[index + 1] == rank) return;
    mc_tile_block block = mc_tile_block_at(a, index);
    a->slots[block.number] = a->earlier + rank + 1;
    MC_FOR_SIZE(a->size, mc_copy_block, a, &block, rank);
}
