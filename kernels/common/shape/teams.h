/* A pass over rows gives each a team of indices: one on the CPU, whose loops then run in vectors, and a warp
 * on a GPU, whose reads and writes then lie side by side. Index n is member n % MC_TEAM of team n / MC_TEAM,
 * and takes every MC_TEAM-th item. The host runs it by MC_RUN_TEAMS. All members must make each call here. */
#pragma once
#include "kernels/common/shape/bit_rows.h"

/* The value that a member has, or the one whose number differs by the bits of `apart`; a bit for each member
 * that has a true one; and a wait for the stores of all. */
#ifdef __CUDACC_RTC__
enum { MC_TEAM = MC_WARP };
#define MC_OF_MEMBER(value, member) __shfl_sync(~0U, value, member)
#define MC_OF_PARTNER(value, apart) __shfl_xor_sync(~0U, value, apart)
#define MC_TEAM_VOTES(value) __ballot_sync(~0U, value)
#define MC_MEET_TEAM() __syncwarp()
#else
enum { MC_TEAM = 1 };
#define MC_OF_MEMBER(value, member) ((void)(member), value)
#define MC_OF_PARTNER(value, apart) (value)
#define MC_TEAM_VOTES(value) ((uint32_t)(value))
#define MC_MEET_TEAM() ((void)0)
#endif

/* Gives every member `combined`, an expression in `own` and `other`, over the whole team. */
#define MC_TEAM_FOLD(name, type, combined)                 \
    MC_INLINE type name(type own) {                        \
        MC_UNROLL                                          \
        for (int apart = 1; apart < MC_TEAM; apart *= 2) { \
            type other = MC_OF_PARTNER(own, apart);        \
            own = combined;                                \
        }                                                  \
        return own;                                        \
    }
MC_TEAM_FOLD(mc_team_bits, uint32_t, own | other)
MC_TEAM_FOLD(mc_team_sum, uint64_t, own + other)
MC_TEAM_FOLD(mc_team_most, uint64_t, MC_MAX(own, other))
