/* The handle of a hash grid. */
#include "spatial/grid.h"

_Static_assert(sizeof(mc_grid_words) == sizeof(mc_grid_view), "Lua kernels get the whole view");

mc_status mc_hash_grid_check(const mc_hash_grid *grid) {
    return grid && grid->grid ? MC_OK : mc_fail(MC_ERR_ARGUMENT, "the hash grid is empty or has been freed");
}

static void release_arrays(mc_array *arrays) {
    for (int n = 0; n < MC_GRID_ARRAYS; n++)
        mc_array_release(&arrays[n]);
}

void mc_hash_grid_release(mc_hash_grid *grid) {
    if (!grid || !grid->grid) return;
    release_arrays(grid->grid->arrays);
    mc_record_free(grid->grid);
    grid->grid = NULL;
}

static mc_status replace(mc_array *arrays, const mc_grid_view *view, mc_hash_grid *out) {
    if (!out) return mc_fail(MC_ERR_ARGUMENT, "the output is NULL");
    const void *data[MC_GRID_ARRAYS];
    for (int n = 0; n < MC_GRID_ARRAYS; n++)
        MC_TRY(mc_array_data(&arrays[n], &data[n]));
    mc_grid *grid = mc_record_allocate(sizeof *grid);
    if (!grid) return MC_ERR_MEMORY;
    *grid = (mc_grid){.view = *view};
    grid->view.starts = data[MC_GRID_STARTS];
    grid->view.order = data[MC_GRID_ORDER];
    grid->view.coordinates = data[MC_GRID_COORDINATES];
    for (int n = 0; n < MC_GRID_ARRAYS; n++)
        mc_array_move(&arrays[n], &grid->arrays[n]);
    mc_hash_grid_release(out);
    out->grid = grid;
    return MC_OK;
}

/* Takes over the arrays, also after a failure. */
static mc_status deliver(mc_status status, mc_array arrays[MC_GRID_ARRAYS], const mc_grid_view *view,
                         mc_hash_grid *out) {
    if (status == MC_OK) status = replace(arrays, view, out);
    release_arrays(arrays);
    return status;
}

mc_status mc_hash_grid_build(const mc_array *points, const mc_hash_grid_options *options, mc_hash_grid *out) {
    mc_array arrays[MC_GRID_ARRAYS] = {0};
    mc_grid_view view = {0};
    return deliver(mc_grid_build(points, options, arrays, &view), arrays, &view, out);
}

mc_status mc_hash_grid_describe(const mc_hash_grid *grid, mc_hash_grid_info *info) {
    MC_TRY(mc_hash_grid_check(grid));
    const mc_grid_view *view = &grid->grid->view;
    *info = (mc_hash_grid_info){{view->radius}, view->count, mc_grid_device(grid->grid)};
    for (int axis = 0; axis < 3; axis++)
        info->options.period[axis] = 2 * view->half_period[axis];
    return MC_OK;
}

mc_status mc_hash_grid_update(mc_hash_grid *grid, const mc_array *points) {
    mc_hash_grid_info info;
    MC_TRY(mc_hash_grid_describe(grid, &info));
    return mc_hash_grid_build(points, &info.options, grid);
}

mc_status mc_hash_grid_to_device(const mc_hash_grid *grid, mc_device device, mc_hash_grid *out) {
    MC_TRY(mc_hash_grid_check(grid));
    mc_array arrays[MC_GRID_ARRAYS] = {0};
    mc_status status = MC_OK;
    for (int n = 0; n < MC_GRID_ARRAYS && status == MC_OK; n++)
        status = mc_to_device(&grid->grid->arrays[n], device, &arrays[n]);
    return deliver(status, arrays, &grid->grid->view, out);
}

mc_status mc_hash_grid_order(const mc_hash_grid *grid, mc_array *order) {
    MC_TRY(mc_hash_grid_check(grid));
    return mc_copy(&grid->grid->arrays[MC_GRID_ORDER], order);
}

mc_status mc_hash_grid_context(const mc_hash_grid *grid, mc_array *const *arrays, mc_grid_words *words) {
    MC_TRY(mc_hash_grid_check(grid));
    for (int n = 0; n < MC_GRID_ARRAYS; n++)
        MC_TRY(mc_readonly(&grid->grid->arrays[n], arrays[n]));
    memcpy(words, &grid->grid->view, sizeof *words);
    return MC_OK;
}
