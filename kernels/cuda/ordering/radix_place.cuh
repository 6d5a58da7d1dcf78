/* Moves each tile's elements to their places by one digit, stably. The tile is put in order in shared memory
 * first, so that neighbouring threads store to neighbouring addresses. */
#include "kernels/cuda/ordering/radix.cuh"

constexpr int WARPS = MC_RADIX / MC_WARP;

MC_INLINE unsigned lanes_with(int digit) {
    unsigned lanes = ALL_LANES;
    MC_UNROLL
    for (int bit = 0; bit < MC_RADIX_BITS; bit++) {
        bool is_set = digit >> bit & 1;
        unsigned set = __ballot_sync(ALL_LANES, is_set);
        lanes &= is_set ? set : ~set;
    }
    return lanes;
}

MC_KERNEL(MC_RADIX)(MC_PARAMETER mc_radix_request request) {
    __shared__ bits_t ordered[MC_RADIX_TILE];
    __shared__ uint16_t origins[MC_RADIX_TILE];
    __shared__ uint16_t of_warp[WARPS][MC_RADIX]; /* each warp's count of each digit, then its first slot */
    __shared__ int64_t slot_to_place[MC_RADIX];
    radix_tile tile = tile_of(request);
    int warp = threadIdx.x / MC_WARP, first = warp * PER_THREAD * MC_WARP + lane_id();

    bits_t values[PER_THREAD];
    MC_UNROLL
    for (int n = 0; n < PER_THREAD; n++)
        values[n] = tile.from[min(first + n * MC_WARP, tile.count - 1)];
    for (int digit = lane_id(); digit < MC_RADIX; digit += MC_WARP)
        of_warp[warp][digit] = 0;
    __syncwarp();

    /* What lies past the row's end takes the last digit, and so the last slots. */
    int ranked[PER_THREAD]; /* the rank among the warp's equal digits, above the digit itself */
    MC_UNROLL
    for (int n = 0; n < PER_THREAD; n++) {
        int digit = first + n * MC_WARP < tile.count ? digit_of(request, values[n]) : MC_RADIX - 1;
        unsigned peers = lanes_with(digit), lower = peers & ((1U << lane_id()) - 1);
        int earlier = of_warp[warp][digit];
        __syncwarp();
        if (!lower) of_warp[warp][digit] = earlier + __popc(peers);
        __syncwarp();
        ranked[n] = (earlier + __popc(lower)) << MC_RADIX_BITS | digit;
    }
    __syncthreads();

    int count = 0, total;
    for (int other = 0; other < WARPS; other++)
        count += of_warp[other][threadIdx.x];
    int slot = block_running_sum(count, total) - count;
    bool opens_row = threadIdx.x == 0 && tile.start == 0;
    slot_to_place[threadIdx.x] = tile.row_start + (opens_row ? 0 : (int64_t)tile.own_count[-1]) - slot;
    for (int other = 0; other < WARPS; other++) {
        int taken = of_warp[other][threadIdx.x];
        of_warp[other][threadIdx.x] = slot;
        slot += taken;
    }
    __syncthreads();

    MC_UNROLL
    for (int n = 0; n < PER_THREAD; n++) {
        slot = of_warp[warp][ranked[n] & (MC_RADIX - 1)] + (ranked[n] >> MC_RADIX_BITS);
        ordered[slot] = values[n];
        if (request.sort.indices) origins[slot] = first + n * MC_WARP;
    }
    __syncthreads();

    for (slot = threadIdx.x; slot < tile.count; slot += MC_RADIX) {
        bits_t value = ordered[slot];
        int64_t place = slot_to_place[digit_of(request, value)] + slot;
        if (request.sort.values) ((bits_t *)request.sort.values)[place] = value;
        if (!request.sort.indices) continue;
        int64_t origin = tile.start + origins[slot];
        mc_store_index(request.sort.indices, request.sort.narrow_indices, place,
                       mc_index_from(&request.sort, tile.row_start, origin));
    }
}
