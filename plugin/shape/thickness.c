/* Local thickness. */
#include "kernels/common/shape/thickness.h"

#include "core/threads.h"
#include "shape/distance.h"

static mc_status build_levels(mc_scratch *scratch, mc_ball_search *search) {
    for (int64_t boxes = 0; boxes != 1; search->top++) {
        mc_ball_level *fine = &search->levels[search->top], *coarse = fine + 1;
        boxes = 1;
        for (int axis = 0; axis < 3; axis++) {
            coarse->extent[axis] = (fine->extent[axis] + 1) / 2;
            boxes *= coarse->extent[axis];
        }
        MC_TAKE(scratch, boxes, coarse->largest);
        MC_TAKE(scratch, boxes, coarse->children);
        MC_TRY(MC_RUN_PASS(scratch->device, mc_merge_balls, boxes, (&(mc_ball_merging){*fine, *coarse})));
    }
    return MC_OK;
}

static mc_status measure(mc_scratch *scratch, const mc_array *mask, const mc_metric *metric,
                         mc_array *result) {
    mc_order order;
    mc_bit_rows bits;
    mc_ball_search search = {.scale = (float)(2 * metric->step)};
    mc_expect_passes(40, 0); /* the last takes most of the time */
    MC_TRY(mc_pack_mask(scratch, mask, &order, &bits));
    MC_TRY(mc_new_samples(scratch->device, bits.extent, &order, MC_FLOAT32, result, &search.thickness));
    if (mc_sample_count(&bits) == 0) return MC_OK;

    int64_t tiles = 1;
    for (int axis = 0; axis < 3; axis++) {
        search.levels[0].extent[axis] = (int32_t)bits.extent[axis];
        search.weight[axis] = (float)metric->dots[axis][axis];
        tiles *= mc_ceil_div(bits.extent[axis], axis == 0 ? MC_TILE_PLANES : MC_TILE_WIDTH);
    }
    MC_TAKE(scratch, mc_sample_count(&bits), search.levels[0].largest);
    MC_TRY(mc_squared_distances(scratch, &bits, metric, search.levels[0].largest));
    MC_TRY(build_levels(scratch, &search));
    mc_expect_passes(1, 0);
    return MC_RUN_TEAMS(scratch->device, mc_thickness_of_tile, tiles, &search);
}

mc_status mc_mask_thickness(const mc_array *mask, const mc_affine *affine, mc_array *out) {
    mc_metric metric;
    MC_TRY(mc_square_metric_of(mask, affine, &metric));
    if (!out) return mc_fail(MC_ERR_ARGUMENT, "the output is NULL");
    mc_scratch scratch = {mask->view->device};
    mc_array result = {0};
    mc_status status = mc_scratch_end(&scratch, measure(&scratch, mask, &metric, &result));
    return mc_array_deliver(status, &result, out);
}
