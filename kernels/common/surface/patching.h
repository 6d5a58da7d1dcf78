/* Where the trilinear method's patches and inner vertices come between the rows of the classic mesh. */
#pragma once
#include "kernels/common/surface/cells.h"

typedef struct {
    double heights[8];
    mc_grid_point cell;
    uint32_t first, end; /* its classic triangles */
    uint32_t patch;
} mc_ambiguous_cell;

typedef struct {
    uint32_t classic, inner; /* vertices before a plane */
    uint32_t triangles;      /* classic ones */
} mc_plane_start;

typedef struct mc_patching {
    mc_busy_words busy;
    uint32_t *cells_before; /* each slot, and the end */
    mc_ambiguous_cell *cells;
    int64_t cell_count;
    /* Each of those, and the end: a cell counts its excess of triangles over classic, plus
     * MC_MOST_CELL_TRIANGLES. */
    uint32_t *excess_before;
    mc_plane_start *planes;
} mc_patching;

/* For a classic vertex of that plane or the next. */
MC_INLINE uint32_t mc_moved_vertex(mc_plane_start plane, mc_plane_start next, uint32_t classic) {
    return classic + (classic < next.classic ? plane.inner : next.inner);
}

/* Where a classic triangle goes that has so many ambiguous cells before it. */
MC_INLINE uint32_t mc_moved_triangle(const mc_patching *patching, uint32_t classic, uint32_t cells) {
    return classic + patching->excess_before[cells] - MC_MOST_CELL_TRIANGLES * cells;
}
