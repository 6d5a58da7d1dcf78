/* The passes that build a hash grid, and those that query it at stored points. */
#pragma once
#include "kernels/common/core/pass.h"
#include "kernels/common/core/ranks.h"
#include "kernels/common/spatial/grid_near.h"

typedef struct {
    const void *rows; /* of x, y and z */
    int64_t count;
    bool is_float32;
} mc_point_list;

MC_INLINE double mc_listed_coordinate(const mc_point_list *points, int64_t index, int axis) {
    return points->is_float32 ? (double)((const float *)points->rows)[3 * index + axis]
                              : ((const double *)points->rows)[3 * index + axis];
}

/* For a pass that takes the points in the given order, and has come to `turn`. */
MC_INLINE void mc_fetch_ahead(const mc_point_list *points, const uint32_t *order, int64_t turn) {
#ifndef __CUDACC_RTC__
    enum { AHEAD = 16 };
    size_t row_size = 3 * (points->is_float32 ? sizeof(float) : sizeof(double));
    if (turn + AHEAD < points->count)
        MC_PREFETCH((const char *)points->rows + order[turn + AHEAD] * row_size);
#endif
}

/* Maxima, which start from zeros. */
typedef struct {
    uint64_t negated_low[3], high[3]; /* ranks */
    uint64_t from_first_bad;          /* how many points there are from the first that is not finite on */
} mc_point_survey;

typedef struct {
    mc_point_list points;
    mc_point_survey *survey;
} mc_surveying;

enum { MC_SURVEYED_RUN = 128 };

MC_PASS(mc_survey_points, mc_surveying, MC_SURVEYED_RUN) {
    double low[3] = {INFINITY, INFINITY, INFINITY}, high[3] = {-INFINITY, -INFINITY, -INFINITY};
    int64_t count = a->points.count, first_bad = count;
    for (int64_t n = mc_run_end(index, MC_SURVEYED_RUN, count) - 1; n >= index * MC_SURVEYED_RUN; n--) {
        MC_UNROLL
        for (int axis = 0; axis < 3; axis++) {
            double coordinate = mc_listed_coordinate(&a->points, n, axis);
            low[axis] = MC_MIN(low[axis], coordinate);
            high[axis] = MC_MAX(high[axis], coordinate);
            if (!(fabs(coordinate) < INFINITY)) first_bad = n;
        }
    }
    MC_UNROLL
    for (int axis = 0; axis < 3; axis++) {
        mc_raise_to(&a->survey->negated_low[axis], mc_rank_of_number(-low[axis]));
        mc_raise_to(&a->survey->high[axis], mc_rank_of_number(high[axis]));
    }
    mc_raise_to(&a->survey->from_first_bad, (uint64_t)(count - first_bad));
}

typedef struct {
    mc_grid_view grid;
    mc_point_list points;
    uint32_t *buckets;
} mc_bucketing;

/* A point outside the grid's cells, which a query may be, gets the nearest one's. */
MC_PASS(mc_find_buckets, mc_bucketing, 8) {
    int64_t cell[3];
    MC_UNROLL
    for (int axis = 0; axis < 3; axis++) {
        double wrapped =
            mc_central_image(mc_listed_coordinate(&a->points, index, axis), a->grid.half_period[axis]);
        int64_t own = mc_grid_cell(&a->grid, axis, wrapped);
        cell[axis] = MC_MAX(MC_MIN(own, a->grid.high[axis]), a->grid.low[axis]);
    }
    a->buckets[index] = mc_grid_bucket(&a->grid, cell);
}

typedef struct {
    mc_grid_view grid;
    mc_point_list points;
    double *coordinates;
} mc_slot_filling;

/* It runs for the spare slots too. */
MC_PASS(mc_fill_slots, mc_slot_filling, 8) {
    mc_fetch_ahead(&a->points, a->grid.order, index);
    MC_UNROLL
    for (int axis = 0; axis < 3; axis++) {
        double given =
            index < a->grid.count ? mc_listed_coordinate(&a->points, a->grid.order[index], axis) : 0;
        a->coordinates[axis * (a->grid.count + MC_GRID_LANES) + index] =
            mc_central_image(given, a->grid.half_period[axis]);
    }
}

typedef struct {
    const uint32_t *buckets; /* of each slot */
    int64_t slot_count, start_count;
    uint32_t *starts;
} mc_start_finding;

/* The first slot from `first` on whose bucket is `wanted` or later, or `end`. */
MC_INLINE int64_t mc_first_slot_of(const uint32_t *buckets, int64_t first, int64_t end, int64_t wanted) {
    if (first == end) return end;
    for (int64_t left = end - first; left > 1; left -= left / 2)
        first += buckets[first + left / 2 - 1] < wanted ? left / 2 : 0;
    return first + (buckets[first] < wanted);
}

/* By searching, so that no index has more to do for a crowded bucket or a long gap. */
MC_PASS(mc_find_starts, mc_start_finding, 8 * MC_RUN) {
    int64_t bucket = index * MC_RUN, end_bucket = mc_run_end(index, MC_RUN, a->start_count);
    int64_t first = mc_first_slot_of(a->buckets, 0, a->slot_count, bucket);
    int64_t end = mc_first_slot_of(a->buckets, 0, a->slot_count, end_bucket);
    for (; bucket < end_bucket; bucket++)
        a->starts[bucket] = (uint32_t)mc_first_slot_of(a->buckets, first, end, bucket);
}

typedef struct {
    mc_grid_view grid;
    mc_point_list queries;
    const uint32_t *turns; /* the queries in the order of their buckets, or NULL */
    uint32_t *counts;      /* by query; for listing, where the list of each starts */
    int32_t *indices;
} mc_grid_querying;

/* Gives the query's number. */
MC_INLINE int64_t mc_take_query(const mc_grid_querying *a, int64_t index, double at[3]) {
    if (a->turns) mc_fetch_ahead(&a->queries, a->turns, index);
    int64_t query = a->turns ? a->turns[index] : index;
    MC_UNROLL
    for (int axis = 0; axis < 3; axis++)
        at[axis] = mc_listed_coordinate(&a->queries, query, axis);
    return query;
}

MC_PASS(mc_count_neighbours, mc_grid_querying, 256) {
    double at[3];
    int64_t query = mc_take_query(a, index, at);
    a->counts[query] = mc_count_near(&a->grid, at);
}

MC_PASS(mc_list_neighbours, mc_grid_querying, 256) {
    double at[3];
    int32_t *next = a->indices + a->counts[mc_take_query(a, index, at)];
    mc_grid_walk walk;
    mc_start_grid_walk(&a->grid, at, &walk);
    for (mc_grid_stretch stretch; mc_next_stretch(&a->grid, &walk, &stretch);)
        for (uint32_t left = stretch.found; left; left &= left - 1)
            *next++ = (int32_t)a->grid.order[stretch.first + mc_first_bit(left)];
}
