/* Distances from a grid to a mesh of its own fineness, by sweeps. */
#include "kernels/common/mesh/swept_distances.h"

#include "mesh/corners.h"
#include "mesh/device_mesh.h"
#include "mooncube_private.h"
#include "shape/masks.h"
#include "shape/metric.h"
#include "volume/affine.h"

#include <stdlib.h>

enum { CPU_ROWS_EACH = 16 };

/* The axes of the bit rows that are a grid's planes, its rows and the places in those. */
static const int TURNED[3] = {2, 0, 1}, BY_ROWS[3] = {1, 0, 2}, BY_PLANES[3] = {0, 1, 2};

/* The first axis of the bit rows stays the slowest in memory. */
static mc_vertex_grid grid_of(const mc_bit_rows *bits, const mc_order *order, const mc_affine *affine,
                              const int axes[3], uint32_t *nearest) {
    int64_t slice = bits->extent[1] * bits->extent[2], length = bits->extent[axes[2]];
    mc_vertex_grid grid = {.plane_stride = axes[0] == 0 ? slice : length,
                           .row_stride = axes[0] == 0 ? length : slice};
    grid.nearest = nearest;
    for (int n = 0; n < 3; n++) {
        grid.extent[n] = bits->extent[axes[n]];
        grid.origin[n] = (float)affine->rows[n][3];
        for (int axis = 0; axis < 3; axis++)
            grid.steps[n][axis] = (float)affine->rows[axis][order->axis[axes[n]]];
    }
    return grid;
}

static mc_status sweep_both_ways(mc_device device, mc_vertex_sweep *sweep, mc_vertex_grid grid) {
    sweep->grid = grid;
    sweep->rows_each = device == MC_CPU ? CPU_ROWS_EACH : 1;
    int64_t teams =
        mc_ceil_div(grid.extent[1], sweep->rows_each) * mc_ceil_div(grid.extent[2], MC_TILE_LANES);
    int64_t last = grid.extent[0] - 1;
    for (int64_t step = 0; step < 2 * last; step++) {
        sweep->from_plane = last - llabs(last - step);
        sweep->plane = last - llabs(last - step - 1);
        MC_TRY(MC_RUN_TEAMS(device, mc_hand_on_vertices, teams, sweep));
    }
    return MC_OK;
}

/* Each sweep goes across rows that lie side by side in memory, so the first has its grid turned. That one
 * borrows the result's memory. */
static mc_status find_vertices(mc_device device, const mc_order *order, const mc_affine *affine,
                               const mc_swept_measuring *work) {
    const mc_bit_rows *bits = &work->wanted;
    uint32_t *nearest = work->grid.nearest;
    mc_vertex_grid turned = grid_of(bits, order, affine, TURNED, (uint32_t *)work->distances);
    mc_vertex_offers offers = {turned, work->mesh.vertices, .squares = nearest};
    double inverse[3][3], band = work->focus + work->margin;
    mc_affine_invert(affine, inverse);
    for (int n = 0; n < 3; n++)
        memcpy(offers.per_unit[n], inverse[order->axis[TURNED[n]]], sizeof *inverse);
    MC_TRY(mc_fill32(device, nearest, mc_sample_count(bits), MC_NO_VERTEX));
    MC_TRY(mc_fill32(device, turned.nearest, mc_sample_count(bits), MC_NO_VERTEX));
    MC_TRY(MC_RUN_PASS(device, mc_offer_vertex, work->mesh.vertex_count, &offers));
    offers.knows_squares = true;
    MC_TRY(MC_RUN_PASS(device, mc_offer_vertex, work->mesh.vertex_count, &offers));

    mc_vertex_sweep sweep = {.vertices = work->mesh.vertices, .squared_band = (float)(band * band)};
    if (work->mesh.vertex_count > 0) MC_TRY(sweep_both_ways(device, &sweep, turned));
    MC_TRY(MC_RUN_TEAMS(device, mc_turn_vertex_row, mc_bit_row_count(bits),
                        (&(mc_grid_turning){turned, work->grid})));
    if (work->mesh.vertex_count == 0) return MC_OK;
    MC_TRY(sweep_both_ways(device, &sweep, grid_of(bits, order, affine, BY_ROWS, nearest)));
    return sweep_both_ways(device, &sweep, work->grid);
}

static mc_status measure(mc_scratch *scratch, const mc_mesh *mesh, const mc_array *wanted,
                         const mc_affine *affine, mc_swept_measuring *work, mc_array *result) {
    MC_TRY(mc_device_mesh_open(scratch, mesh, MC_MESH_FACES | MC_MESH_FINITE | MC_MESH_NUMBERED_CORNERS,
                               &work->mesh));
    mc_device device = scratch->device;
    if (wanted->view->device != device)
        return mc_fail(MC_ERR_ARGUMENT, "the mesh and the grid are on different devices");
    if (work->mesh.vertex_count > INT32_MAX)
        return mc_fail(MC_ERR_UNSUPPORTED, "the surface has more than 2^31 - 1 vertices");
    mc_order order;
    mc_bit_rows *bits = &work->wanted;
    MC_TRY(mc_pack_mask(scratch, wanted, &order, bits));
    MC_TRY(mc_new_samples(device, bits->extent, &order, MC_FLOAT32, result, &work->distances));
    if (mc_sample_count(bits) == 0) return MC_OK;
    work->grid = grid_of(bits, &order, affine, BY_PLANES, NULL);
    MC_TAKE(scratch, mc_sample_count(bits), work->grid.nearest);
    MC_TRY(find_vertices(device, &order, affine, work));
    MC_TRY(mc_gather_corners(scratch, &work->mesh, &work->lists));
    return MC_RUN_TEAMS(device, mc_measure_to_triangles, mc_bit_row_count(bits), work);
}

mc_status mc_mesh_swept_distances(const mc_mesh *mesh, const mc_array *wanted, const mc_affine *affine,
                                  double focus, double margin, mc_array *out) {
    mc_metric metric;
    MC_TRY(mc_metric_of(wanted, affine, &metric)); /* which checks both */
    mc_scratch scratch = {0};
    mc_array result = {0};
    mc_swept_measuring work = {.focus = focus, .margin = margin};
    mc_status status = mc_scratch_end(&scratch, measure(&scratch, mesh, wanted, affine, &work, &result));
    return mc_array_deliver(status, &result, out);
}
