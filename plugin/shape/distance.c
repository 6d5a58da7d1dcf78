/* The exact Euclidean distance transform. */
#include "shape/distance.h"

#include "core/threads.h"
#include "kernels/common/shape/distance.h"
#include "shape/lines.h"

/* For each sample. A GPU takes the lines in two batches with the first; the second leaves room for squares.
 */
static const double LINE_BYTES = 6.5, FEWER_LINE_BYTES = 2.5;

static mc_status prepare(mc_scratch *scratch, const mc_bit_rows *bits, const mc_metric *metric,
                         mc_distance_transform *transform) {
    for (int axis = 0; axis < 3; axis++)
        transform->weight[axis] = (float)metric->dots[axis][axis];
    return mc_take_seeds(scratch, bits, &transform->seeds);
}

/* Inverts the bits, and measures from those that are then set. */
static mc_status measure_from_others(mc_device device, mc_distance_transform *transform, double line_bytes) {
    const mc_bit_rows *bits = &transform->seeds.bits;
    const int64_t *extent = bits->extent, bytes = (int64_t)(line_bytes * (double)mc_sample_count(bits));
    MC_TRY(mc_invert_mask(device, bits));
    MC_TRY(mc_index_seeds(device, &transform->seeds));
    mc_line_plan plan = {extent[0] * mc_ceil_div(extent[2], MC_TILE_LANES),
                         extent[1],
                         bytes,
                         {&mc_gather_sections, &mc_search_sections}};
    transform->is_across = false;
    MC_TRY(mc_run_lines(device, &mc_finish_lines, &transform->batch, plan));
    transform->is_across = true;
    plan.tiles = mc_ceil_div(extent[1] * extent[2], MC_TILE_LANES);
    plan.length = extent[0];
    return mc_run_lines(device, &mc_finish_lines, &transform->batch, plan);
}

mc_status mc_squared_distances(mc_scratch *scratch, const mc_bit_rows *bits, const mc_metric *metric,
                               float *squares) {
    mc_distance_transform transform = {0};
    transform.distances = squares;
    MC_TRY(prepare(scratch, bits, metric, &transform));
    return measure_from_others(scratch->device, &transform, FEWER_LINE_BYTES);
}

static mc_status measure(mc_scratch *scratch, const mc_array *mask, const mc_metric *metric, bool is_signed,
                         mc_array *result) {
    mc_order order;
    mc_bit_rows bits;
    mc_distance_transform transform = {.scale = (float)(is_signed ? -metric->step : metric->step)};
    mc_expect_passes(is_signed ? 11 : 6, 0);
    MC_TRY(mc_pack_mask(scratch, mask, &order, &bits));
    MC_TRY(mc_new_samples(scratch->device, bits.extent, &order, MC_FLOAT32, result, &transform.distances));
    if (mc_sample_count(&bits) == 0) return MC_OK;
    MC_TRY(prepare(scratch, &bits, metric, &transform));
    MC_TRY(measure_from_others(scratch->device, &transform, LINE_BYTES));
    if (!is_signed) return MC_OK;
    transform.scale = -transform.scale;
    transform.keeps_seeds = true;
    return measure_from_others(scratch->device, &transform, LINE_BYTES);
}

mc_status mc_mask_distance(const mc_array *mask, const mc_affine *affine, bool is_signed, mc_array *out) {
    mc_metric metric;
    MC_TRY(mc_square_metric_of(mask, affine, &metric));
    if (!out) return mc_fail(MC_ERR_ARGUMENT, "the output is NULL");
    mc_scratch scratch = {mask->view->device};
    mc_array result = {0};
    mc_status status = mc_scratch_end(&scratch, measure(&scratch, mask, &metric, is_signed, &result));
    return mc_array_deliver(status, &result, out);
}
