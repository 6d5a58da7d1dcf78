/* The passes of plugin/mesh/pieces/cavities.c: where each cavity's ray starts, and which walls it meets. */
#pragma once
#include "kernels/common/core/atomics.h"
#include "kernels/common/core/hashes.h"
#include "kernels/common/core/pass.h"
#include "kernels/common/mesh/ray_tree.h"
#include "kernels/common/mesh/simplify/piece_map.h"

typedef enum { MC_NO_ROLE, MC_CAVITY, MC_BODY, MC_OTHER_WALL } mc_piece_role;

typedef struct {
    mc_piece_map map;
    const uint8_t *roles; /* by piece */
    uint64_t *borders;    /* by vertex; NULL if no cavity is open */
    uint64_t *bids;       /* by piece */
    mc_cavity_ray *rays;
} mc_ray_starts;

MC_PASS(mc_find_cavity_borders, mc_ray_starts, 2) {
    if (a->roles[mc_piece_of_face(&a->map, index)] != MC_CAVITY) return;
    const mc_triangles *mesh = &a->map.mesh;
    MC_UNROLL
    for (int corner = 0; corner < 3; corner++)
        mc_atomic_add_uint64(a->borders + mc_triangle_vertex(mesh, index, corner),
                             mc_border_share(mc_triangle_vertex(mesh, index, (corner + 1) % 3),
                                             mc_triangle_vertex(mesh, index, (corner + 2) % 3)));
}

/* The last vertex off the border wins, or else the first on it. */
MC_PASS(mc_bid_for_ray, mc_ray_starts, 1) {
    uint32_t piece = a->map.of_vertex[index];
    if (a->roles[piece] != MC_CAVITY) return;
    bool on_border = a->borders && a->borders[index];
    mc_atomic_max_uint64(a->bids + piece, on_border ? ~(uint32_t)index : 1ULL << 32 | index);
}

MC_PASS(mc_start_ray, mc_ray_starts, 4) {
    uint64_t bid = a->bids[a->rays[index].cavity];
    int64_t vertex = bid >> 32 ? (uint32_t)bid : ~(uint32_t)bid;
    for (int axis = 0; axis < 3; axis++)
        a->rays[index].start[axis] = a->map.mesh.vertices[3 * vertex + axis];
}

typedef struct {
    mc_piece_map map;
    const uint8_t *roles;
    mc_ray_tree tree;
    int64_t patience; /* a ray that meets more faces gives up */
} mc_ray_cast;

typedef struct {
    const float *corners[3];
    mc_flat_box bounds;
    bool of_body;
} mc_wall;

/* 1 if a ray from `start` leaves through the wall, -1 if it enters, and 0 if it misses. A ray through an edge
 * or a vertex counts as slightly to one side, the same for every face. */
MC_INLINE int mc_cross_wall(const mc_ray_tree *tree, const mc_wall *wall, const float *start) {
    int u = tree->across[0], v = tree->across[1], sides = 0;
    double height = 0;
    MC_UNROLL
    for (int edge = 0; edge < 3; edge++) {
        const float *a = wall->corners[edge], *b = wall->corners[(edge + 1) % 3],
                    *opposite = wall->corners[(edge + 2) % 3];
        double weight = ((double)a[u] - start[u]) * ((double)b[v] - start[v]) -
                        ((double)a[v] - start[v]) * ((double)b[u] - start[u]);
        double side = weight != 0 ? weight : a[v] != b[v] ? a[v] - b[v] : b[u] - a[u];
        sides += (side > 0) - (side < 0);
        height += weight * ((double)opposite[tree->along] - start[tree->along]);
    }
    return sides == 3 || sides == -3 ? (height > 0) - (height < 0) : 0;
}

/* Timing changes only the counts of a ray that gives up, which are not used. */
MC_INLINE void mc_meet_in_leaf(const mc_ray_cast *cast, uint32_t leaf, const mc_wall *wall) {
    const mc_ray_tree *tree = &cast->tree;
    for (uint32_t n = tree->nodes[leaf].first; n < tree->nodes[leaf].end; n++) {
        mc_cavity_ray *ray = tree->rays + n;
        if (!mc_flat_overlap(mc_flat_point(tree, ray->start), wall->bounds)) continue;
        int crossing = mc_cross_wall(tree, wall, ray->start);
        if (crossing)
            mc_atomic_add_int32(wall->of_body ? &ray->under_way.in_body : &ray->under_way.in_others,
                                crossing);
        if (mc_atomic_add_uint32(&ray->faces_met, 1) != cast->patience) continue;
        for (uint32_t node = leaf; node; node = tree->nodes[node].parent)
            mc_atomic_add_uint32(&tree->nodes[node].going_on, ~0U);
    }
}

MC_INLINE bool mc_may_meet_rays(const mc_ray_tree *tree, mc_flat_box box) {
    if (!mc_flat_overlap(box, tree->bounds)) return false;
    int64_t left = mc_ray_cell(tree, 0, box.low[0]), right = mc_ray_cell(tree, 0, box.high[0]);
    int64_t bottom = mc_ray_cell(tree, 1, box.low[1]), top = mc_ray_cell(tree, 1, box.high[1]);
    const uint8_t *below = tree->has_ray + bottom * tree->columns,
                  *above = tree->has_ray + top * tree->columns;
    return (right - left > 1) | (top - bottom > 1) | below[left] | below[right] | above[left] | above[right];
}

MC_PASS(mc_meet_rays, mc_ray_cast, 8) {
    const mc_ray_tree *tree = &a->tree;
    uint8_t role = a->roles[mc_piece_of_face(&a->map, index)];
    if (role != MC_BODY && role != MC_OTHER_WALL) return;
    mc_wall wall = {0};
    wall.of_body = role == MC_BODY;
    MC_UNROLL
    for (int corner = 0; corner < 3; corner++) {
        wall.corners[corner] =
            a->map.mesh.vertices + 3 * (int64_t)mc_triangle_vertex(&a->map.mesh, index, corner);
        mc_flat_box point = mc_flat_point(tree, wall.corners[corner]);
        wall.bounds = corner ? mc_flat_union(wall.bounds, point) : point;
    }
    if (!mc_may_meet_rays(tree, wall.bounds)) return;
    for (uint32_t at = 1;;) {
        const mc_ray_node *node = tree->nodes + at;
        bool is_met = mc_flat_overlap(node->bounds, wall.bounds) && MC_PEEK(&node->going_on);
        if (is_met && node->children) {
            at = node->children;
            continue;
        }
        if (is_met) mc_meet_in_leaf(a, at, &wall);
        while (at % 2)
            at = tree->nodes[at].parent;
        if (at++ == 0) return;
    }
}
