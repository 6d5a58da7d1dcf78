/* A tile is 32 samples that one team works on in step. Each member has MC_OWN_LANES of them, side by side. */
#pragma once
#include "kernels/common/shape/bit_rows.h"

enum { MC_TILE_LANES = MC_GPU_TEAM, MC_OWN_LANES = MC_TILE_LANES / MC_TEAM };

/* For a short body. Unrolled, its few vectors stay in registers. */
#if defined(__CUDACC_RTC__) || defined(MC_SHORT_BUILD) || defined(__clang__)
#define MC_EACH_LANE(lane) for (int lane = 0; lane < MC_OWN_LANES; lane++)
#else
#define MC_EACH_LANE(lane) _Pragma("GCC unroll 4") for (int lane = 0; lane < MC_OWN_LANES; lane++)
#endif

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

/* The bits that any member has set. All of them must call it. */
MC_INLINE uint32_t mc_team_bits(uint32_t bits) {
#ifdef __CUDACC_RTC__
    MC_UNROLL
    for (int apart = 1; apart < MC_TEAM; apart *= 2)
        bits |= __shfl_xor_sync(~0U, bits, apart);
#endif
    return bits;
}
