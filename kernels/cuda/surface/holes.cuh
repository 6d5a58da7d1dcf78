/* Needs HAS_VALID and HAS_CELLS. */
#pragma once
#include "kernels/common/surface/launch.h"
#include "kernels/cuda/core/warp.cuh"

/* The lattice with the planes that it lacks known to be NULL, so that the code for them is dropped. */
MC_INLINE mc_lattice specialised(mc_lattice lattice) {
    if (!HAS_VALID) lattice.valid = nullptr;
    if (!HAS_CELLS) lattice.cells = nullptr;
    return lattice;
}
