/* What the MC_BLOCK threads of a block do together, as far as both devices do it alike.
 *
 * A scan has one order everywhere. Within each group of MC_GROUP threads it goes by halves (Sklansky,
 * "Conditional-sum addition logic", 1960), and the groups' totals then meet from left to right. */
#pragma once
#include "kernels/common/core/base.h"

enum { MC_GROUP = 32 };

/* How many keys a stable sort puts before that of `lane`. NaN comes last. */
#define MC_DEFINE_RANK(name, T)                                                 \
    MC_INLINE int name(const T *keys, int lane) {                               \
        const T own = keys[lane];                                               \
        int rank = 0;                                                           \
        for (int other = 0; other < MC_BLOCK; other++) {                        \
            const T key = keys[other];                                          \
            bool is_less = (key < own) | ((own != own) & (key == key));         \
            rank += is_less | (((key == own) | (own != own)) & (other < lane)); \
        }                                                                       \
        return rank;                                                            \
    }

/* Who has used an element of a shared array, and how, since a barrier. From the top: that barrier's number,
 * which counts from 1; the lane, or all ones for several; and the ways. */
typedef uint64_t mc_mark;
enum { MC_BY_LOAD = 1, MC_BY_STORE = 2, MC_BY_ATOMIC = 4, MC_ALL_WAYS = 7 };
enum { MC_MARK_LANE_SHIFT = 3, MC_SEVERAL_LANES = 0x3ff8, MC_MARK_BARRIER_SHIFT = 14 };

MC_INLINE mc_mark mc_mark_after_use(mc_mark mark, uint64_t barrier, int lane, int way) {
    mc_mark own = barrier << MC_MARK_BARRIER_SHIFT | (mc_mark)lane << MC_MARK_LANE_SHIFT | (mc_mark)way;
    if (mark >> MC_MARK_BARRIER_SHIFT != barrier) return own;
    return mark | own | ((mark ^ own) & MC_SEVERAL_LANES ? MC_SEVERAL_LANES : 0);
}

/* False if several threads have used it, unless all have only read it or all have used atomics. */
MC_INLINE bool mc_is_orderly(mc_mark mark) {
    int ways = (int)(mark & MC_ALL_WAYS);
    return (mark & MC_SEVERAL_LANES) != MC_SEVERAL_LANES || ways == MC_BY_LOAD || ways == MC_BY_ATOMIC;
}
