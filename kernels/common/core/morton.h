/* Morton keys, which take their bits from x, y and z in turn, so that near places mostly have near keys. */
#pragma once
#include "kernels/common/core/base.h"

enum { MC_MORTON_BITS = 21 }; /* at most, for each axis */

/* Moves bit n to bit 3 n. */
MC_INLINE uint64_t mc_spread_bits(uint64_t bits) {
    bits = (bits | bits << 32) & 0x001f00000000ffffULL;
    bits = (bits | bits << 16) & 0x001f0000ff0000ffULL;
    bits = (bits | bits << 8) & 0x100f00f00f00f00fULL;
    bits = (bits | bits << 4) & 0x10c30c30c30c30c3ULL;
    return (bits | bits << 2) & 0x1249249249249249ULL;
}

MC_INLINE uint64_t mc_morton_key(const uint32_t cell[3]) {
    return mc_spread_bits(cell[0]) << 2 | mc_spread_bits(cell[1]) << 1 | mc_spread_bits(cell[2]);
}

/* The cell of any point, when the cube around a box has 2^bits along each axis. */
MC_INLINE void mc_cell_in_cube(const double low[3], const double high[3], int bits, const double p[3],
                               uint32_t cell[3]) {
    double side = MC_MAX(MC_MAX(high[0] - low[0], high[1] - low[1]), high[2] - low[2]);
    double cells = 1 << bits, scale = cells / side;
    MC_UNROLL
    for (int axis = 0; axis < 3; axis++) {
        double place = (p[axis] - low[axis]) * scale;
        place = MC_MAX(place, 0);
        cell[axis] = (uint32_t)(int32_t)MC_MIN(place, cells - 1);
    }
}
