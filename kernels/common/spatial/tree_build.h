/* The passes that make a tree of items in order. Branches grow from the top, a level at a time, by cutting
 * runs of slots where their Morton keys first differ. Boxes are then fitted from the bottom, which is all
 * that a refit repeats. */
#pragma once
#include "kernels/common/core/atomics.h"
#include "kernels/common/core/pass.h"
#include "kernels/common/spatial/item_bounds.h"
#include "kernels/common/spatial/tree_input.h"

enum { MC_NODES_AHEAD = 8 }; /* whose keys or items the CPU prefetches */

/* A node without its boxes. */
typedef struct {
    uint32_t cuts[MC_TREE_WIDTH + 1]; /* child n has the slots from cuts[n] to cuts[n + 1] */
    uint32_t parent, first_child;     /* the children that are nodes follow each other */
} mc_branch;

typedef struct {
    const uint64_t *keys;
    mc_branch *branches;
    uint32_t *offspring; /* for each of the level's nodes: how many children are nodes, and then their running
                            sum */
    uint32_t start, next_start;
    int64_t child_capacity; /* the most items that the levels still allowed can hold under one child */
} mc_tree_level;

MC_INLINE uint32_t mc_cut_of(const uint64_t *keys, uint32_t first, uint32_t end, bool in_half) {
    uint64_t differing = keys[first] ^ keys[end - 1];
    if (in_half || !differing) return first + (end - first) / 2;
#ifdef __CUDACC_RTC__
    uint64_t top_bit = 1ULL << (63 - __clzll((int64_t)differing));
#else
    uint64_t top_bit = 1ULL << (63 - __builtin_clzll(differing));
#endif
    uint32_t last_without = first;
    for (uint32_t left = end - 1 - first; left > 1; left -= left / 2)
        last_without += keys[last_without + left / 2] & top_bit ? 0 : left / 2;
    return last_without + 1;
}

MC_INLINE void mc_fetch_keys_ahead(const mc_tree_level *a, int64_t node) {
#ifndef __CUDACC_RTC__
    if (node + MC_NODES_AHEAD >= a->next_start) return;
    const mc_branch *later = &a->branches[node + MC_NODES_AHEAD];
    uint32_t first = later->cuts[0], last = later->cuts[MC_TREE_WIDTH] - 1;
    MC_UNROLL
    for (uint64_t n = 0; n <= 4; n++)
        MC_PREFETCH(a->keys + first + (last - first) * n / 4);
#endif
}

/* Cuts the longest run, until there is one for each child. The host weighs it by the runs' length. */
MC_PASS(mc_cut_branch, mc_tree_level, 4) {
    mc_branch *branch = &a->branches[a->start + index];
    mc_fetch_keys_ahead(a, a->start + index);
    uint32_t cuts[MC_TREE_WIDTH + 1], end = branch->cuts[MC_TREE_WIDTH], offspring = 0;
    MC_UNROLL
    for (int n = 0; n <= MC_TREE_WIDTH; n++)
        cuts[n] = n ? end : branch->cuts[0];
    bool in_half = end - cuts[0] > a->child_capacity;
    MC_UNROLL
    for (int runs = 1; runs < MC_TREE_WIDTH; runs++) {
        uint32_t from = cuts[0], to = cuts[1];
        MC_UNROLL
        for (int n = 1; n < runs; n++) {
            bool is_longer = cuts[n + 1] - cuts[n] > to - from;
            from = is_longer ? cuts[n] : from;
            to = is_longer ? cuts[n + 1] : to;
        }
        uint32_t cut = mc_cut_of(a->keys, from, to, in_half);
        MC_UNROLL
        for (int n = runs; n > 0; n--)
            cuts[n] = MC_MAX(cuts[n - 1], MC_MIN(cuts[n], cut));
    }
    MC_UNROLL
    for (int n = 0; n < MC_TREE_WIDTH; n++) {
        if (n) branch->cuts[n] = cuts[n]; /* the ends stay, and other threads may be reading them */
        offspring += cuts[n + 1] - cuts[n] > MC_LEAF_ITEMS;
    }
    a->offspring[index] = offspring;
}

MC_PASS(mc_start_children, mc_tree_level, 16) {
    uint32_t own = a->start + (uint32_t)index, child = a->next_start + a->offspring[index];
    mc_branch *branch = &a->branches[own];
    branch->first_child = child;
    for (int n = 0; n < MC_TREE_WIDTH; n++) {
        if (branch->cuts[n + 1] - branch->cuts[n] <= MC_LEAF_ITEMS) continue;
        a->branches[child].cuts[0] = branch->cuts[n];
        a->branches[child].cuts[MC_TREE_WIDTH] = branch->cuts[n + 1];
        a->branches[child++].parent = own;
    }
}

