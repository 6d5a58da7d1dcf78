#pragma once
#include "core/scratch.h"

/* Numbers the distinct positions among fewer than 2^31 finite points, on the arena's device, in the order in
 * which they first appear; -0 equals 0. `numbers` takes each point's number, and `firsts` lists the first
 * point that has each. `distinct` is the host's. */
mc_status mc_weld_points(mc_scratch *scratch, const float *points, int64_t count, uint32_t *numbers,
                         uint32_t **firsts, int64_t *distinct);
