#pragma once
#include "kernels/common/core/pass.h"

typedef struct {
    const int64_t *wide;
    int64_t index_base;
    uint32_t *narrow;
} mc_corner_narrowing;

MC_PASS(mc_narrow_corner, mc_corner_narrowing, 1) {
    a->narrow[index] = (uint32_t)(a->wide[index] - a->index_base);
}
