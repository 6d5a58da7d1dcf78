#include "core/counters.h"

#include "core/memory.h"

#include <stdatomic.h>

static _Atomic int64_t launches, compilations;

void mc_count_launch(void) { atomic_fetch_add_explicit(&launches, 1, memory_order_relaxed); }
void mc_count_compilation(void) { atomic_fetch_add_explicit(&compilations, 1, memory_order_relaxed); }

void mc_get_stats(mc_stats *stats) {
    mc_memory_stats(stats);
    stats->launches = launches;
    stats->compilations = compilations;
}
