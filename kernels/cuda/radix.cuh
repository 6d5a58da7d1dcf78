/* What the two kernels of a radix pass share. A block has one tile of one row, and a thread for each digit.
 */
#pragma once
#include "common/ordering.h"
#include "cuda/warp.cuh"

static_assert((int)MC_RADIX == (int)MC_THREADS, "block_running_sum runs over the digits");
constexpr int PER_THREAD = MC_RADIX_TILE / MC_RADIX;

struct radix_tile {
    int64_t row_start, start; /* of the row in the array, and of the tile in the row */
    int count;
    const bits_t *from;
    uint64_t *own_count; /* this tile's, of this thread's digit */
};

MC_INLINE radix_tile tile_of(const mc_radix_job &job) {
    int64_t row = blockIdx.x / (unsigned)job.tiles, tile = blockIdx.x % (unsigned)job.tiles;
    int64_t row_start = row * job.sort.length, start = tile * MC_RADIX_TILE;
    return {row_start, start, (int)MC_MIN((int64_t)MC_RADIX_TILE, job.sort.length - start),
            (const bits_t *)job.sort.from + row_start + start,
            job.counts + (row * MC_RADIX + threadIdx.x) * job.tiles + tile};
}

MC_INLINE int digit_of(const mc_radix_job &job, bits_t value) {
    return (bits_t)mc_key(value, job.sort.coding) >> job.shift & (MC_RADIX - 1);
}
