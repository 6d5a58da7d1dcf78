/* The walk that closest points and rays share: nearest child first, until nothing left can beat the best.
 *
 * Leads are in float64, where no square of a float32 overflows or vanishes. A CPU takes a node's children
 * in the lanes of vectors, and a GPU one after another, with the same bits. */
#pragma once
#include "kernels/common/spatial/doubles.h"
#include "kernels/common/spatial/tree.h"

/* A child that waits is one word:  | the top half of its lead's bits | the child |
 * Its lead is how much further it is than the tree's own box, which keeps far queries precise. Dropping bits
 * makes it no larger, and such words order as their leads do, with NaN last. */
MC_INLINE uint64_t mc_waiting(double lead, uint32_t child) {
    uint64_t bits;
    memcpy(&bits, &lead, sizeof bits);
    return bits >> 32 << 32 | child;
}

/* No word above this can beat an answer with that lead. */
MC_INLINE uint64_t mc_search_limit(double lead) { return mc_waiting(MC_MIN(lead, 0x1p1023), ~0U); }

#define MC_SEARCH_OVER (~0U) /* as a child; it passes for a leaf */

MC_INLINE uint32_t mc_search_pop(const uint64_t *stack, int *top, uint64_t limit) {
    while (*top > 0) {
        uint64_t next = stack[--*top];
        if (next <= limit) return (uint32_t)next;
    }
    return MC_SEARCH_OVER;
}

MC_INLINE void mc_order_pair(uint64_t *a, uint64_t *b) {
    uint64_t first = *a, second = *b;
    *a = MC_MIN(first, second);
    *b = MC_MAX(first, second);
}

/* Gives the child to visit next, and leaves the others on the stack. */
MC_INLINE uint32_t mc_search_choose(uint64_t words[MC_TREE_WIDTH], uint64_t *stack, int *top,
                                    uint64_t limit) {
    mc_order_pair(&words[0], &words[1]);
    mc_order_pair(&words[2], &words[3]);
    mc_order_pair(&words[0], &words[2]);
    if (words[0] > limit) return mc_search_pop(stack, top, limit);
    mc_order_pair(&words[1], &words[3]);
    mc_order_pair(&words[1], &words[2]);
    MC_UNROLL
    for (int n = MC_TREE_WIDTH - 1; n > 0; n--) {
#ifdef __CUDACC_RTC__
        if (words[n] <= limit) stack[(*top)++] = words[n];
#else /* a store costs less than a branch that cannot be foreseen */
        stack[*top] = words[n];
        *top += words[n] <= limit;
#endif
    }
    return (uint32_t)words[0];
}

MC_INLINE uint32_t mc_search_descend(const mc_tree_node *node, const mc_doubles *leads, uint64_t *stack,
                                     int *top, uint64_t limit) {
    const mc_children children = node->children;
    double each[MC_TREE_WIDTH];
    uint64_t words[MC_TREE_WIDTH];
    memcpy(each, leads, sizeof each);
    MC_UNROLL
    for (int n = 0; n < MC_TREE_WIDTH; n++)
        words[n] = mc_waiting(each[n], children.of[n]);
    return mc_search_choose(words, stack, top, limit);
}
