/* Cuts bits packed without regard to rows into the lattice's words. If `across`, they follow j, not k. */
#include "kernels/common/surface/launch.h"
#include "kernels/cuda/core/warp.cuh"

MC_INLINE uint64_t gather_word(const mc_lattice &lattice, const uint32_t *packed, mc_word word,
                               mc_word_samples span) {
    int32_t border = lattice.border, rows = lattice.extent[1] - 2 * border;
    int64_t k = 64 * word.column - border + span.shift, length = lattice.extent[2] - 2 * border;
    int64_t position = ((word.i - border) * length + k) * rows + word.j - border;
    uint64_t bits = 0;
#pragma unroll 8
    for (int bit = 0; bit < span.count; bit++, position += rows)
        bits |= (uint64_t)(packed[position >> 5] >> (position & 31) & 1) << bit;
    return bits << span.shift;
}

MC_KERNEL(MC_GROUP_WORDS)
(MC_PARAMETER mc_lattice lattice, const uint64_t *packed, bool across, bool intersect, uint64_t *plane) {
    int32_t index = blockIdx.x * MC_GROUP_WORDS + threadIdx.x;
    if (index >= lattice.words) return;
    mc_word word = mc_word_at(&lattice, index);
    mc_word_samples span = mc_samples_of_word(&lattice, word);
    uint64_t bits =
        across ? gather_word(lattice, (const uint32_t *)packed, word, span) : mc_cut_word(packed, span);
    plane[index] = intersect ? plane[index] & bits : bits;
}
