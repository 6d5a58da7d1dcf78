/* Whether the edges opposite a vertex, end to end, make one loop. */
#pragma once
#include "kernels/common/mesh/vertex_corners.h"

/* Nearly every vertex has no more edges than this. Loops of a fixed length have no branch to mispredict. */
enum { MC_USUAL_RING = 8 };

MC_INLINE bool mc_few_edges_are_one_loop(const mc_far_edge *edges, int count) {
    uint32_t ends[MC_USUAL_RING], next[MC_USUAL_RING + 1];
    MC_UNROLL
    for (int n = 0; n < MC_USUAL_RING; n++) {
        ends[n] = edges[n].to;
        next[n] = MC_USUAL_RING;
    }
    next[MC_USUAL_RING] = MC_USUAL_RING; /* a dead end */
    MC_UNROLL
    for (int other = MC_USUAL_RING - 1; other >= 0; other--)
        for (int n = 0; n < MC_USUAL_RING; n++)
            next[n] = edges[other].from == ends[n] ? (uint32_t)other : next[n];
    uint32_t at = 0, visited = 0;
    MC_UNROLL
    for (int step = 0; step < MC_USUAL_RING; step++) {
        at = next[at];
        visited |= 1U << at;
    }
    return visited == (1U << count) - 1;
}

/* There is at least one edge, and at least MC_USUAL_RING can be read. Of two that leave one place only the
 * first is ever taken, so a walk through all has no such. */
MC_INLINE bool mc_edges_are_one_loop(const mc_far_edge *edges, int count) {
    if (count <= MC_USUAL_RING) return mc_few_edges_are_one_loop(edges, count);
    int at = 0, steps = 0;
    do {
        uint32_t end = edges[at].to;
        at = -1;
        for (int n = count - 1; n >= 0; n--)
            at = edges[n].from == end ? n : at;
    } while (++steps < count && at > 0);
    return at == 0 && steps == count;
}
