/* One thread for each position of a 3-d result. */
#pragma once
#include "kernels/common/volume/volume.h"
#include "kernels/cuda/core/warp.cuh"

/* False for a thread past the edge. */
MC_INLINE bool patch_position(const int64_t (&extent)[3], int64_t (&at)[3]) {
    uint32_t across = (uint32_t)mc_ceil_div(extent[2], MC_PATCH_COLUMNS);
    uint32_t down = (uint32_t)mc_ceil_div(extent[1], MC_PATCH_ROWS), strip = blockIdx.x / across;
    at[0] = strip / down;
    at[1] = (int64_t)(strip % down) * MC_PATCH_ROWS + threadIdx.x / MC_PATCH_COLUMNS;
    at[2] = (int64_t)(blockIdx.x % across) * MC_PATCH_COLUMNS + threadIdx.x % MC_PATCH_COLUMNS;
    return at[1] < extent[1] && at[2] < extent[2];
}
