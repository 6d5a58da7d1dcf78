/* Sorts short rows in shared memory with a bitonic network. Rows are padded to 2^row_bits, and a block takes
 * as many as fill a tile. Places break ties, which makes it stable and keeps the padding last. */
#include "kernels/common/ordering/ordering.h"
#include "kernels/cuda/core/warp.cuh"

MC_KERNEL(MC_THREADS)(MC_PARAMETER mc_sort_request request, int row_bits) {
    __shared__ bits_t keys[MC_SORT_TILE];
    __shared__ uint16_t places[MC_SORT_TILE];
    const bits_t *from = (const bits_t *)request.from;
    int padded = 1 << row_bits;
    int64_t first_row = (int64_t)blockIdx.x * (MC_SORT_TILE >> row_bits);

    MC_UNROLL
    for (int n = 0; n < MC_SORT_TILE / MC_THREADS; n++) {
        int slot = n * MC_THREADS + threadIdx.x, place = slot & (padded - 1);
        int64_t row = first_row + (slot >> row_bits);
        bool is_real = row < request.rows && place < request.length;
        keys[slot] = (bits_t)(is_real ? mc_key(from[row * request.length + place], request.coding) : ~0ULL);
        places[slot] = place;
    }
    __syncthreads();

    for (int run = 2; run <= padded; run *= 2)
        for (int distance = run / 2; distance > 0; distance /= 2) {
            /* The first step of a merge pairs mirrored slots, so every comparison is ascending. */
            int partner = distance == run / 2 ? run - 1 : distance;
            MC_UNROLL
            for (int n = 0; n < MC_SORT_TILE / 2 / MC_THREADS; n++) {
                int pair = n * MC_THREADS + threadIdx.x;
                int low = 2 * pair - (pair & (distance - 1)), high = low ^ partner;
                bits_t low_key = keys[low], high_key = keys[high];
                uint16_t low_place = places[low], high_place = places[high];
                if (low_key < high_key || (low_key == high_key && low_place < high_place)) continue;
                keys[low] = high_key, keys[high] = low_key;
                places[low] = high_place, places[high] = low_place;
            }
            __syncthreads();
        }

    for (int slot = threadIdx.x; slot < MC_SORT_TILE; slot += MC_THREADS) {
        int place = slot & (padded - 1);
        int64_t row = first_row + (slot >> row_bits), start = row * request.length;
        if (row >= request.rows || place >= request.length) continue;
        if (request.values) ((bits_t *)request.values)[start + place] = from[start + places[slot]];
        if (request.indices)
            mc_store_index(request.indices, request.narrow_indices, start + place,
                           mc_index_from(&request, start, places[slot]));
    }
}
