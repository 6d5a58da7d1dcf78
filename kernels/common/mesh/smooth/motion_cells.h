/* A grid that tells where a closed mesh cannot come to cross itself, while its vertices move in straight
 * lines.
 *
 * A cell is calm if, for some direction, each triangle that comes within a margin of it faces that way all
 * the time, and its plane slides along it by less than the margin. Suppose that two points of the mesh end at
 * one place in such a cell. On the line through it in that direction, follow both hits back to the start.
 * They stay within the margin, where the line is only ever crossed one way. But a sound mesh is crossed each
 * way in turn. */
#pragma once
#include "kernels/common/core/atomics.h"
#include "kernels/common/core/float4.h"

/* In cells. Boxes grow by a little more, which covers the rounding of places up to MC_MOST_CELLS_IN_A_ROW. */
#define MC_CALM_MARGIN 0.125F
#define MC_BOX_MARGIN 0.145F
#define MC_ALL_DIRECTIONS (~0U)
enum { MC_MOST_CELLS_IN_A_ROW = 1 << 15, MC_WIDEST_SPAN = 7 };

/* The cells lie row by row in a table that wraps around. Those that share a slot are less often calm. */
typedef struct {
    mc_float4 origin, last_cell; /* what lies beyond the grid counts as in its nearest cell */
    float cells_in_unit;
    uint32_t strides[2], last_slot;
} mc_motion_grid;

typedef struct __attribute__((aligned(8))) {
    uint32_t slot;    /* of the first cell */
    uint8_t spans[3]; /* how many more there are along each axis; above MC_WIDEST_SPAN if too many */
} mc_cell_range;

MC_INLINE mc_cell_range mc_cells_around(const mc_motion_grid *grid, mc_float4 low, mc_float4 high,
                                        float margin) {
    const mc_float4 zero = mc_float4_of(0, 0, 0, 0), last = grid->last_cell;
    low = mc_float4_min(mc_float4_max((low - grid->origin) * grid->cells_in_unit - margin, zero), last);
    high = mc_float4_min(mc_float4_max((high - grid->origin) * grid->cells_in_unit + margin, low), last);
    mc_cell_range range = {0};
    MC_UNROLL
    for (int axis = 0; axis < 3; axis++) {
        int32_t first = (int32_t)low[axis], span = (int32_t)high[axis] - first;
        range.slot += (uint32_t)first * (axis == 2 ? 1 : grid->strides[axis]);
        range.spans[axis] = (uint8_t)MC_MIN(span, MC_WIDEST_SPAN + 1);
    }
    return range;
}

/* Runs `statement` for each `slot` of a range, for some twice. Most ranges then take the same branches. */
#define MC_FOR_EACH_SLOT(grid, range, slot, statement)                                                       \
    for (uint32_t x = 0; x <= (range).spans[0]; x += 2)                                                      \
        for (uint32_t y = 0; y <= (range).spans[1]; y += 2)                                                  \
            for (uint32_t z = 0; z <= (range).spans[2]; z += 2) {                                            \
                const uint32_t first = (range).slot + x * (grid).strides[0] + y * (grid).strides[1] + z;     \
                const uint32_t dx = (x < (range).spans[0]) * (grid).strides[0],                              \
                               dy = (y < (range).spans[1]) * (grid).strides[1], dz = z < (range).spans[2];   \
                MC_UNROLL                                                                                    \
                for (int n = 0; n < 8; n++) {                                                                \
                    uint32_t slot =                                                                          \
                        (first + (n & 4 ? dx : 0) + (n & 2 ? dy : 0) + (n & 1 ? dz : 0)) & (grid).last_slot; \
                    statement;                                                                               \
                }                                                                                            \
            }

/* A bit for each direction that a moving triangle rules out. They lead to the 26 neighbours of a cell. Its
 * normal is at all times a mean of three, so it is enough to try those. */
MC_INLINE uint32_t mc_directions_ruled_out(const mc_float4 from[3], const mc_float4 to[3],
                                           float cells_in_unit) {
    mc_float4 sides[2][2], moves[3], longest[2];
    MC_UNROLL
    for (int n = 0; n < 2; n++) {
        sides[0][n] = (from[n + 1] - from[0]) * cells_in_unit;
        sides[1][n] = (to[n + 1] - to[0]) * cells_in_unit;
    }
    MC_UNROLL
    for (int n = 0; n < 2; n++)
        longest[n] = mc_float4_max(mc_float4_abs(sides[n][0]), mc_float4_abs(sides[n][1]));
    MC_UNROLL
    for (int n = 0; n < 3; n++)
        moves[n] = (to[n] - from[n]) * (cells_in_unit / MC_CALM_MARGIN);
    const mc_float4 normals[3] = {
        mc_float4_cross(sides[0][0], sides[0][1]), mc_float4_cross(sides[1][0], sides[1][1]),
        mc_float4_cross(sides[0][0], sides[1][1]) + mc_float4_cross(sides[1][0], sides[0][1])};

    /* From here on, a lane is one of the normals. */
    const mc_float4 x = mc_float4_of(normals[0][0], normals[1][0], normals[2][0], 0),
                    y = mc_float4_of(normals[0][1], normals[1][1], normals[2][1], 0),
                    z = mc_float4_of(normals[0][2], normals[1][2], normals[2][2], 0);
    float first = mc_float4_greatest(longest[0]), last = mc_float4_greatest(longest[1]);
    mc_float4 least = mc_float4_of(0, 0, 0, 0);
    MC_UNROLL
    for (int n = 0; n < 3; n++)
        least = mc_float4_max(least, mc_float4_abs(x * moves[n][0] + y * moves[n][1] + z * moves[n][2]));
    least = least + mc_float4_of(first * first, last * last, first * last, 0) * 0x1p-13F +
            0x1p-100F; /* rounding */

    static const float along[3][16] = {{1, 0, 0, 1, 1, 1, 1, 0, 0, 1, 1, 1, 1},
                                       {0, 1, 0, 1, -1, 0, 0, 1, 1, 1, 1, -1, -1},
                                       {0, 0, 1, 0, 0, 1, -1, 1, -1, 1, -1, 1, -1}};
    static const uint32_t bit[16] = {1, 2, 4, 8, 16, 32, 64, 128, 256, 512, 1024, 2048, 4096};
    uint32_t bits = 0;
#ifdef __CUDACC_RTC__
    MC_UNROLL /* the CPU takes the loop in vectors */
#endif
        for (int way = 0; way < 16; way++) {
        float one = x[0] * along[0][way] + y[0] * along[1][way] + z[0] * along[2][way];
        float two = x[1] * along[0][way] + y[1] * along[1][way] + z[1] * along[2][way];
        float three = x[2] * along[0][way] + y[2] * along[1][way] + z[2] * along[2][way];
        uint32_t forwards = (one > least[0]) & (two > least[1]) & (three > least[2]);
        uint32_t backwards = (-one > least[0]) & (-two > least[1]) & (-three > least[2]);
        bits |= (bit[way] & -forwards) | (bit[way] << 16 & -backwards);
    }
    return ~bits;
}
