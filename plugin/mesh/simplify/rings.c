/* Rounds order their vertices by ever other grids, so that no edge lies between two blocks for long. */
#include "kernels/common/core/hashes.h"
#include "kernels/common/mesh/simplify/ring_order.h"
#include "mesh/corners.h"
#include "mesh/simplify/stage.h"

enum { VERTICES_IN_A_CELL = 128 }; /* of a flat sheet across the grid */

static void lay_grid(const mc_stage *stage, mc_ring_order order, int64_t count,
                     mc_ring_gathering *gathering) {
    double extent = mc_stage_extent(stage);
    gathering->bits = order.is_fine ? MC_MORTON_BITS : 1 + mc_bits_below(count / VERTICES_IN_A_CELL) / 2;
    if (order.keeps_last) gathering->bits = 0;
    gathering->cells_per_unit = extent > 0 ? (1 << gathering->bits) / extent : 0;
    for (int axis = 0; axis < 3; axis++) {
        double shift = (double)(mc_scramble(order.salt + axis) >> 11) * 0x1p-53;
        gathering->origin[axis] = stage->bounds[axis] - shift * extent;
    }
}

static mc_status allocate_rings(mc_scratch *scratch, const mc_stage *stage, int64_t count, mc_rings *rings) {
    rings->count = count;
    MC_TAKE(scratch, count, rings->sites);
    MC_TAKE(scratch, count, rings->notes);
    MC_TAKE(scratch, 3 * stage->base.face_count + MC_USUAL_RING, rings->edges);
    return MC_OK;
}

static mc_ring_gathering plan_gathering(const mc_stage *stage, mc_ring_order order,
                                        const mc_ring_store *store, const mc_rings *made) {
    mc_ring_gathering gathering = {stage->base,         .history = stage->history,
                                   store->rings,        *made,
                                   .keys = store->keys, store->order,
                                   store->numbers,      store->starts};
    lay_grid(stage, order, made->count, &gathering);
    return gathering;
}

/* `passes` key the old vertices, number those that are left, and gather their rings. */
static mc_status gather(mc_device device, const mc_pass *const passes[3],
                        const mc_ring_gathering *gathering) {
    int64_t old_count = gathering->old.count, count = gathering->made.count;
    MC_TRY(mc_run_pass(device, passes[0], gathering, old_count));
    MC_TRY(mc_sort_keys64(device, gathering->keys, NULL, old_count, 3 * gathering->bits + 1, NULL,
                          gathering->order));
    MC_TRY(mc_run_pass(device, passes[1], gathering, count));
    MC_TRY(mc_exclusive_scan(device, gathering->starts, count, gathering->starts, NULL));
    return mc_run_pass(device, passes[2], gathering, count);
}

static mc_status gather_first(mc_scratch *temporary, mc_ring_gathering gathering, mc_first_rings *found) {
    static const mc_pass *const passes[3] = {&mc_key_row, &mc_number_row, &mc_gather_first_ring};
    mc_device device = temporary->device;
    mc_first_ring_tally tally;
    MC_TRY(MC_RUN_PASS(device, mc_start_row_history, gathering.base.vertex_count, &gathering));
    MC_TRY(mc_gather_corners(temporary, &gathering.base, &gathering.lists));
    MC_TAKE_ZEROS(temporary, 1, gathering.tally);
    MC_TRY(gather(device, passes, &gathering));
    MC_READ_BACK(device, &tally, gathering.tally, 1);
    *found = (mc_first_rings){gathering.base.face_count - tally.dropped_corners / 3, tally.has_crowded_site};
    return MC_OK;
}

mc_status mc_gather_first_rings(mc_scratch *scratch, const mc_stage *stage, mc_ring_order order,
                                mc_ring_store *store, mc_first_rings *found) {
    mc_scratch temporary = {stage->device};
    int64_t count = stage->base.vertex_count;
    MC_TAKE(scratch, count, store->keys);
    MC_TAKE(scratch, count, store->order);
    MC_TAKE(scratch, count, store->numbers);
    MC_TAKE(scratch, count + 1, store->starts);
    MC_TAKE(scratch, count, store->rings.partners);
    MC_TRY(allocate_rings(scratch, stage, count, &store->rings));
    return mc_scratch_end(
        &temporary, gather_first(&temporary, plan_gathering(stage, order, store, &store->rings), found));
}

mc_status mc_gather_rings(mc_scratch *scratch, const mc_stage *stage, mc_ring_order order,
                          mc_ring_store *store, int64_t count) {
    static const mc_pass *const passes[3] = {&mc_key_site, &mc_number_site, &mc_gather_ring};
    if (!store->spare.partners) MC_TRY(allocate_rings(scratch, stage, count, &store->spare));
    store->spare.count = count;
    store->spare.partners = store->rings.partners;
    const mc_ring_gathering gathering = plan_gathering(stage, order, store, &store->spare);
    store->spare = gathering.old;
    store->rings = gathering.made;
    return gather(stage->device, passes, &gathering);
}
