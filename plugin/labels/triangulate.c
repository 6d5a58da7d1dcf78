/* After Ju and Udeshi, Intersection-free Contouring on an Octree Grid (2006). While each vertex stays in its
 * cell, the tetrahedra from each edge of the lattice to the vertices around it fill space without overlap. A
 * polygon's triangles cut those of its own edge anew, and cross nothing if the new ones are all positive. A
 * fan from a point on the edge always is. */
#include "kernels/common/labels/triangulate.h"
#include "labels/walls.h"

/* Rounding into the world moves a vertex by at most half the margin, and a clearance by 18 times that. */
static const double WIDEST_MARGIN = 0x1p-7, CLEARANCE_IN_MARGINS = 10;

mc_status mc_check_precision_for_walls(const mc_surface_setup *setup) {
    if (setup->geometry.margin <= WIDEST_MARGIN) return MC_OK;
    return mc_fail(MC_ERR_ARGUMENT,
                   "the volume lies too far out, for its spacing, for float32 to keep the walls "
                   "between labels apart: move the origin nearer");
}

static bool is_odd(const mc_order *order) { return order->axis[1] != (order->axis[0] + 1) % 3; }

static mc_status triangulate(mc_scratch *scratch, mc_scratch *temporary, mc_triangulating *work,
                             mc_walls *walls) {
    mc_device device = scratch->device;
    int64_t count = work->net.polygon_count, face_count = 0, hubs = 0;
    MC_TAKE(temporary, count, work->apexes);
    MC_TAKE(temporary, count + 1, work->faces_before);
    MC_TAKE(temporary, count + 1, work->hubs_before);
    MC_TRY(MC_RUN_PASS(device, mc_plan_polygon, count, work));
    MC_TRY(mc_number_items(device, work->faces_before, count, &face_count));
    MC_TRY(mc_number_items(device, work->hubs_before, count, &hubs));
    MC_TRY(mc_check_item_count(3 * face_count));
    MC_TAKE(scratch, 3 * (work->net.vertex_count + hubs), work->vertices);
    MC_TAKE(scratch, 3 * face_count, work->faces);
    MC_TAKE(scratch, face_count, work->labels);
    *walls =
        (mc_walls){{work->vertices, work->faces, work->net.vertex_count + hubs, face_count}, work->labels};
    MC_TRY(MC_RUN_PASS(device, mc_place_net_vertex, work->net.vertex_count, work));
    return MC_RUN_PASS(device, mc_emit_polygon, count, work);
}

mc_status mc_triangulate_net(mc_scratch *scratch, const mc_net *net, const mc_surface_setup *setup,
                             mc_walls *walls) {
    mc_scratch temporary = {scratch->device};
    mc_triangulating work = {*net, (float)(CLEARANCE_IN_MARGINS * setup->geometry.margin),
                             .geometry = setup->geometry, setup->mirrored != is_odd(&setup->order)};
    return mc_scratch_end(&temporary, triangulate(scratch, &temporary, &work, walls));
}
