/* What the host and the GPU's kernels must agree on. */
#pragma once
#include "kernels/common/core/divide.h"
#include "kernels/common/core/types.h"

enum { MC_THREADS = 256, MC_GRID_AXES = 8 };

/* Row-major positions, with the means to turn one into coordinates without dividing. */
typedef struct {
    int64_t count;
    int64_t extent[MC_GRID_AXES];
    uint64_t multiplier[MC_GRID_AXES];
    uint32_t shift[MC_GRID_AXES];
} mc_element_grid;
