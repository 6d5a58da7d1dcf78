/* Finds the boundary of a tree's triangles: the edges, known by the positions of their ends, that are used
 * more often one way than the other. They keep the order of the leaves, so a run of them lies close together.
 */
#pragma once
#include "kernels/common/core/atomics.h"
#include "kernels/common/core/hashes.h"
#include "kernels/common/core/pass.h"
#include "kernels/common/spatial/boundary.h"
#include "kernels/common/spatial/tree.h"

enum { MC_BOUNDARY_RUN = 128 };

typedef struct {
    uint32_t first; /* the first side at this edge, plus 1; or 0 */
    int32_t uses;   /* from its lesser end, less those from the greater */
} mc_edge_entry;

/* Side n of the triangle in slot s has the number 3 s + n. */
typedef struct {
    const mc_tree_triangle *triangles;
    int64_t triangle_count;
    uint64_t *rim_area;
    mc_edge_entry *table;
    uint32_t table_size;
    uint8_t *is_listed;
    uint32_t *sides;
    mc_boundary_edge *edges;
} mc_boundary_search;

MC_PASS(mc_add_rim_of_leaves, mc_boundary_search, 4 * MC_BOUNDARY_RUN) {
    uint64_t area = 0;
    int64_t end = mc_run_end(index, MC_BOUNDARY_RUN, a->triangle_count);
    for (int64_t slot = index * MC_BOUNDARY_RUN; slot < end; slot++) {
        const float(*corners)[3] = a->triangles[slot].corners;
        area += mc_rim_share(mc_hash_position(corners[0], 0), mc_hash_position(corners[1], 0),
                             mc_hash_position(corners[2], 0));
    }
    mc_atomic_add_uint64(a->rim_area, area);
}

MC_INLINE int mc_compare_positions(const float *a, const float *b) {
    int axis = a[0] != b[0] ? 0 : a[1] != b[1] ? 1 : 2;
    return (a[axis] > b[axis]) - (a[axis] < b[axis]);
}

typedef struct {
    const float *lesser, *greater;
    int direction; /* 1 from the lesser end, -1 from the greater, and 0 if they are one */
} mc_sorted_side;

MC_INLINE mc_sorted_side mc_sort_side(const mc_boundary_search *search, uint32_t side) {
    const mc_tree_triangle *triangle = &search->triangles[side / 3];
    const float *from = triangle->corners[side % 3], *to = triangle->corners[(side + 1) % 3];
    int direction = mc_compare_positions(to, from);
    mc_sorted_side sorted = {direction > 0 ? from : to, direction > 0 ? to : from, direction};
    return sorted;
}

MC_INLINE uint32_t mc_home_of_side(const mc_boundary_search *search, mc_sorted_side side) {
    return mc_slot_of_hash(mc_hash_position(side.greater, mc_hash_position(side.lesser, 0)),
                           search->table_size);
}

/* Takes an empty entry if the edge has none yet. */
MC_INLINE mc_edge_entry *mc_entry_of_side(const mc_boundary_search *search, uint32_t side) {
    mc_sorted_side own = mc_sort_side(search, side);
    for (uint32_t place = mc_home_of_side(search, own);;
         place = place + 1 == search->table_size ? 0 : place + 1) {
        mc_edge_entry *entry = &search->table[place];
        uint32_t seen = MC_PEEK(&entry->first);
        if (!seen) seen = mc_atomic_cas_uint32(&entry->first, 0, side + 1);
        if (!seen) return entry;
        mc_sorted_side other = mc_sort_side(search, seen - 1);
        if (!mc_compare_positions(own.lesser, other.lesser) &&
            !mc_compare_positions(own.greater, other.greater))
            return entry;
    }
}

MC_PASS(mc_count_side, mc_boundary_search, 16) {
    enum { AHEAD = 12 };
    if (index + AHEAD < 3 * a->triangle_count) {
        MC_PREFETCH(a->table + mc_home_of_side(a, mc_sort_side(a, (uint32_t)index + AHEAD)));
    }
    int direction = mc_sort_side(a, (uint32_t)index).direction;
    if (!direction) return;
    mc_edge_entry *entry = mc_entry_of_side(a, (uint32_t)index);
    mc_atomic_min_uint32(&entry->first, (uint32_t)index + 1);
    mc_atomic_add_int32(&entry->uses, direction);
}

MC_PASS(mc_flag_boundary_side, mc_boundary_search, 1) {
    if (a->table[index].uses) a->is_listed[a->table[index].first - 1] = 1;
}

MC_PASS(mc_list_boundary_edge, mc_boundary_search, 16) {
    mc_sorted_side side = mc_sort_side(a, a->sides[index]);
    mc_boundary_edge *edge = &a->edges[index];
    MC_UNROLL
    for (int axis = 0; axis < 3; axis++) {
        edge->from[axis] = side.lesser[axis];
        edge->to[axis] = side.greater[axis];
    }
    edge->uses = (float)mc_entry_of_side(a, a->sides[index])->uses;
}

/* One level of clusters, each of which joins `1 << bits` members: edges, or the clusters of the level before.
 */
typedef struct {
    const mc_boundary_edge *edges;
    const mc_edge_cluster *smaller; /* NULL for the first level */
    int64_t member_count;
    int bits;
    mc_edge_cluster *clusters;
} mc_cluster_level;

MC_INLINE mc_edge_cluster mc_cluster_member(const mc_cluster_level *level, int64_t member) {
    return level->smaller ? level->smaller[member] : mc_cluster_of_edge(&level->edges[member]);
}

MC_PASS(mc_join_cluster, mc_cluster_level, 64) {
    int64_t first = index << a->bits, end = mc_run_end(index, 1 << a->bits, a->member_count);
    mc_edge_cluster joined = {{0}};
    for (int64_t n = first; n < end; n++) {
        mc_edge_cluster member = mc_cluster_member(a, n);
        joined.length += member.length;
        for (int axis = 0; axis < 3; axis++) /* the centre of mass, about which inertias add up simply */
            joined.centre[axis] +=
                (member.centre[axis] - joined.centre[axis]) * (member.length / joined.length);
    }
    for (int64_t n = first; n < end; n++) {
        mc_edge_cluster member = mc_cluster_member(a, n);
        double square = mc_square_between(member.centre, joined.centre),
               radius = sqrt(square) + member.radius;
        joined.radius = MC_MAX(joined.radius, radius * (1 + 0x1p-20));
        joined.inertia += member.inertia + member.length * square;
        for (int along = 0; along < 3; along++) {
            joined.step[along] += member.step[along];
            for (int axis = 0; axis < 3; axis++)
                joined.moment[axis][along] +=
                    member.moment[axis][along] +
                    (member.centre[axis] - joined.centre[axis]) * member.step[along];
        }
    }
    a->clusters[index] = joined;
}
