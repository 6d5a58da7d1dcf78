#include "spatial/winding_cells.h"

#include "kernels/common/spatial/winding_cell_passes.h"
#include "ordering/primitives.h"

/* A GPU casts a ray for every point of a field, and the CPU only one for a block. */
enum { TRIANGLES_PER_GPU_CELL = 2, TRIANGLES_PER_CPU_CELL = 128, MOST_CELLS_IN_A_ROW = 1024 };

/* A point on the high side of the box is in a cell too. */
static mc_winding_cells with_side(const mc_box *bounds, double side) {
    mc_winding_cells layout = {{bounds->low[0], bounds->low[1], bounds->low[2]}, side, 1 / side};
    for (int axis = 0; axis < 3; axis++)
        layout.counts[axis] =
            (int32_t)MC_MAX((bounds->high[axis] - bounds->low[axis]) * layout.per_side, 0) + 1;
    return layout;
}

static int64_t count_cells(const mc_winding_cells *layout) {
    return (int64_t)layout->counts[0] * layout->counts[1] * layout->counts[2];
}

static mc_winding_cells lay_out(const mc_box *bounds, int64_t most_cells) {
    double longest = 0x1p-149;
    for (int axis = 0; axis < 3; axis++)
        longest = MC_MAX(bounds->high[axis] - bounds->low[axis], longest);
    mc_winding_cells layout = with_side(bounds, 2 * longest);
    for (;;) {
        mc_winding_cells finer = with_side(bounds, layout.side * 0.9);
        if (count_cells(&finer) > most_cells || finer.side * MOST_CELLS_IN_A_ROW < longest) return layout;
        layout = finer;
    }
}

mc_status mc_make_winding_cells(mc_scratch *scratch, const mc_tree *tree, mc_array *out) {
    mc_device device = tree->device;
    mc_tree_node top;
    MC_READ_BACK(device, &top, tree->view.nodes, 1);
    mc_box bounds = mc_tree_bounds(&(mc_tree_view){&top});
    int64_t most_cells = tree->count / (device == MC_CPU ? TRIANGLES_PER_CPU_CELL : TRIANGLES_PER_GPU_CELL);
    mc_cell_filling filling = {tree->view, lay_out(&bounds, most_cells)};
    int64_t count = count_cells(&filling.layout);
    int64_t bytes = (int64_t)sizeof filling.layout + count * (int64_t)sizeof *filling.cells;
    mc_winding_cells *made = NULL;
    MC_TRY(mc_new_rows(device, bytes / (int64_t)sizeof(int64_t), 0, MC_INT64, out, &made));
    MC_TRY(mc_copy_bytes(device, made, MC_CPU, &filling.layout, sizeof filling.layout));
    filling.cells = (mc_winding_cell *)(made + 1);
    MC_TAKE(scratch, count, filling.is_touched);
    MC_TRY(MC_RUN_PASS(device, mc_find_touched_cell, count, &filling));
    MC_TRY(MC_RUN_PASS(device, mc_cross_touched_cells, count, &filling));
    return MC_RUN_PASS(device, mc_finish_column, count / filling.layout.counts[2], &filling);
}
