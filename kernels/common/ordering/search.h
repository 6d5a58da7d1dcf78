/* Binary search of sorted elements, where they lie, for values of any type. */
#pragma once
#include "kernels/common/array/rounding.h"
#include "kernels/common/core/atomics.h"
#include "kernels/common/core/pass.h"

typedef struct {
    const void *sorted, *values;
    int sorted_type, value_type; /* MC_STORED_ numbers */
    int64_t length, stride;
    bool right;
    int64_t *places;
    uint64_t *disorder; /* how many elements there are from the first that is below the one before it */
} mc_sorted_search;

/* What rounding an element to `nearest` has lost, which only a 64-bit integer can. */
MC_INLINE double mc_lost_in_rounding(int type, const void *data, int64_t at, double nearest) {
    if (type != MC_STORED_INT64 && type != MC_STORED_UINT64) return 0;
    uint64_t word = ((const uint64_t *)data)[at], low = (uint32_t)word;
    double high = type == MC_STORED_INT64 ? (double)(int64_t)(word - low) : (double)(word - low);
    return (double)low - (nearest - high);
}

/* Whether the value goes after an element. NaN comes last. */
MC_INLINE bool mc_goes_after(const mc_sorted_search *a, int type, int64_t place, double value, double lost) {
    double element = mc_stored_as_double(type, a->sorted, place * a->stride);
    if (value != value) return a->right || element == element;
    if (element != value) return element < value;
    double own = mc_lost_in_rounding(type, a->sorted, place * a->stride, element);
    return a->right ? own <= lost : own < lost;
}

MC_INLINE int64_t mc_count_before(const mc_sorted_search *a, int type, double value, double lost) {
    int64_t first = 0;
    for (int64_t left = a->length + 1; left > 1; left -= left / 2)
        first += left / 2 & -(int64_t)mc_goes_after(a, type, first + left / 2 - 1, value, lost);
    return first;
}

/* Each type has its own loop. */
#define MC_SEARCH_CASE(ID, ...) \
    case MC_STORED_##ID: a->places[index] = 1 + mc_count_before(a, MC_STORED_##ID, value, lost); break;

MC_PASS(mc_search_value, mc_sorted_search, 64) {
    double value = mc_stored_as_double(a->value_type, a->values, index);
    double lost = mc_lost_in_rounding(a->value_type, a->values, index, value);
    switch (a->sorted_type) { MC_TYPES(MC_SEARCH_CASE, ) }
}

/* Of the elements after a run's first, up to the next run's first. */
MC_INLINE uint64_t mc_disorder_in_run(const mc_sorted_search *a, int type, int64_t run) {
    for (int64_t place = run * MC_RUN; place < mc_run_end(run, MC_RUN, a->length - 1); place++) {
        int64_t next = (place + 1) * a->stride;
        double value = mc_stored_as_double(type, a->sorted, next);
        if (!mc_goes_after(a, type, place, value, mc_lost_in_rounding(type, a->sorted, next, value)))
            return (uint64_t)(a->length - 1 - place);
    }
    return 0;
}

#define MC_DISORDER_CASE(ID, ...) \
    case MC_STORED_##ID: disorder = mc_disorder_in_run(a, MC_STORED_##ID, index); break;

/* It needs `right`, which lets equals pass. */
MC_PASS(mc_find_disorder, mc_sorted_search, MC_RUN) {
    uint64_t disorder = 0;
    switch (a->sorted_type) { MC_TYPES(MC_DISORDER_CASE, ) }
    if (disorder > MC_PEEK(a->disorder)) mc_atomic_max_uint64(a->disorder, disorder);
}
