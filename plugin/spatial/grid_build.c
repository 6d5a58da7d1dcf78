/* Chooses a hash grid's cells, and sorts the points into them. A GPU is waited for once, for their box. */
#include "core/threads.h"
#include "ordering/primitives.h"
#include "spatial/grid.h"

enum {
    FINEST_CUT = 4,       /* cells along x in a radius, where there are points enough to fill them */
    CELLS_PER_POINT = 4,  /* beyond which cells are hashed */
    PLACES_PER_POINT = 2, /* in the table that they are hashed to */
    BUILD_PASSES = 8
};

/* A little over a radius, so that rounding does not make a query reach a fourth row. */
static const double CELL_WIDTH = 1 + 0x1p-20;

/* Their squares are far from overflow and underflow. */
static const double SHORTEST = 1e-150, LONGEST = 1e150;

typedef struct {
    double low[3], high[3];
} box;

mc_status mc_grid_check_source(const mc_array *points, const mc_hash_grid_options *options) {
    MC_TRY(mc_array_check(points));
    const mc_shape *shape = mc_array_shape(points);
    if (shape->ndim != 2 || shape->extent[1] != 3)
        return mc_fail(MC_ERR_SHAPE, "points have the shape {n, 3}, got an %s", mc_show_array(points).text);
    if (shape->extent[0] > INT32_MAX)
        return mc_fail(MC_ERR_UNSUPPORTED, "a grid holds at most %d points, got an %s", INT32_MAX,
                       mc_show_array(points).text);
    if (!options) return mc_fail(MC_ERR_ARGUMENT, "the options are NULL");
    if (!(options->radius >= SHORTEST && options->radius <= LONGEST))
        return mc_fail(MC_ERR_ARGUMENT, "the radius must be from %g to %g, got %g", SHORTEST, LONGEST,
                       options->radius);
    for (int axis = 0; axis < 3; axis++) {
        double period = options->period[axis];
        if (period != 0 && !(period >= SHORTEST))
            return mc_fail(MC_ERR_ARGUMENT, "a period must be at least %g, or 0 for none, got %g", SHORTEST,
                           period);
    }
    return MC_OK;
}

mc_status mc_list_points(mc_scratch *scratch, const mc_array *points, mc_point_list *list) {
    *list = (mc_point_list){NULL, mc_array_size(points) / 3, points->view->dtype == MC_FLOAT32};
    return mc_scratch_read(scratch, points, list->is_float32 ? MC_FLOAT32 : MC_FLOAT64, &list->rows);
}

static mc_status bound(mc_scratch *scratch, const mc_point_list *points, box *bounds) {
    *bounds = (box){0};
    if (points->count == 0) return MC_OK;
    mc_surveying surveying = {*points};
    mc_point_survey survey;
    MC_TAKE_ZEROS(scratch, 1, surveying.survey);
    MC_TRY(MC_RUN_PASS(scratch->device, mc_survey_points, mc_ceil_div(points->count, MC_SURVEYED_RUN),
                       &surveying));
    MC_READ_BACK(scratch->device, &survey, surveying.survey, 1);
    if (survey.from_first_bad)
        return mc_fail(MC_ERR_ARGUMENT, "point %lld of %lld is not finite",
                       (long long)(points->count - (int64_t)survey.from_first_bad + 1),
                       (long long)points->count);
    for (int axis = 0; axis < 3; axis++) {
        bounds->low[axis] = -mc_number_of_rank(survey.negated_low[axis]);
        bounds->high[axis] = mc_number_of_rank(survey.high[axis]);
    }
    return MC_OK;
}

static double count_cells(const mc_grid_view *grid) {
    double cells = 1;
    for (int axis = 0; axis < 3; axis++)
        cells *= (double)((uint64_t)grid->high[axis] - (uint64_t)grid->low[axis]) + 1;
    return cells;
}