typedef struct {
    mc_tree_input input;
    const uint32_t *order; /* these two, or NULL to follow `old` */
    const mc_branch *branches;
    mc_tree_view old;
    mc_tree_node *nodes;
    void *items;
    uint32_t *faces;
    uint32_t start, end; /* of the level */
    uint32_t *first_fault;
} mc_tree_fitting;

enum { MC_FAULT_INVERTED, MC_FAULT_NOT_FINITE, MC_FAULT_TOO_LARGE, MC_FAULTS };

/* For each vertex, point or box. `first_fault` has an entry for each fault, and gets the first row with it.
 */
MC_PASS(mc_check_tree_row, mc_tree_fitting, 4) {
    const mc_tree_input *input = &a->input;
    MC_UNROLL
    for (int axis = 0; axis < 3; axis++) {
        int64_t at = 3 * index + axis;
        double low = input->kind == MC_TREE_OF_TRIANGLES ? input->vertices[at] : input->low[at];
        double high = input->kind == MC_TREE_OF_TRIANGLES ? low : input->high[at];
        if (low <= high && low >= -0x1.fffffep127 && high <= 0x1.fffffep127) continue;
        bool is_finite = fabs(low) < INFINITY && fabs(high) < INFINITY;
        int fault = !is_finite ? MC_FAULT_NOT_FINITE : low > high ? MC_FAULT_INVERTED : MC_FAULT_TOO_LARGE;
        mc_atomic_min_uint32(&a->first_fault[fault], (uint32_t)index);
    }
}

MC_PASS(mc_keep_corner, mc_tree_fitting, 1) { a->faces[index] = a->input.faces[index] - a->input.base; }

MC_INLINE uint32_t mc_row_of_slot(const mc_tree_fitting *a, int64_t slot) {
    return a->order ? a->order[slot] : mc_item_index(&a->old, a->input.kind, (uint32_t)slot);
}

/* Faces lie anywhere, and so do their vertices, so the CPU asks for each in turn. */
MC_INLINE void mc_fetch_triangles_ahead(const mc_tree_fitting *a, int64_t slot) {
#ifndef __CUDACC_RTC__
    enum { FACES_AHEAD = 96, VERTICES_AHEAD = 48 };
    if (slot + FACES_AHEAD >= a->input.count) return;
    MC_PREFETCH(a->input.faces + 3 * (int64_t)mc_row_of_slot(a, slot + FACES_AHEAD));
    MC_UNROLL
    for (int n = 0; n < 3; n++)
        MC_PREFETCH(mc_input_vertex(&a->input, mc_row_of_slot(a, slot + VERTICES_AHEAD), n));
#endif
}

MC_PASS(mc_copy_item, mc_tree_fitting, 16) {
    int kind = a->input.kind;
    uint32_t row = mc_row_of_slot(a, index);
    if (kind == MC_TREE_OF_TRIANGLES) {
        mc_fetch_triangles_ahead(a, index);
        mc_tree_triangle triangle;
        mc_input_corners(&a->input, row, triangle.corners);
        triangle.index = row;
        ((mc_tree_triangle *)a->items)[index] = triangle;
        return;
    }
    mc_tree_box box = {mc_input_box(&a->input, row), row, 0};
    mc_tree_point point = {{box.box.low[0], box.box.low[1], box.box.low[2]}, row, 0};
    if (kind == MC_TREE_OF_BOXES)
        ((mc_tree_box *)a->items)[index] = box;
    else
        ((mc_tree_point *)a->items)[index] = point;
}

/* The greatest float32 that is not above `value`. */
MC_INLINE float mc_float_below(double value) {
    float nearest = (float)value;
    return nearest > value ? mc_float_from_bits(mc_float_bits(nearest) + (value < 0 ? 1 : ~0U)) : nearest;
}

MC_INLINE mc_item_bounds mc_bound_slot(const mc_tree_view *tree, int kind, uint32_t slot) {
    if (kind == MC_TREE_OF_TRIANGLES) return mc_bound_item(mc_triangle_in(tree, slot));
    const mc_box box = mc_item_box(tree, kind, slot);
    mc_item_bounds bounds = {{0}, {0}};
    MC_UNROLL
    for (int axis = 0; axis < 3; axis++) {
        bounds.low[axis] = mc_float_below(box.low[axis]);
        bounds.high[axis] = -mc_float_below(-box.high[axis]);
    }
    return bounds;
}

