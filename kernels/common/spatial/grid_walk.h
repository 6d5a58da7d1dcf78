/* The points of a hash grid within its radius of a place: row by row of cells, and by rising slot. */
#pragma once
#include "kernels/common/core/bits.h"
#include "kernels/common/core/double4.h"
#include "kernels/common/spatial/grid.h"

typedef struct {
    double at[3];
    int64_t first[3], last[3]; /* cells; across the seam of a period, the last is below the first */
    int64_t cell[3], last_x;   /* the cells of the present run */
    uint32_t slot, end;        /* what is left of it */
    bool is_at_seam;
    bool is_plain; /* it has cells, which are neither hashed nor at a seam */
} mc_grid_walk;

/* Sets the cells to visit along an axis, and tells whether there are any. */
MC_INLINE bool mc_span_cells(const mc_grid_view *grid, int axis, mc_grid_walk *walk) {
    double reach = grid->radius * (1 + 0x1p-40); /* more than a distance can lose to rounding */
    double at = walk->at[axis], half = grid->half_period[axis], overhang = reach - (half - fabs(at));
    int64_t first = mc_grid_cell(grid, axis, at - reach), last = mc_grid_cell(grid, axis, at + reach);
    first = MC_MAX(first, grid->low[axis]);
    last = MC_MIN(last, grid->high[axis]);
    bool has_cells = first <= last;
    if (overhang >= 0) {
        int64_t across = mc_grid_cell(grid, axis, at < 0 ? half - overhang : overhang - half);
        bool meets_itself = at < 0 ? across <= last : across >= first;
        first = meets_itself ? grid->low[axis] : at < 0 ? across : first;
        last = meets_itself ? grid->high[axis] : at < 0 ? last : across;
        walk->is_at_seam = true;
    }
    walk->cell[axis] = walk->first[axis] = first;
    walk->last[axis] = last;
    return has_cells;
}

MC_INLINE void mc_open_run(const mc_grid_view *grid, mc_grid_walk *walk) {
    int64_t x = walk->cell[0];
    walk->last_x = x <= walk->last[0] ? walk->last[0] : grid->high[0];
    if (grid->hashed_places) walk->last_x = MC_MIN(walk->last_x, x | (MC_GRID_BLOCK - 1));
    const uint32_t *starts = grid->starts + mc_grid_bucket(grid, walk->cell);
    walk->slot = starts[0];
    walk->end = starts[walk->last_x - x + 1];
}

MC_INLINE void mc_start_grid_walk(const mc_grid_view *grid, const double *at, mc_grid_walk *walk) {
    bool has_cells = true;
    walk->is_at_seam = false;
    MC_UNROLL
    for (int axis = 0; axis < 3; axis++) {
        walk->at[axis] = mc_central_image(at[axis], grid->half_period[axis]);
        has_cells &= mc_span_cells(grid, axis, walk);
    }
    walk->is_plain = has_cells && !grid->hashed_places && !walk->is_at_seam;
    if (has_cells) {
        mc_open_run(grid, walk);
        return;
    }
    walk->slot = walk->end = 0;
    walk->last_x = walk->last[0];
    walk->cell[1] = walk->last[1];
    walk->cell[2] = walk->last[2];
}

MC_INLINE int64_t mc_cell_after(const mc_grid_view *grid, int axis, int64_t cell) {
    return cell == grid->high[axis] ? grid->low[axis] : cell + 1;
}

/* Once false, it stays so. */
MC_INLINE bool mc_next_run(const mc_grid_view *grid, mc_grid_walk *walk) {
    bool ends_row = walk->last_x == walk->last[0], ends_layer = ends_row && walk->cell[1] == walk->last[1];
    if (ends_layer && walk->cell[2] == walk->last[2]) return false;
    walk->cell[0] = ends_row ? walk->first[0] : mc_cell_after(grid, 0, walk->last_x);
    if (ends_row) walk->cell[1] = ends_layer ? walk->first[1] : mc_cell_after(grid, 1, walk->cell[1]);
    if (ends_layer) walk->cell[2] = mc_cell_after(grid, 2, walk->cell[2]);
    mc_open_run(grid, walk);
    return true;
}

