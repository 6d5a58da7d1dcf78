/* The median filter, a slab of planes at a time. */
#include "kernels/common/shape/median.h"

#include "core/threads.h"
#include "shape/masks.h"
#include "volume/field.h"
#include "volume/slabs.h"

_Static_assert((2 * MC_MAX_MEDIAN_REACH + 1) * MC_COUNTED_ROWS <= UINT8_MAX, "a byte counts those rows");

/* Scratch for each sample. */
enum { KEY_BYTES = 2 };
/* A GPU cannot be stopped within a slab, so one has at most this many samples in all its cubes. */
static const int64_t MOST_SLAB_WORK = 1LL << 35;

typedef struct {
    const mc_pass *make_keys, *near_medians, *wide_medians;
} median_passes;

#define PASSES(bits) [(bits) / 8] = {&mc_make_keys##bits, &mc_near_medians##bits, &mc_wide_medians##bits}
static const median_passes passes_by_size[] = {PASSES(8), PASSES(16), PASSES(32), PASSES(64)};

static void describe_keys(mc_dtype dtype, mc_median_slab *slab) {
    int64_t greatest = (int64_t)mc_low_bits(8 * mc_dtypes[dtype].size - 1);
    slab->flip = mc_dtypes[dtype].kind == MC_KIND_UNSIGNED ? ~greatest : 0;
    slab->flip_negative = mc_is_float(dtype) ? greatest : 0;
    mc_scalar infinity = mc_real(INFINITY);
    slab->infinity = mc_is_float(dtype) ? (int64_t)mc_scalar_to_element(&infinity, dtype) : greatest;
}

/* `layout` is the field's, with its axes in the order of memory. */
static mc_status filter_slab(const mc_array *field, const mc_layout *layout, int64_t first, int64_t count,
                             mc_median_slab slab) {
    const mc_view *view = field->view;
    const median_passes *passes = &passes_by_size[mc_dtypes[view->dtype].size];
    int64_t low = MC_MAX(first - slab.reach, 0), members = mc_team_size(view->device);
    slab.planes = MC_MIN(first + count + slab.reach, layout->shape.extent[0]) - low;
    slab.first_plane = first - slab.reach - low;
    slab.medians = (char *)slab.medians + first * slab.rows * slab.length * mc_dtypes[view->dtype].size;

    mc_layout planes = mc_layout_part(layout, 0, low, slab.planes);
    mc_array part = {0}, holder = {0};
    mc_mute_progress();
    mc_status status = mc_array_view(field, &planes, &part);
    if (status == MC_OK) status = mc_array_packed(&part, view->dtype, view->device, &holder, &slab.samples);
    if (status == MC_OK)
        status = mc_run_pass(view->device, passes->make_keys, &slab,
                             (count + 2LL * slab.reach) * slab.key_rows * members);
    mc_unmute_progress();
    if (status == MC_OK)
        status = mc_run_pass(view->device, slab.reach == 1 ? passes->near_medians : passes->wide_medians,
                             &slab, count * slab.rows * members);
    mc_array_release(&holder);
    mc_array_release(&part);
    return status;
}

static mc_status filter(mc_scratch *scratch, const mc_array *field, int reach, mc_array *result) {
    mc_dtype dtype = field->view->dtype;
    mc_order order = mc_row_order(field);
    mc_layout layout = mc_layout_permuted(&field->view->layout, &order);
    const int64_t *extent = layout.shape.extent, border = 2LL * reach, side = border + 1;
    mc_median_slab slab = {.rows = extent[1],
                           .length = extent[2],
                           .key_rows = extent[1] + border,
                           .key_length = mc_ceil_div(extent[2], MC_TILE_LANES) * MC_TILE_LANES + border,
                           .reach = reach};
    MC_TRY(mc_new_samples(scratch->device, extent, &order, dtype, result, &slab.medians));
    if (mc_array_size(field) == 0) return MC_OK;

    describe_keys(dtype, &slab);
    int64_t plane_keys = slab.key_rows * slab.key_length, size = mc_dtypes[dtype].size;
    int64_t planes = KEY_BYTES * mc_array_size(field) / (plane_keys * size) - border;
    planes = MC_MIN(planes, MOST_SLAB_WORK / (side * side * side) / plane_keys);
    planes = MC_MAX(MC_MIN(planes, extent[0]), 1);
    MC_TRY(mc_scratch_take(scratch, (planes + border) * plane_keys, (size_t)size, false, &slab.keys));
    mc_expect_passes(mc_ceil_div(extent[0], planes), 0);
    for (int64_t first = 0; first < extent[0]; first += planes)
        MC_TRY(filter_slab(field, &layout, first, MC_MIN(planes, extent[0] - first), slab));
    return MC_OK;
}

mc_status mc_median_filter(const mc_array *field, int64_t reach, mc_array *out) {
    MC_TRY(mc_field_check(field));
    if (reach < 0 || reach > MC_MAX_MEDIAN_REACH)
        return mc_fail(MC_ERR_ARGUMENT, "the reach must be from 0 to %d samples, got %lld",
                       MC_MAX_MEDIAN_REACH, (long long)reach);
    if (!out) return mc_fail(MC_ERR_ARGUMENT, "the output is NULL");
    mc_scratch scratch = {field->view->device};
    mc_array result = {0};
    mc_status status = mc_scratch_end(&scratch, filter(&scratch, field, (int)reach, &result));
    return mc_array_deliver(status, &result, out);
}
