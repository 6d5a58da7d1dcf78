#pragma once
#include "kernels/common/array/draws.h"
#include "kernels/cpu/core/loops.h"

/* Writes elements `first` to `first + count` of a random array at `data`. `first` is a multiple of 4. */
typedef void (*mc_draw_loop)(mc_distribution from, void *data, int64_t first, int count);

typedef struct {
    mc_draw_loop draw[MC_DRAW_COUNT];
} mc_random_loops;
MC_DECLARE_FOR_EACH_ISA(mc_random_loops, mc_random_loops);
