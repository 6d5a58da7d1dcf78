/* Sets that many threads join at once. A parent never comes after its child, so a set's root is its lowest
 * member, whatever the order. Start with each as its own parent. */
#pragma once
#include "kernels/common/core/atomics.h"

/* Halves the path as it goes. That writes only to what is no root, and any ancestor will do there. */
MC_INLINE uint32_t mc_find_root(uint32_t *parents, uint32_t member) {
    for (;;) {
        uint32_t parent = MC_PEEK(parents + member), grandparent = MC_PEEK(parents + parent);
        if (parent == grandparent) return parent;
        MC_POKE(parents + member, grandparent);
        member = grandparent;
    }
}

/* Gives what was the root of both. */
MC_INLINE uint32_t mc_join_sets(uint32_t *parents, uint32_t a, uint32_t b) {
    for (;;) {
        a = mc_find_root(parents, a);
        b = mc_find_root(parents, b);
        uint32_t low = MC_MIN(a, b), high = MC_MAX(a, b);
        if (low == high || mc_atomic_cas_uint32(parents + high, high, low) == high) return low;
    }
}
