/* The passes that fill the cells of a closed mesh, with at most one ray's crossings for each column. */
#pragma once
#include "kernels/common/core/pass.h"
#include "kernels/common/spatial/winding.h"

typedef struct {
    mc_tree_view tree;
    mc_winding_cells layout;
    mc_winding_cell *cells;
    uint8_t *is_touched;
} mc_cell_filling;

MC_INLINE void mc_place_of_cell(const mc_winding_cells *layout, int64_t index, int32_t at[3]) {
    at[0] = (int32_t)index / layout->counts[2] / layout->counts[1];
    at[1] = (int32_t)index / layout->counts[2] % layout->counts[1];
    at[2] = (int32_t)index % layout->counts[2];
}

MC_PASS(mc_find_touched_cell, mc_cell_filling, 128) {
    const double margin = 0x1p-20; /* far more than the rounding of a point's place */
    int32_t at[3];
    mc_box box;
    mc_place_of_cell(&a->layout, index, at);
    MC_UNROLL
    for (int axis = 0; axis < 3; axis++) {
        box.low[axis] = mc_cell_coordinate(&a->layout, axis, at[axis] - margin);
        box.high[axis] = mc_cell_coordinate(&a->layout, axis, at[axis] + 1 + margin);
    }
    mc_box_walk walk;
    uint32_t slot;
    mc_start_box_walk(&a->tree, &box, &walk);
    a->is_touched[index] = mc_next_overlap(&a->tree, MC_TREE_OF_TRIANGLES, &walk, &slot);
}

/* An empty cell's `winding` becomes the crossings up to the next empty one. */
MC_PASS(mc_cross_touched_cells, mc_cell_filling, 128) {
    if (a->is_touched[index]) return;
    int32_t at[3], steps = 1;
    double centre[3];
    mc_place_of_cell(&a->layout, index, at);
    while (at[2] + steps < a->layout.counts[2] && a->is_touched[index + steps])
        steps++;
    MC_UNROLL
    for (int axis = 0; axis < 3; axis++)
        centre[axis] = mc_cell_coordinate(&a->layout, axis, at[axis] + 0.5);
    a->cells[index].winding =
        steps > 1 ? mc_crossings(&a->tree, centre, 2, mc_middle_of_layer(&a->layout, at[2] + steps)) : 0;
}

MC_PASS(mc_finish_column, mc_cell_filling, 128) {
    int32_t layers = a->layout.counts[2];
    mc_winding_cell *column = a->cells + index * layers, above = {layers, 0}, below = {-1, 0};
    const uint8_t *is_touched = a->is_touched + index * layers;
    for (int32_t n = 0; n < layers; n++) {
        int32_t layer = layers - 1 - n;
        if (!is_touched[layer]) {
            above.layer = layer;
            above.winding += column[layer].winding;
        }
        column[layer] = above;
    }
    for (int32_t layer = 0; layer < layers; layer++) {
        if (!is_touched[layer])
            below = column[layer];
        else if (layer - below.layer < column[layer].layer - layer)
            column[layer] = below;
    }
}
