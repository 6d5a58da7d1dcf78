/* The layout of a hash grid. Space is cut into cells about a radius wide, each cell has a bucket, and the
 * points lie in slots, sorted by bucket and then by index.
 *
 * Cells that follow each other along x have buckets that do too, so a query reads nine runs of slots. If the
 * points' box has few cells, each gets a bucket of its own. Otherwise blocks of a row are hashed to places in
 * a table that goes by the number of points, where they may overlap:
 *
 *     bucket = hash(x / MC_GRID_BLOCK, y, z) + x % MC_GRID_BLOCK */
#pragma once
#include "kernels/common/core/hashes.h"

enum {
    MC_GRID_BLOCK = 64,
    MC_GRID_LANES =
        8 /* slots that the CPU tests at once; each coordinate's list ends in as many spare ones */
};

typedef struct {
    const uint32_t *starts;    /* the first slot of each bucket, and the count */
    const uint32_t *order;     /* the index of each slot's point, from 0 */
    const double *coordinates; /* by axis and slot, wrapped */
    int64_t count;
    int64_t hashed_places;   /* 0 if each cell has its own bucket */
    int64_t low[3], high[3]; /* the cells that may hold points */
    double cells_per_unit[3];
    double half_period[3]; /* infinite on an axis that does not repeat */
    double radius;
} mc_grid_view;

MC_INLINE const double *mc_grid_axis(const mc_grid_view *grid, int axis) {
    return grid->coordinates + axis * (grid->count + MC_GRID_LANES);
}

/* The image from -half to half. No step rounds. */
MC_INLINE double mc_central_image(double coordinate, double half) {
    if (fabs(coordinate) <= half) return coordinate;
    double rest = fabs(coordinate) < 2 * half ? coordinate : fmod(coordinate, 2 * half);
    return rest > half ? rest - 2 * half : rest < -half ? rest + 2 * half : rest;
}

/* It never falls as the coordinate rises, which is all that makes queries exact. Beyond 2^60 cells the
 * doubles are many radii apart, so their bits number the cells. NaN and infinity lie beyond every point. */
MC_INLINE int64_t mc_grid_cell(const mc_grid_view *grid, int axis, double coordinate) {
    double cells = coordinate * grid->cells_per_unit[axis];
    if (fabs(cells) < 0x1p60) return (int64_t)cells - (cells < (double)(int64_t)cells);
    uint64_t bits;
    memcpy(&bits, &coordinate, sizeof bits);
    int64_t far = (1LL << 60) + (int64_t)(bits << 1 >> 2);
    return bits >> 63 ? -far : far;
}

/* Of a cell from `low` to `high`. */
MC_INLINE uint32_t mc_grid_bucket(const mc_grid_view *grid, const int64_t cell[3]) {
    if (grid->hashed_places) {
        uint64_t within = (uint64_t)cell[0] % MC_GRID_BLOCK, row = mc_mix_bits((uint64_t)cell[2]);
        row = mc_mix_bits(mc_mix_bits(row) + (uint64_t)cell[1]);
        uint64_t hash = mc_mix_bits(mc_mix_bits(row + (uint64_t)cell[0] - within));
        return mc_slot_of_hash(hash, (uint32_t)grid->hashed_places) + (uint32_t)within;
    }
    uint32_t bucket = 0;
    MC_UNROLL
    for (int axis = 2; axis >= 0; axis--)
        bucket = bucket * (uint32_t)(grid->high[axis] - grid->low[axis] + 1) +
                 (uint32_t)(cell[axis] - grid->low[axis]);
    return bucket;
}