static void cut_into_cells(const box *bounds, int cuts_along_x, mc_grid_view *grid) {
    for (int axis = 0; axis < 3; axis++) {
        double half = grid->half_period[axis];
        grid->cells_per_unit[axis] = (axis == 0 ? cuts_along_x : 1) / (CELL_WIDTH * grid->radius);
        grid->low[axis] = mc_grid_cell(grid, axis, isfinite(half) ? -half : bounds->low[axis]);
        grid->high[axis] = mc_grid_cell(grid, axis, isfinite(half) ? half : bounds->high[axis]);
    }
}

static mc_grid_view lay_out(int64_t count, const box *bounds, const mc_hash_grid_options *options) {
    mc_grid_view grid = {.count = count, .radius = options->radius};
    for (int axis = 0; axis < 3; axis++)
        grid.half_period[axis] = options->period[axis] > 0 ? options->period[axis] / 2 : INFINITY;
    for (int cuts = FINEST_CUT; cuts >= 1; cuts /= 2) {
        cut_into_cells(bounds, cuts, &grid);
        if (count_cells(&grid) <= (double)count) return grid;
    }
    if (count_cells(&grid) > (double)MC_MIN(CELLS_PER_POINT * count + MC_GRID_BLOCK, INT32_MAX))
        grid.hashed_places = MC_MIN(PLACES_PER_POINT * count + 1, INT32_MAX);
    return grid;
}

static int64_t count_buckets(const mc_grid_view *grid) {
    return grid->hashed_places ? grid->hashed_places + MC_GRID_BLOCK - 1 : (int64_t)count_cells(grid);
}

mc_status mc_sort_by_bucket(mc_scratch *scratch, const mc_grid_view *grid, const mc_point_list *points,
                            uint32_t *buckets, uint32_t *order) {
    mc_bucketing bucketing = {*grid, *points};
    MC_TAKE(scratch, points->count, bucketing.buckets);
    MC_TRY(MC_RUN_PASS(scratch->device, mc_find_buckets, points->count, &bucketing));
    return mc_sort_keys32(scratch->device, bucketing.buckets, NULL, points->count,
                          mc_bits_below(count_buckets(grid)), buckets, order);
}

static mc_status build(mc_scratch *scratch, const mc_array *source, const mc_hash_grid_options *options,
                       mc_array *arrays, mc_grid_view *grid) {
    mc_device device = scratch->device;
    mc_point_list points;
    box bounds;
    MC_TRY(mc_list_points(scratch, source, &points));
    MC_TRY(bound(scratch, &points, &bounds));
    *grid = lay_out(points.count, &bounds, options);

    uint32_t *order, *buckets;
    MC_TAKE(scratch, points.count, buckets);
    MC_TRY(mc_new_rows(device, points.count, 0, MC_INT32, &arrays[MC_GRID_ORDER], &order));
    MC_TRY(mc_sort_by_bucket(scratch, grid, &points, buckets, order));
    grid->order = order;

    mc_start_finding finding = {buckets, points.count, count_buckets(grid) + 1};
    MC_TRY(mc_new_rows(device, finding.start_count, 0, MC_INT32, &arrays[MC_GRID_STARTS], &finding.starts));
    MC_TRY(MC_RUN_PASS(device, mc_find_starts, mc_ceil_div(finding.start_count, MC_RUN), &finding));

    mc_slot_filling filling = {*grid, points};
    int64_t slots = points.count + MC_GRID_LANES;
    MC_TRY(mc_new_rows(device, 3 * slots, 0, MC_FLOAT64, &arrays[MC_GRID_COORDINATES], &filling.coordinates));
    return MC_RUN_PASS(device, mc_fill_slots, slots, &filling);
}

mc_status mc_grid_build(const mc_array *points, const mc_hash_grid_options *options,
                        mc_array arrays[MC_GRID_ARRAYS], mc_grid_view *view) {
    MC_TRY(mc_grid_check_source(points, options));
    mc_expect_passes(BUILD_PASSES, 0);
    mc_scratch scratch = {points->view->device};
    return mc_scratch_end(&scratch, build(&scratch, points, options, arrays, view));
}
