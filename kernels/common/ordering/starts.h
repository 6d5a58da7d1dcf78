/* What the host and kernels/cuda/ordering/starts.cuh must agree on. */
#pragma once
#include "kernels/common/core/launch.h"

enum { MC_MOST_SIZE_LISTS = 2, MC_STARTS_PER_THREAD = 4, MC_STARTS_TILE = MC_STARTS_PER_THREAD * MC_THREADS };

/* Lists of `count` sizes, and where their `count` + 1 starts go. */
typedef struct {
    int lists;
    int64_t count;
    const uint32_t *sizes[MC_MOST_SIZE_LISTS];
    uint32_t *starts[MC_MOST_SIZE_LISTS];
} mc_size_lists;

typedef struct {
    mc_size_lists of;
    int spans;           /* in each list */
    int64_t span_length; /* in whole tiles */
    uint64_t *totals;    /* of each list, and then of each span */
} mc_starts_request;
