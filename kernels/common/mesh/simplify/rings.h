/* A mesh as a round of collapses sees it: for each vertex, the *ring* of edges opposite it.
 *
 * Vertices are in the order of a Morton curve, and one quartet takes a *block* of them. A vertex takes part
 * in at most one collapse a round. So the rings are not edited, but read through `into`. */
#pragma once
#include "kernels/common/mesh/edge_loop.h"

enum { MC_LARGEST_RING = 32 }; /* a vertex with more faces waits until its neighbours have thinned out */

/* A cost is the top 16 bits of a float64, which has 32 steps to an octave. */
enum { MC_COST_OCTAVE = 32, MC_HIGHEST_COST = 0xfffd, MC_COST_UNKNOWN, MC_COST_OF_NO_COLLAPSE };

typedef enum {
    MC_SITE_UNSEEN,
    MC_SITE_INNER,    /* its faces make one disc */
    MC_SITE_ON_CURVE, /* walls meet along a curve through it */
    MC_SITE_FIXED
} mc_site_kind;

typedef enum {
    MC_SITE_FREE,
    MC_SITE_WAITING, /* for a neighbour in another block */
    MC_SITE_CROWDED,
    MC_SITE_TAKING,
    MC_SITE_TAKEN
} mc_site_state;

typedef struct __attribute__((aligned(16))) {
    float at[3];   /* where `into` is */
    uint32_t into; /* the vertex that has taken it in this round, or itself */
} mc_site;

typedef struct __attribute__((aligned(16))) {
    uint32_t row, first_edge, edge_count;
    uint16_t cost; /* of its cheapest collapse */
    uint8_t kind, state;
} mc_site_notes;

typedef struct {
    int64_t count;
    mc_site *sites;
    mc_site_notes *notes;
    mc_far_edge *edges; /* and MC_USUAL_RING more, so that so many can be read from any ring */
    uint32_t *partners; /* for a vertex that is taking another */
} mc_rings;

MC_INLINE bool mc_edge_has(mc_far_edge edge, uint32_t vertex) {
    return (edge.from == vertex) | (edge.to == vertex);
}

/* Some edges of a ring, with their ends as they are now. */
typedef struct {
    int count;
    mc_far_edge edges[MC_LARGEST_RING];
} mc_ring;

/* The ring of a vertex that has not collapsed in this round, without the faces at `left_out`. */
MC_INLINE void mc_read_ring(const mc_rings *rings, uint32_t hub, uint32_t left_out, mc_ring *ring) {
    const mc_site_notes notes = rings->notes[hub];
    int count = 0;
    for (uint32_t n = 0; n < notes.edge_count; n++) {
        mc_far_edge old = rings->edges[notes.first_edge + n];
        mc_far_edge edge = {rings->sites[old.from].into, rings->sites[old.to].into};
        ring->edges[count] = edge;
        count += (edge.from != edge.to) & !mc_edge_has(edge, left_out);
    }
    ring->count = count;
}

/* How many faces lie on the edge from a ring's vertex to this neighbour. */
MC_INLINE int mc_faces_towards(const mc_far_edge *edges, int count, uint32_t neighbour) {
    int faces = 0;
    for (int n = 0; n < count; n++)
        faces += mc_edge_has(edges[n], neighbour);
    return faces;
}

/* Lists the first two neighbours towards which there are not just two faces. Gives 3 if there are more. */
MC_INLINE int mc_find_curve_ends(const mc_far_edge *edges, int count, uint32_t ends[2]) {
    int found = 0;
    for (int n = 0; n < 2 * count; n++) {
        uint32_t end = n % 2 ? edges[n / 2].to : edges[n / 2].from;
        if ((found > 0 && end == ends[0]) || (found > 1 && end == ends[1])) continue;
        if (mc_faces_towards(edges, count, end) == 2) continue;
        if (found == 2) return 3;
        ends[found++] = end;
    }
    return found;
}

/* Whether the ring is three or more paths from one neighbour to another, and nothing else. */
MC_INLINE bool mc_ring_is_on_curve(const mc_far_edge *edges, int count) {
    uint32_t ends[2] = {0, 0};
    if (mc_find_curve_ends(edges, count, ends) != 2) return false;
    int paths = 0, steps = 0;
    for (int first = 0; first < count; first++) {
        if (!mc_edge_has(edges[first], ends[0])) continue;
        uint32_t reached = ends[0];
        for (int at = first;;) {
            reached ^= edges[at].from ^ edges[at].to;
            steps++;
            if (reached == ends[0]) return false;
            if (reached == ends[1]) break;
            int next = 0;
            while (next == at || !mc_edge_has(edges[next], reached))
                next++;
            at = next;
        }
        paths++;
    }
    return paths >= 3 && steps == count;
}