/* A short leaf's last item counts again, which spares a branch. */
MC_INLINE void mc_fit_leaf(const mc_tree_view *tree, int kind, uint32_t leaf, float low[3], float high[3]) {
    mc_float4 least = mc_float4_of(INFINITY, INFINITY, INFINITY, 0), most = least * -1.0F;
    const uint32_t first = mc_leaf_first(leaf), end = mc_leaf_end(leaf);
    if (first < end) {
        MC_UNROLL
        for (uint32_t n = 0; n < MC_LEAF_ITEMS; n++) {
            const mc_item_bounds own = mc_bound_slot(tree, kind, MC_MIN(first + n, end - 1));
            least = mc_float4_min(own.low, least);
            most = mc_float4_max(own.high, most);
        }
    }
    MC_UNROLL
    for (int axis = 0; axis < 3; axis++) {
        low[axis] = least[axis];
        high[axis] = most[axis];
    }
}

MC_INLINE void mc_fit_inner(const mc_tree_node *node, float low[3], float high[3]) {
    MC_UNROLL
    for (int axis = 0; axis < 3; axis++) {
        const mc_sides lows = node->sides[MC_LOW][axis], highs = node->sides[MC_HIGH][axis];
        low[axis] = MC_MIN(MC_MIN(lows.of[0], lows.of[1]), MC_MIN(lows.of[2], lows.of[3]));
        high[axis] = MC_MAX(MC_MAX(highs.of[0], highs.of[1]), MC_MAX(highs.of[2], highs.of[3]));
    }
}

MC_INLINE void mc_link_node(const mc_branch *branch, mc_tree_node *node) {
    uint32_t next = branch->first_child;
    MC_UNROLL
    for (int n = 0; n < MC_TREE_WIDTH; n++) {
        uint32_t count = branch->cuts[n + 1] - branch->cuts[n];
        node->children.of[n] = count > MC_LEAF_ITEMS ? next : mc_leaf(branch->cuts[n], count);
        next += count > MC_LEAF_ITEMS;
    }
    node->first = branch->cuts[0];
    node->end = branch->cuts[MC_TREE_WIDTH];
    node->parent = branch->parent;
    node->padding = 0;
}

/* A level's nodes skip the slots of shallower leaves, which hides their order from the CPU's own prefetching.
 */
MC_INLINE void mc_fetch_leaves_ahead(const mc_tree_fitting *a, int64_t node) {
#ifndef __CUDACC_RTC__
    int64_t later = MC_MIN(node + MC_NODES_AHEAD, a->end - 1);
    uint32_t first = a->branches ? a->branches[later].cuts[0] : a->old.nodes[later].first;
    uint32_t end = a->branches ? a->branches[later].cuts[MC_TREE_WIDTH] : a->old.nodes[later].end;
    if (a->input.kind != MC_TREE_OF_TRIANGLES || first == end) return;
    MC_UNROLL
    for (uint32_t n = 0; n < 8; n++) { /* from both ends, as the middle of a long run is under other nodes */
        uint32_t step = MC_MIN(n / 2 * 3 / 2, end - first - 1);
        MC_PREFETCH((const mc_tree_triangle *)a->items + (n % 2 ? end - 1 - step : first + step));
    }
#endif
}

/* The level below is finished. */
MC_PASS(mc_fit_node, mc_tree_fitting, 128) {
    const mc_tree_view tree = {a->nodes, a->items};
    mc_fetch_leaves_ahead(a, a->start + index);
    mc_tree_node node;
    if (a->branches)
        mc_link_node(&a->branches[a->start + index], &node);
    else
        node = a->old.nodes[a->start + index];
    MC_UNROLL
    for (int n = 0; n < MC_TREE_WIDTH; n++) {
        uint32_t child = node.children.of[n];
        float low[3], high[3];
        if (!mc_is_leaf(child))
            mc_fit_inner(&a->nodes[child], low, high);
        else
            mc_fit_leaf(&tree, a->input.kind, child, low, high);
        MC_UNROLL
        for (int axis = 0; axis < 3; axis++) {
            node.sides[MC_LOW][axis].of[n] = low[axis];
            node.sides[MC_HIGH][axis].of[n] = high[axis];
        }
    }
    a->nodes[a->start + index] = node;
}