/* Across a seam, each end's way to it is exact, so that the gap is rounded once, as a direct one is. */
MC_INLINE bool mc_is_within(const mc_grid_view *grid, const double *at, int64_t slot, bool is_at_seam) {
    double squares[3];
    MC_UNROLL
    for (int axis = 0; axis < 3; axis++) {
        double own = mc_grid_axis(grid, axis)[slot], gap = own - at[axis], half = grid->half_period[axis];
        if (is_at_seam) {
            double around = (half - fabs(own)) + (half - fabs(at[axis]));
            gap = MC_MIN(fabs(gap), around);
        }
        squares[axis] = gap * gap;
    }
    return squares[0] + squares[1] + squares[2] <= grid->radius * grid->radius;
}

/* These two give a bit for each of the run's next `count` slots, set if its point is within the radius. */
MC_INLINE uint32_t mc_test_singly(const mc_grid_view *grid, const mc_grid_walk *walk, uint32_t count,
                                  bool is_at_seam) {
    uint32_t within = 0;
    for (uint32_t n = 0; n < count; n++)
        within |= (uint32_t)mc_is_within(grid, walk->at, (int64_t)walk->slot + n, is_at_seam) << n;
    return within;
}

#ifdef __SSE2__
MC_INLINE uint32_t mc_sign_bits(mc_double4 lanes) {
#ifdef __AVX__
    return (uint32_t)__builtin_ia32_movmskpd256(lanes);
#else
    typedef double pair __attribute__((vector_size(2 * sizeof(double))));
    return (uint32_t)(__builtin_ia32_movmskpd((pair){lanes[0], lanes[1]}) |
                      __builtin_ia32_movmskpd((pair){lanes[2], lanes[3]}) << 2);
#endif
}

/* A bit for each of MC_GRID_LANES slots from `first`, set if its point is beyond the radius. */
MC_INLINE uint32_t mc_lanes_beyond(const mc_grid_view *grid, const double *at, int64_t first) {
    uint32_t beyond = 0;
    MC_UNROLL
    for (int four = 0; four < MC_GRID_LANES / 4; four++) {
        mc_double4 x = ((const mc_double4 *)(mc_grid_axis(grid, 0) + first))[four] - at[0];
        mc_double4 y = ((const mc_double4 *)(mc_grid_axis(grid, 1) + first))[four] - at[1];
        mc_double4 z = ((const mc_double4 *)(mc_grid_axis(grid, 2) + first))[four] - at[2];
        beyond |= mc_sign_bits(grid->radius * grid->radius - (x * x + y * y + z * z)) << 4 * four;
    }
    return beyond;
}

MC_INLINE uint32_t mc_test_in_lanes(const mc_grid_view *grid, const mc_grid_walk *walk, uint32_t count) {
    uint64_t beyond = ~0ULL << count;
    for (uint32_t n = 0; n < count; n += MC_GRID_LANES)
        beyond |= (uint64_t)mc_lanes_beyond(grid, walk->at, (int64_t)walk->slot + n) << n;
    return (uint32_t)~beyond;
}
#else
#define mc_test_in_lanes(grid, walk, count) mc_test_singly(grid, walk, count, false)
#endif

/* Hashed runs may overlap, so a point counts only in the run of its own cell. */
MC_INLINE bool mc_belongs_to_run(const mc_grid_view *grid, const mc_grid_walk *walk, uint32_t slot) {
    int64_t x = mc_grid_cell(grid, 0, mc_grid_axis(grid, 0)[slot]);
    return x >= walk->cell[0] && x <= walk->last_x &&
           mc_grid_cell(grid, 1, mc_grid_axis(grid, 1)[slot]) == walk->cell[1] &&
           mc_grid_cell(grid, 2, mc_grid_axis(grid, 2)[slot]) == walk->cell[2];
}

/* Up to 32 slots, with a bit for each whose point has been found. */
typedef struct {
    uint32_t first, found;
} mc_grid_stretch;

/* Once false, it stays so. */
MC_INLINE bool mc_next_stretch(const mc_grid_view *grid, mc_grid_walk *walk, mc_grid_stretch *stretch) {
    while (walk->slot == walk->end)
        if (!mc_next_run(grid, walk)) return false;
    uint32_t count = MC_MIN(walk->end - walk->slot, 32U);
    uint32_t found =
        walk->is_at_seam ? mc_test_singly(grid, walk, count, true) : mc_test_in_lanes(grid, walk, count);
    for (uint32_t left = grid->hashed_places ? found : 0; left; left &= left - 1)
        if (!mc_belongs_to_run(grid, walk, walk->slot + mc_first_bit(left))) found ^= left & -left;
    stretch->first = walk->slot;
    stretch->found = found;
    walk->slot += count;
    return true;
}
