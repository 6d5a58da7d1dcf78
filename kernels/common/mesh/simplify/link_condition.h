/* Whether a collapse leaves the topology as it is: the link condition of Dey, Edelsbrunner, Guha and
 * Nekhayev, Topology Preserving Edge Contraction (1999). The *wings* of an edge are the third corners of its
 * faces. */
#pragma once
#include "kernels/common/mesh/simplify/ring_view.h"

enum { MC_MOST_WINGS = 8 };

MC_INLINE bool mc_is_among(const uint32_t *vertices, int count, uint32_t vertex) {
    bool is_among = false;
    for (int n = 0; n < count; n++)
        is_among |= vertices[n] == vertex;
    return is_among;
}

MC_INLINE bool mc_ring_joins_wings(const mc_ring *ring, const uint32_t *wings, int count) {
    for (int n = 0; n < ring->count; n++)
        if (mc_is_among(wings, count, ring->edges[n].from) && mc_is_among(wings, count, ring->edges[n].to))
            return true;
    return false;
}

/* The rings lack the faces on the edge. Along a curve, the next edge must also not fall on an edge of
 * another. */
MC_INLINE bool mc_link_holds(const mc_ring *own, const mc_ring *other, const uint32_t *wings, int count) {
    for (int n = 0; n < 2 * own->count; n++) {
        uint32_t neighbour = n % 2 ? own->edges[n / 2].to : own->edges[n / 2].from;
        int faces = mc_faces_towards(other->edges, other->count, neighbour);
        if (!mc_is_among(wings, count, neighbour)
                ? faces != 0
                : faces != 1 && mc_faces_towards(own->edges, own->count, neighbour) != 1)
            return false;
    }
    return !(mc_ring_joins_wings(own, wings, count) && mc_ring_joins_wings(other, wings, count));
}

/* Gives the number of faces on the edge, or 0 if it may not collapse. */
MC_SELDOM int mc_faces_lost_at_any_vertex(mc_rings rings, uint32_t vertex, uint32_t partner) {
    mc_ring own, other;
    uint32_t wings[MC_MOST_WINGS];
    int count = 0;
    mc_read_ring(&rings, vertex, vertex, &own);
    for (int n = 0; n < own.count; n++)
        if (mc_edge_has(own.edges[n], partner))
            wings[count++ % MC_MOST_WINGS] = own.edges[n].from ^ own.edges[n].to ^ partner;
    mc_read_ring(&rings, vertex, partner, &own);
    mc_read_ring(&rings, partner, vertex, &other);
    bool holds = count < MC_MOST_WINGS && own.count + other.count <= MC_LARGEST_RING &&
                 mc_link_holds(&own, &other, wings, count);
    return holds ? count : 0;
}

/* The same, given both rings. An inner vertex with more than three faces need only have no neighbour in
 * common with its partner but the two wings. */
MC_INLINE int mc_faces_lost(const mc_rings *rings, uint32_t vertex, uint32_t partner, const mc_ring_view *own,
                            const mc_ring_view *other) {
    uint32_t neighbours = 0, common = 0;
    MC_EACH_GROUP(group, own->groups) {
        const mc_quartet_words from = own->from[group].vertex;
        mc_quartet_words is_common = {0};
        MC_EACH_GROUP(n, other->groups) {
            is_common |=
                mc_is_in_any_lane(from, other->from[n].vertex) | mc_is_in_any_lane(from, other->to[n].vertex);
        }
        neighbours =
            neighbours << MC_QUARTET | mc_lanes_where(mc_has_face(own, group) & (from != (int32_t)partner));
        common = common << MC_QUARTET | mc_lanes_where(is_common);
    }
    if (rings->notes[vertex].kind != MC_SITE_INNER || mc_popcount(neighbours) <= 2 ||
        rings->notes[vertex].edge_count + rings->notes[partner].edge_count > MC_LARGEST_RING)
        return mc_faces_lost_at_any_vertex(*rings, vertex, partner);
    return mc_popcount(neighbours & common) == 2 ? 2 : 0;
}
