/* A tile is 32 samples that one team works on in step. Each member has MC_OWN_LANES of them, side by side. */
#pragma once
#include "kernels/common/shape/teams.h"

enum { MC_TILE_LANES = MC_WARP, MC_OWN_LANES = MC_TILE_LANES / MC_TEAM };

/* For a short body. Unrolled, its few vectors stay in registers. */
#ifdef __CUDACC_RTC__
#define MC_EACH_OF(n, count) MC_UNROLL for (int n = 0; n < (count); n++)
#elif defined(MC_SHORT_BUILD) || defined(__clang__)
#define MC_EACH_OF(n, count) for (int n = 0; n < (count); n++)
#else
#define MC_EACH_OF(n, count) _Pragma("GCC unroll 4") for (int n = 0; n < (count); n++)
#endif
#define MC_EACH_LANE(lane) MC_EACH_OF(lane, MC_OWN_LANES)

/* A thread that walks along a line has nothing else to do while it waits for memory, even on a GPU. */
MC_INLINE void mc_fetch_ahead(const void *address) {
#ifdef __CUDACC_RTC__
    asm volatile("prefetch.L1 [%0];" : : "l"(address));
#else
    __builtin_prefetch(address);
#endif
}

/* How many of a member's lanes lie before `end`, if its first is at `first`. */
MC_INLINE int mc_lanes_before(int64_t first, int64_t end) {
    return (int)MC_MAX(MC_MIN(end - first, (int64_t)MC_OWN_LANES), 0);
}
