#include "kernels/common/labels/weave.h"
#include "labels/walls.h"

mc_status mc_weave_net(mc_scratch *scratch, const mc_mixed_cells *cells, mc_net *net) {
    mc_device device = scratch->device;
    mc_weaving weaving = {{*cells}};
    int64_t knots = 0;
    MC_TAKE(scratch, cells->count, weaving.net.shapes);
    MC_TAKE(scratch, cells->count + 1, weaving.knots_before);
    MC_TAKE(scratch, cells->count + 1, weaving.polygons_before);
    MC_TRY(MC_RUN_PASS(device, mc_shape_cell, cells->count, &weaving));
    MC_TRY(mc_number_items(device, weaving.knots_before, cells->count, &knots));
    MC_TRY(mc_number_items(device, weaving.polygons_before, cells->count, &weaving.net.polygon_count));
    weaving.net.vertex_count = cells->count + MC_KNOT_VERTICES * knots;
    MC_TRY(mc_check_item_count(weaving.net.vertex_count + weaving.net.polygon_count));
    MC_TAKE(scratch, weaving.net.polygon_count, weaving.net.polygons);
    MC_TAKE(scratch, weaving.net.vertex_count, weaving.net.positions);
    *net = weaving.net;
    return MC_RUN_PASS(device, mc_weave_cell, cells->count, &weaving);
}
