/* Sorts short rows in shared memory with a bitonic network. Rows are padded to 2^row_bits, and a block takes
 * as many as fill a tile. Places break ties, which makes it stable and keeps the padding last.
 *
 * A step compares the slots that differ in one bit. A thread takes those that differ in OWN_BITS neighbouring
 * bits into registers, and does as many steps there. */
#include "kernels/common/ordering/ordering.h"
#include "kernels/cuda/core/warp.cuh"

constexpr int OWN_BITS = 3, OWN = 1 << OWN_BITS;
static_assert(OWN * MC_THREADS == MC_SORT_TILE, "the threads hold a whole tile");

/* A key and its place, which share one word unless the key fills it. */
template <bool IS_WIDE> struct keyed_place {
    uint64_t word;

    MC_INLINE keyed_place of(bits_t key, int place) { return {(uint64_t)key << 32 | (uint32_t)place}; }
    __device__ int place() const { return (int)word; }
    __device__ bool operator>(keyed_place other) const { return word > other.word; }
};

template <> struct alignas(16) keyed_place<true> {
    uint64_t key;
    int origin;

    MC_INLINE keyed_place of(bits_t key, int place) { return {key, place}; }
    __device__ int place() const { return origin; }
    __device__ bool operator>(keyed_place other) const {
        return (key > other.key) | ((key == other.key) & (origin > other.origin));
    }
};
typedef keyed_place<sizeof(bits_t) == 8> entry;

/* Where a slot lies, so that neighbouring threads meet in no bank, whichever bits are theirs. */
MC_INLINE int shuffled(int slot) { return slot ^ (slot >> OWN_BITS & 15); }

template <typename Falls> MC_INLINE void compare_at(entry (&own)[OWN], int bit, Falls falls) {
    MC_UNROLL
    for (int n = 0; n < OWN; n++) {
        if (n >> bit & 1) continue;
        const entry one = own[n], other = own[n | 1 << bit];
        const bool swaps = (one > other) != falls(n);
        own[n] = swaps ? other : one;
        own[n | 1 << bit] = swaps ? one : other;
    }
}

/* Lets `work(own, first)` reorder the thread's entries, whose slots differ from `first` in the bits from
 * `low` up. */
template <typename Work> MC_INLINE void in_registers(entry *tile, int low, Work work) {
    const int below = threadIdx.x & ((1 << low) - 1), first = (threadIdx.x - below) << OWN_BITS | below;
    entry own[OWN];
    MC_UNROLL
    for (int n = 0; n < OWN; n++)
        own[n] = tile[shuffled(first) ^ shuffled(n << low)];
    work(own, first);
    MC_UNROLL
    for (int n = 0; n < OWN; n++)
        tile[shuffled(first) ^ shuffled(n << low)] = own[n];
    __syncthreads();
}

/* At each level, runs of 2^level are merged. They take turns to rise and fall, but a whole row rises. */
MC_INLINE void sort_rows(entry *tile, int row_bits) {
    auto falls = [&](int slot, int level) { return level < row_bits && (slot >> level & 1); };
    in_registers(tile, 0, [&](entry(&own)[OWN], int first) {
        MC_UNROLL
        for (int level = 1; level <= OWN_BITS; level++) {
            MC_UNROLL
            for (int bit = level - 1; bit >= 0; bit--)
                if (level <= row_bits) compare_at(own, bit, [&](int n) { return falls(first + n, level); });
        }
    });
    for (int level = OWN_BITS + 1; level <= row_bits; level++)
        for (int top = level; top > 0; top -= OWN_BITS)
            in_registers(tile, MC_MAX(top - OWN_BITS, 0), [&](entry(&own)[OWN], int first) {
                MC_UNROLL
                for (int bit = OWN_BITS - 1; bit >= 0; bit--)
                    if (bit < top) compare_at(own, bit, [&](int) { return falls(first, level); });
            });
}

MC_KERNEL(MC_THREADS)(MC_PARAMETER mc_sort_request request, int row_bits) {
    __shared__ entry tile[MC_SORT_TILE];
    const int64_t first_row = (int64_t)blockIdx.x * (MC_SORT_TILE >> row_bits),
                  first = first_row * request.length;
    const bits_t *from = (const bits_t *)request.from + first;
    const int length = (int)request.length,
              rows = (int)MC_MIN(request.rows - first_row, (int64_t)MC_SORT_TILE);

    bits_t values[OWN];
    MC_UNROLL
    for (int n = 0; n < OWN; n++) {
        const int slot = n * MC_THREADS + threadIdx.x, row = slot >> row_bits,
                  place = slot - (row << row_bits);
        values[n] = from[row < rows && place < length ? row * length + place : 0];
    }
    MC_UNROLL
    for (int n = 0; n < OWN; n++) {
        const int slot = n * MC_THREADS + threadIdx.x, place = slot & ((1 << row_bits) - 1);
        tile[shuffled(slot)] =
            entry::of((bits_t)(place < length ? mc_key(values[n], request.coding) : ~0ULL), place);
    }
    __syncthreads();
    sort_rows(tile, row_bits);

#pragma unroll 4
    for (int slot = threadIdx.x; slot < MC_SORT_TILE; slot += MC_THREADS) {
        const int row = slot >> row_bits, place = slot - (row << row_bits), start = row * length;
        if (row >= rows || place >= length) continue;
        const int origin = tile[shuffled(slot)].place();
        if (request.values) ((bits_t *)request.values)[first + start + place] = from[start + origin];
        if (request.indices)
            mc_store_index(request.indices, request.narrow_indices, first + start + place,
                           mc_index_from(&request, first + start, origin));
    }
}
