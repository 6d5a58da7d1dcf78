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
