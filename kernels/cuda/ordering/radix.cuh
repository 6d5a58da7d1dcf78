/* What the two kernels of a radix pass share. A block has one tile of one row, and a thread for each digit.
 */
#pragma once
#include "kernels/common/ordering/ordering.h"
#include "kernels/cuda/core/warp.cuh"

static_assert((int)MC_RADIX == (int)MC_THREADS, "block_running_sum runs over the digits");
constexpr int PER_THREAD = MC_RADIX_TILE / MC_RADIX;

struct radix_tile {
    int64_t row_start, start; /* of the row in the array, and of the tile in the row */
    int count;
    const bits_t *from;
    uint64_t *own_count; /* this tile's, of this thread's digit */
};

MC_INLINE radix_tile tile_of(const mc_radix_request &request) {
    int64_t row = blockIdx.x / (unsigned)request.tiles, tile = blockIdx.x % (unsigned)request.tiles;
    int64_t row_start = row * request.sort.length, start = tile * MC_RADIX_TILE;
    return {row_start, start, (int)MC_MIN((int64_t)MC_RADIX_TILE, request.sort.length - start),
            (const bits_t *)request.sort.from + row_start + start,
            request.counts + (row * MC_RADIX + threadIdx.x) * request.tiles + tile};
}

MC_INLINE int digit_of(const mc_radix_request &request, bits_t value) {
    return (bits_t)mc_key(value, request.sort.coding) >> request.shift & (MC_RADIX - 1);
}
