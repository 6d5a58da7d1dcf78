/* Takes NaN and masked-out samples out of the lattice. */
#include "kernels/common/surface/launch.h"
#include "kernels/cuda/core/warp.cuh"

MC_KERNEL(MC_GROUP_WORDS)(MC_PARAMETER mc_lattice lattice) {
    int32_t index = blockIdx.x * MC_GROUP_WORDS + threadIdx.x;
    if (index < lattice.words) mc_word_exclude(&lattice, mc_word_at(&lattice, index));
}
