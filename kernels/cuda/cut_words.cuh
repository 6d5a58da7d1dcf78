/* Cuts bits packed without regard to rows into the lattice's words. */
#include "cuda/warp.cuh"

MC_KERNEL(MC_GROUP_WORDS)
(MC_PARAMETER mc_lattice lattice, const uint64_t *packed, bool intersect, uint64_t *plane) {
    int32_t index = blockIdx.x * MC_GROUP_WORDS + threadIdx.x;
    if (index >= lattice.words) return;
    uint64_t bits = mc_cut_word(packed, mc_word_span(&lattice, mc_word_at(&lattice, index)));
    plane[index] = intersect ? plane[index] & bits : bits;
}
