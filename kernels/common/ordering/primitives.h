/* The passes of plugin/ordering/primitives.c. */
#pragma once
#include "kernels/common/core/pass.h"

typedef struct {
    void *words;
    uint64_t value;
} mc_filling;

MC_PASS(mc_fill_each32, mc_filling, 1) { ((uint32_t *)a->words)[index] = (uint32_t)a->value; }
MC_PASS(mc_fill_each64, mc_filling, 1) { ((uint64_t *)a->words)[index] = a->value; }

/* The last run is short or empty, and ends with the total. */
typedef struct {
    const uint32_t *sizes;
    int64_t count;
    uint64_t *totals; /* of each run; then their running sums */
    uint32_t *starts;
} mc_size_scan;

MC_PASS(mc_total_sizes, mc_size_scan, MC_RUN) {
    uint64_t total = 0;
    for (int64_t at = index * MC_RUN, end = mc_run_end(index, MC_RUN, a->count); at < end; at++)
        total += a->sizes[at];
    a->totals[index] = total;
}

MC_PASS(mc_write_starts, mc_size_scan, MC_RUN) {
    uint32_t start = index > 0 ? (uint32_t)a->totals[index - 1] : 0;
    for (int64_t at = index * MC_RUN, end = mc_run_end(index, MC_RUN, a->count); at < end; at++) {
        uint32_t size = a->sizes[at];
        a->starts[at] = start;
        start += size;
    }
    if (index == a->count / MC_RUN) a->starts[a->count] = start;
}

/* Each run of `count` rows becomes one result. */
typedef struct {
    const void *rows;
    int64_t count;
    int columns;
    void *results;
} mc_folding;

MC_PASS(mc_sum_run, mc_folding, MC_RUN) {
    for (int column = 0; column < a->columns; column++) {
        double sum = 0;
        for (int64_t row = index * MC_RUN, end = mc_run_end(index, MC_RUN, a->count); row < end; row++)
            sum += ((const double *)a->rows)[row * a->columns + column];
        ((double *)a->results)[index * a->columns + column] = sum;
    }
}

/* A result is two points, so the same pass bounds the results. */
MC_PASS(mc_bound_run, mc_folding, 3 * MC_RUN) {
    MC_UNROLL
    for (int axis = 0; axis < 3; axis++) {
        float least = INFINITY, most = -INFINITY;
        bool has_nan = false;
        for (int64_t row = index * MC_RUN, end = mc_run_end(index, MC_RUN, a->count); row < end; row++) {
            float value = ((const float *)a->rows)[3 * row + axis];
            least = MC_MIN(least, value);
            most = MC_MAX(most, value);
            has_nan |= value != value;
        }
        ((float *)a->results)[6 * index + axis] = has_nan ? NAN : least;
        ((float *)a->results)[6 * index + 3 + axis] = has_nan ? NAN : most;
    }
}
