/* Counts and lists the points of a hash grid near arrays of places. */
#include "array/intrinsic.h"
#include "ordering/primitives.h"
#include "spatial/grid.h"

/* With this many points and places, sorting the places costs less than the cache misses that it saves. */
enum { WORTH_SORTING = 1 << 15 };

static mc_status check_places(const mc_hash_grid *grid, const mc_array *places, mc_array coordinates[3]) {
    MC_TRY(mc_hash_grid_check(grid));
    MC_TRY(mc_array_check(places));
    MC_TRY(mc_array_check_same_device(&grid->grid->arrays[0], places));
    return mc_coordinates(places, coordinates);
}

static mc_status release_coordinates(mc_array coordinates[3], mc_status status) {
    for (int axis = 0; axis < 3; axis++)
        mc_array_release(&coordinates[axis]);
    return status;
}

/* `querying` comes with its grid and its counts. */
static mc_status count_now(mc_scratch *scratch, const mc_array *places, mc_grid_querying *querying) {
    MC_TRY(mc_list_points(scratch, places, &querying->queries));
    int64_t count = querying->queries.count;
    if (MC_MIN(count, querying->grid.count) >= WORTH_SORTING && count <= UINT32_MAX) {
        uint32_t *turns;
        MC_TAKE(scratch, count, turns);
        MC_TRY(mc_sort_by_bucket(scratch, &querying->grid, &querying->queries, NULL, turns));
        querying->turns = turns;
    }
    return MC_RUN_PASS(scratch->device, mc_count_neighbours, count, querying);
}

static mc_status count_stored(const mc_grid *grid, const mc_array *places, const mc_shape *shape,
                              mc_array *counts) {
    mc_scratch scratch = {mc_grid_device(grid)};
    void *data;
    MC_TRY(mc_empty(shape, MC_INT32, scratch.device, counts));
    MC_TRY(mc_array_writable_data(counts, &data));
    return mc_scratch_end(&scratch,
                          count_now(&scratch, places, &(mc_grid_querying){grid->view, .counts = data}));
}

static mc_status count_lazily(const mc_grid *grid, const mc_array *coordinates, mc_array *counts) {
    mc_intrinsic_call call = {&mc_grid_count_intrinsic, &grid->view, .dtypes = {MC_INT32}};
    for (int n = 0; n < MC_GRID_ARRAYS; n++)
        call.arrays[n] = &grid->arrays[n];
    for (int axis = 0; axis < 3; axis++)
        call.operands[axis].array = &coordinates[axis];
    return mc_express_intrinsic(&call, &counts);
}

mc_status mc_hash_grid_count(const mc_hash_grid *grid, const mc_array *places, mc_array *counts) {
    mc_array coordinates[3] = {0}, result = {0};
    MC_TRY(check_places(grid, places, coordinates));
    mc_status status = mc_is_implicit(places)
                           ? count_lazily(grid->grid, coordinates, &result)
                           : count_stored(grid->grid, places, mc_array_shape(coordinates), &result);
    return mc_array_deliver(release_coordinates(coordinates, status), &result, counts);
}

static mc_status list(mc_scratch *scratch, const mc_grid *grid, const mc_array *places, mc_array *starts,
                      mc_array *indices) {
    mc_grid_querying querying = {grid->view};
    int64_t count = mc_array_size(places) / 3, total;
    MC_TRY(mc_new_rows(scratch->device, count + 1, 0, MC_INT32, starts, &querying.counts));
    MC_TRY(count_now(scratch, places, &querying));
    MC_TRY(mc_exclusive_scan(scratch->device, querying.counts, count, querying.counts, &total));
    if (total > INT32_MAX)
        return mc_fail(MC_ERR_UNSUPPORTED, "%lld neighbours are too many to list at once", (long long)total);
    MC_TRY(mc_new_rows(scratch->device, total, 0, MC_INT32, indices, &querying.indices));
    return MC_RUN_PASS(scratch->device, mc_list_neighbours, total > 0 ? count : 0, &querying);
}

mc_status mc_hash_grid_near(const mc_hash_grid *grid, const mc_array *places, mc_array *starts,
                            mc_array *indices) {
    mc_array coordinates[3] = {0}, own_starts = {0}, own_indices = {0};
    MC_TRY(release_coordinates(coordinates, check_places(grid, places, coordinates)));
    mc_scratch scratch = {mc_grid_device(grid->grid)};
    mc_status status =
        mc_scratch_end(&scratch, list(&scratch, grid->grid, places, &own_starts, &own_indices));
    return mc_array_deliver(mc_array_deliver(status, &own_starts, starts), &own_indices, indices);
}
