/* Stores a generated program's results. Needs ALIGNED, UNROLL, TILE_AXIS and BRICKS. */
#include "kernels/common/array/launch.h"

typedef pack<result_t, PACK> results;

MC_INLINE void store(const mc_map_target &target, const index_t (&at)[AXES], const results &values) {
    index_t step = ALIGNED ? 1 : (index_t)target.strides[AXES - 1], offset = at[AXES - 1] * step;
    MC_UNROLL
    for (int axis = 0; axis < AXES - 1; axis++)
        offset += at[axis] * (index_t)target.strides[axis];
    result_t *first = (result_t *)target.data + offset;
    int valid = valid_lanes<PACK, RAGGED>(at, target.columns);
    if (ALIGNED) return store_aligned(values, valid, first);
    MC_UNROLL
    for (int lane = 0; lane < PACK; lane++)
        if (lane < valid) first[lane * step] = values.at[lane];
}

/* Threads past the end repeat the last pack, so that no branch stands between the loads. */
MC_INLINE void map_rows(const arguments &a, const mc_element_grid &grid, const mc_map_target &target) {
    index_t first = (index_t)blockIdx.x * (MC_THREADS * UNROLL) + threadIdx.x, count = (index_t)grid.count;
    index_t at[UNROLL][AXES];
    results values[UNROLL];
    MC_UNROLL
    for (int n = 0; n < UNROLL; n++) {
        locate(grid, MC_MIN(first + n * MC_THREADS, count - 1), PACK, at[n]);
        values[n] = evaluate(a, at[n], valid_lanes<PACK, RAGGED>(at[n], target.columns));
    }
    MC_UNROLL
    for (int n = 0; n < UNROLL; n++)
        if (first + n * MC_THREADS < count) store(target, at[n], values[n]);
}

/* A warp covers 8 rows by 4 packs, so it uses whole sectors whichever of the two axes an input is contiguous
 * along. The block covers a quarter of the tile at a time. */
MC_INLINE void map_tile(const arguments &a, const mc_element_grid &grid, const mc_map_target &target) {
    constexpr int ROW = TILE_AXIS < 0 ? 0 : TILE_AXIS, COLUMN = AXES - 1, QUARTERS = 4,
                  ACROSS = MC_TILE_PACKS(PACK) / 8;
    int warp = threadIdx.x / MC_WARP;
    index_t at[QUARTERS][AXES];
    results values[QUARTERS];
    bool within[QUARTERS];
    MC_UNROLL
    for (int n = 0; n < QUARTERS; n++) {
        locate(grid, (index_t)blockIdx.x, PACK * MC_TILE_PACKS(PACK), at[n]);
        index_t row = at[n][ROW] * MC_TILE_ROWS(PACK) + n / ACROSS * 32 + warp / 2 * 8 + lane_id() / 4;
        index_t column = at[n][COLUMN] + (n % ACROSS * 8 + warp % 2 * 4 + lane_id() % 4) * PACK;
        within[n] = row < (index_t)target.rows && column < (index_t)target.columns;
        at[n][ROW] = within[n] ? row : 0;
        at[n][COLUMN] = within[n] ? column : 0;
        values[n] = evaluate(a, at[n], PACK);
    }
    MC_UNROLL
    for (int n = 0; n < QUARTERS; n++)
        if (within[n]) store(target, at[n], values[n]);
}

/* A warp covers 2 by 4 by 4 positions, whose searches mostly go the same way. */
MC_INLINE void map_brick(const arguments &a, const mc_element_grid &grid, const mc_map_target &target) {
    static_assert(MC_BRICK_WIDTH == 4 && MC_BRICK_LENGTH == 16, "a brick is 2 by 1 by 4 warps");
    int warp = threadIdx.x / MC_WARP, lane = threadIdx.x % MC_WARP;
    const int within[3] = {warp % 2 * 2 + lane / 16, lane / 4 % 4, warp / 2 * 4 + lane % 4};
    index_t at[AXES];
    locate(grid, (index_t)blockIdx.x, 1, at);
    MC_UNROLL
    for (int axis = 0; axis < MC_MIN(AXES, 3); axis++) {
        at[axis] = at[axis] * (axis < 2 ? MC_BRICK_WIDTH : MC_BRICK_LENGTH) + within[axis];
        if (at[axis] >= target.extent[axis]) return;
    }
    store(target, at, evaluate(a, at, PACK));
}

#if BRICKS /* a search waits for memory, so more warps are worth the registers that it then spills */
MC_KERNEL(MC_THREADS, 3)
#else
MC_KERNEL(MC_THREADS)
#endif
(MC_PARAMETER arguments a, MC_PARAMETER mc_element_grid grid, MC_PARAMETER mc_map_target target) {
    if constexpr (BRICKS != 0)
        map_brick(a, grid, target);
    else if constexpr (TILE_AXIS < 0)
        map_rows(a, grid, target);
    else
        map_tile(a, grid, target);
}
