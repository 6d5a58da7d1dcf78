/* A ring as it stands in the middle of a round, for a quartet: its edges in *groups* of four. */
#pragma once
#include "kernels/common/core/float4.h"
#include "kernels/common/mesh/simplify/quartet.h"
#include "kernels/common/mesh/simplify/rings.h"

typedef struct {
    mc_quartet_vector step; /* from the ring's vertex */
    mc_quartet_words vertex;
} mc_neighbours;

/* An edge whose ends are one vertex has no face, and its normal is 0. Those that fill the last groups are
 * such. */
typedef struct {
    int groups;
    mc_neighbours from[MC_LARGEST_RING / MC_QUARTET], to[MC_LARGEST_RING / MC_QUARTET];
    mc_quartet_vector normals[MC_LARGEST_RING / MC_QUARTET]; /* as long as twice the area */
} mc_ring_view;

#define MC_EACH_GROUP(group, count) MC_ROLLED for (int group = 0; group < (count); group++)

#ifdef __CUDACC_RTC__
MC_INLINE mc_neighbours mc_read_neighbours(const mc_site *sites, const uint32_t *vertices,
                                           mc_quartet_vector centre) {
    const mc_site site = sites[*vertices];
    const mc_quartet_vector at = {site.at[0], site.at[1], site.at[2]};
    return {mc_quartet_vector_minus(at, centre), (int32_t)site.into};
}
#else
MC_INLINE mc_quartet_words mc_words_of_site(const mc_site *site) {
    mc_quartet_words words;
    memcpy(&words, site, sizeof words);
    return words;
}

MC_INLINE mc_quartet_reals mc_widen_coordinates(mc_quartet_words words) {
    const mc_float4 floats = (mc_float4)words;
    return (mc_quartet_reals){floats[0], floats[1], floats[2], floats[3]};
}

MC_INLINE mc_neighbours mc_read_neighbours(const mc_site *sites, const uint32_t *vertices,
                                           mc_quartet_vector centre) {
    const mc_quartet_words a = mc_words_of_site(sites + vertices[0]),
                           b = mc_words_of_site(sites + vertices[1]),
                           c = mc_words_of_site(sites + vertices[2]),
                           d = mc_words_of_site(sites + vertices[3]);
    const mc_quartet_words first_ab = MC_PICK_WORDS(a, b, 0, 4, 1, 5),
                           first_cd = MC_PICK_WORDS(c, d, 0, 4, 1, 5),
                           last_ab = MC_PICK_WORDS(a, b, 2, 6, 3, 7),
                           last_cd = MC_PICK_WORDS(c, d, 2, 6, 3, 7);
    const mc_quartet_vector at = {mc_widen_coordinates(MC_PICK_WORDS(first_ab, first_cd, 0, 1, 4, 5)),
                                  mc_widen_coordinates(MC_PICK_WORDS(first_ab, first_cd, 2, 3, 6, 7)),
                                  mc_widen_coordinates(MC_PICK_WORDS(last_ab, last_cd, 0, 1, 4, 5))};
    return (mc_neighbours){mc_quartet_vector_minus(at, centre), MC_PICK_WORDS(last_ab, last_cd, 2, 3, 6, 7)};
}
#endif

/* Of a vertex that is not crowded, and has not collapsed in this round. */
MC_INLINE void mc_view_ring(const mc_rings *rings, uint32_t vertex, mc_ring_view *ring) {
    const mc_quartet_vector centre = mc_vector_in_all_lanes(mc_vector_at(rings->sites[vertex].at, 0));
    const mc_far_edge *edges = rings->edges + rings->notes[vertex].first_edge;
    const int count = (int)rings->notes[vertex].edge_count;
    const int groups = ring->groups = (MC_MAX(count, MC_USUAL_RING) + MC_QUARTET - 1) / MC_QUARTET;
    MC_EACH_GROUP(group, groups) {
        uint32_t from[MC_OWN_OF_QUARTET], to[MC_OWN_OF_QUARTET];
        MC_EACH_OWN_LANE(own) {
            int n = MC_QUARTET * group + mc_first_own_lane() + own;
            /* A mask, which leaves a CPU no branch to guess. */
            const uint32_t is_filling = (uint32_t)((count - 1 - n) >> 31);
            const mc_far_edge edge = edges[n];
            from[own] = (edge.from & ~is_filling) | (vertex & is_filling);
            to[own] = (edge.to & ~is_filling) | (vertex & is_filling);
        }
        const mc_neighbours starts = mc_read_neighbours(rings->sites, from, centre),
                            ends = mc_read_neighbours(rings->sites, to, centre);
        ring->from[group] = starts;
        ring->to[group] = ends;
        ring->normals[group] = mc_quartet_vector_cross(starts.step, ends.step);
    }
}

MC_INLINE mc_quartet_words mc_has_face(const mc_ring_view *ring, int group) {
    return ring->from[group].vertex != ring->to[group].vertex;
}

MC_INLINE mc_quartet_words mc_ends_at(const mc_ring_view *ring, int group, uint32_t vertex) {
    return (ring->from[group].vertex == (int32_t)vertex) | (ring->to[group].vertex == (int32_t)vertex);
}
