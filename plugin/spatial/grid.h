/* Hash grids from the inside. One never changes once it is made. */
#pragma once
#include "array/array.h"
#include "core/scratch.h"
#include "kernels/common/spatial/grid_passes.h"

/* The places of the arrays, as in mc_grid_view. */
enum { MC_GRID_STARTS, MC_GRID_ORDER, MC_GRID_COORDINATES };

typedef struct mc_grid {
    mc_array arrays[MC_GRID_ARRAYS];
    mc_grid_view view;
} mc_grid;

static inline mc_device mc_grid_device(const mc_grid *grid) { return grid->arrays[0].view->device; }

mc_status mc_hash_grid_check(const mc_hash_grid *grid);
/* What can be told without reading the points. */
mc_status mc_grid_check_source(const mc_array *points, const mc_hash_grid_options *options);

/* The caller releases the arrays, also after a failure. */
mc_status mc_grid_build(const mc_array *points, const mc_hash_grid_options *options,
                        mc_array arrays[MC_GRID_ARRAYS], mc_grid_view *view);

/* Reads points of shape (..., 3), for as long as the arena lasts. */
mc_status mc_list_points(mc_scratch *scratch, const mc_array *points, mc_point_list *list);
/* `order` becomes that of the points by bucket, and `buckets`, unless it is NULL, their buckets in that
 * order. */
mc_status mc_sort_by_bucket(mc_scratch *scratch, const mc_grid_view *grid, const mc_point_list *points,
                            uint32_t *buckets, uint32_t *order);
