/* Cubic cells over a closed mesh's box. The winding number is the same throughout a cell that no triangle
 * touches, so a ray along z need only go as far as the nearest such cell. */
#pragma once
#include "kernels/common/spatial/tree.h"

/* The nearest empty cell of the column, which may be this one, or lie just beyond either end. */
typedef struct __attribute__((aligned(8))) {
    int32_t layer, winding;
} mc_winding_cell;

/* The cells follow this in memory, column by column. */
typedef struct {
    double low[3], side, per_side;
    int32_t counts[3], padding;
} mc_winding_cells;

MC_INLINE const mc_winding_cell *mc_winding_column(const mc_winding_cells *cells, int32_t x, int32_t y) {
    return (const mc_winding_cell *)(cells + 1) + (int64_t)(x * cells->counts[1] + y) * cells->counts[2];
}

/* From a number of cells along an axis. It never falls as that rises. */
MC_INLINE double mc_cell_coordinate(const mc_winding_cells *cells, int axis, double place) {
    return cells->low[axis] + place * cells->side;
}

/* The z at which a ray ends. */
MC_INLINE double mc_middle_of_layer(const mc_winding_cells *cells, int32_t layer) {
    if (layer < 0 || layer >= cells->counts[2]) return layer < 0 ? -INFINITY : INFINITY;
    return mc_cell_coordinate(cells, 2, layer + 0.5);
}

/* Gives whether a ray must go from p to the z in `end`, and sets the winding number there, or else at p. */
MC_INLINE bool mc_look_up_winding(const mc_winding_cells *cells, const double p[3], int *winding,
                                  double *end) {
    int32_t at[3];
    *winding = 0;
    MC_UNROLL
    for (int axis = 0; axis < 3; axis++) {
        double place = (p[axis] - cells->low[axis]) * cells->per_side;
        if (!(place >= 0 && place < cells->counts[axis])) return false;
        at[axis] = (int32_t)place;
    }
    mc_winding_cell cell = mc_winding_column(cells, at[0], at[1])[at[2]];
    *winding = cell.winding;
    *end = mc_middle_of_layer(cells, cell.layer);
    return cell.layer != at[2];
}
