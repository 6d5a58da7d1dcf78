/* The memory of a method that works cell by cell. It follows the surface, so a stream cannot plan it. */
#pragma once
#include "core/scratch.h"

typedef struct {
    mc_scratch scratch;
    size_t budget, taken; /* a budget of 0 is none */
    bool is_over_budget;  /* which is why a call has failed */
} mc_workspace;

/* Counts memory that is taken elsewhere. */
static inline mc_status mc_workspace_count(mc_workspace *space, size_t bytes) {
    space->taken += bytes;
    space->is_over_budget = space->budget && space->taken > space->budget;
    return space->is_over_budget ? mc_fail(MC_ERR_MEMORY, "the surface needs more than its share of memory")
                                 : MC_OK;
}

static inline mc_status mc_workspace_take(mc_workspace *space, int64_t count, size_t item_size,
                                          void *pointer) {
    MC_TRY(mc_workspace_count(space, (size_t)count * item_size));
    return mc_scratch_take(&space->scratch, count, item_size, false, pointer);
}

/* Returns from the calling function on failure. */
#define MC_TAKE_WORKSPACE(space, count, pointer) \
    MC_TRY(mc_workspace_take(space, count, sizeof *(pointer), &(pointer)))

/* The bytes for work that is done in batches: enough to fill a GPU, or to stay in the CPU's caches. */
static inline size_t mc_workspace_batch_bytes(const mc_workspace *space) {
    int threads = 1;
    (void)mc_get_threads(&threads);
    size_t ample = space->scratch.device == MC_CPU ? (size_t)threads << 22 : (size_t)1 << 28;
    return space->budget && space->budget / 8 < ample ? space->budget / 8 : ample;
}
