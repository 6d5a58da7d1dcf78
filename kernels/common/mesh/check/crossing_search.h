/* The passes of plugin/mesh/check/crossings.c. A bundle of *seekers* walks the tree together, and tests each
 * triangle whose box one of them touches. */
#pragma once
#include "kernels/common/core/atomics.h"
#include "kernels/common/core/pass.h"
#include "kernels/common/mesh/check/crossing_filter.h"
#include "kernels/common/mesh/check/sheaves.h"
#include "kernels/common/spatial/item_bounds.h"

/* A walk stops after this many leaves, and what is left of it is shared among that many others. */
enum { MC_WALK_PATIENCE = 64, MC_WALK_SHARES = 4 };

typedef struct {
    uint32_t first_seeker;
    uint32_t from, end; /* the slots that it has to search */
    uint32_t doubts;    /* how many triangles the filter let through, before it last stopped */
} mc_crossing_walk;

typedef struct {
    uint32_t unfinished, found, some_retired;
} mc_crossing_tally;

typedef struct {
    mc_tree_view tree;
    const uint32_t *faces;
    uint32_t face_count;
    const uint8_t *chosen; /* by face, or NULL for all */
    uint8_t *crosses;      /* by face */
    uint8_t *seeks;        /* by slot */
    uint32_t *seekers;     /* their slots. With NULL every triangle seeks, among the slots after its own */
    uint32_t seeker_count;
    const mc_crossing_walk *resumed;
    mc_crossing_walk *unfinished;
    mc_crossing_tally *tally;
    mc_sheaf *sheaves; /* by node; NULL until walks have proved long */
    uint32_t first_node;
} mc_crossing_search;

typedef struct {
    mc_triangle_bundle triangles;
    mc_fence fence;
    mc_bundle_floats low[3], high[3], sides; /* a lane that does not seek has a box that touches nothing */
    mc_bundle_words slots, earlier_ends;     /* each seeks after its slot, and before that end */
} mc_seekers;

MC_INLINE mc_numbered_triangle mc_triangle_at_slot(const mc_crossing_search *search, uint32_t slot) {
    const mc_tree_triangle *item = mc_triangle_in(&search->tree, slot);
    mc_numbered_triangle triangle;
    MC_UNROLL
    for (int n = 0; n < 3; n++) {
        triangle.vertices[n] = search->faces[3 * (int64_t)item->index + n];
        MC_UNROLL
        for (int axis = 0; axis < 3; axis++)
            triangle.corners[n][axis] = item->corners[n][axis];
    }
    return triangle;
}

MC_INLINE float mc_sum_of_sides(mc_item_bounds bounds) { return mc_float4_sum(bounds.high - bounds.low); }

/* Flat triangles do not seek. With `may_retire`, nor do those that are known to cross. */
MC_INLINE void mc_gather_seekers(const mc_crossing_search *search, uint32_t first, bool may_retire,
                                 mc_seekers *seekers) {
    for (int lane = 0; lane < MC_BUNDLE; lane++) {
        uint32_t place = MC_MIN(first + lane, search->seeker_count - 1);
        uint32_t slot = search->seekers ? search->seekers[place] : place;
        const mc_numbered_triangle triangle = mc_triangle_at_slot(search, slot);
        const mc_item_bounds bounds = mc_bound_item(mc_triangle_in(&search->tree, slot));
        mc_put_in_lane(&seekers->triangles, lane, &triangle);
        MC_LANE(seekers->slots, lane) = (int32_t)slot;
        MC_LANE(seekers->earlier_ends, lane) = search->seekers ? (int32_t)slot : 0;
        MC_LANE(seekers->sides, lane) = mc_sum_of_sides(bounds);
        MC_UNROLL
        for (int axis = 0; axis < 3; axis++) {
            MC_LANE(seekers->low[axis], lane) = bounds.low[axis];
            MC_LANE(seekers->high[axis], lane) = bounds.high[axis];
        }
    }
    seekers->fence = mc_fence_of(&seekers->triangles);
    for (int lane = 0; lane < MC_BUNDLE; lane++) {
        const mc_tree_triangle *item = mc_triangle_in(&search->tree, (uint32_t)MC_LANE(seekers->slots, lane));
        bool retires = may_retire && MC_PEEK(search->crosses + item->index);
        if (retires) MC_POKE(&search->tally->some_retired, 1);
        if (retires || (!MC_LANE(seekers->fence.is_sound, lane) &&
                        mc_is_flat(item->corners[0], item->corners[1], item->corners[2])))
            MC_LANE(seekers->low[0], lane) = INFINITY;
    }
}

MC_INLINE mc_bundle_words mc_seekers_touch(const mc_seekers *seekers, const float low[3],
                                           const float high[3]) {
    return (seekers->low[0] <= high[0]) & (seekers->high[0] >= low[0]) & (seekers->low[1] <= high[1]) &
           (seekers->high[1] >= low[1]) & (seekers->low[2] <= high[2]) & (seekers->high[2] >= low[2]);
}

MC_INLINE void mc_decide_pair(const mc_crossing_search *search, uint32_t slot, uint32_t other_slot) {
    uint32_t face = mc_triangle_in(&search->tree, slot)->index,
             other_face = mc_triangle_in(&search->tree, other_slot)->index;
    if (search->chosen && !search->chosen[face] && !search->chosen[other_face]) return;
    if (MC_PEEK(search->crosses + face) && MC_PEEK(search->crosses + other_face)) return;
    const mc_numbered_triangle one = mc_triangle_at_slot(search, slot),
                               other = mc_triangle_at_slot(search, other_slot);
    if (!mc_triangles_cross(&one, &other)) return;
    MC_POKE(search->crosses + face, 1);
    MC_POKE(search->crosses + other_face, 1);
    MC_POKE(&search->tally->found, 1);
}

/* A triangle, and the lanes of the seekers that may cross it. Each step goes through a list of these with no
 * branch that is hard to foresee, and keeps the threads of a warp together. */
typedef struct {
    uint32_t slot, lanes;
} mc_suspect;

enum { MC_MOST_SUSPECTS = 48 };

/* Adds the triangles from `first` to `end`, within one leaf, whose boxes a seeker touches. */
MC_INLINE int mc_add_suspects(const mc_crossing_search *search, const mc_seekers *seekers, uint32_t first,
                              uint32_t end, mc_suspect *suspects, int count) {
    MC_UNROLL
    for (uint32_t n = 0; n < MC_LEAF_ITEMS; n++) {
        uint32_t slot = MC_MIN(first + n, end - 1);
        const mc_tree_triangle *item = mc_triangle_in(&search->tree, slot);
        const mc_item_bounds bounds = mc_bound_item(item);
        const float low[3] = {bounds.low[0], bounds.low[1], bounds.low[2]},
                    high[3] = {bounds.high[0], bounds.high[1], bounds.high[2]};
        MC_PREFETCH(search->faces + 3 * (int64_t)item->index);
        const mc_bundle_words is_partner =
            (seekers->slots < (int32_t)slot) | (seekers->earlier_ends > (int32_t)slot);
        const mc_suspect suspect = {slot, mc_true_lanes(mc_seekers_touch(seekers, low, high) & is_partner)};
        suspects[count] = suspect;
        count += (suspect.lanes != 0) & (first + n < end);
    }
    return count;
}

/* Keeps those that are not beyond the seekers' fences or, with `by_own_fence`, the other way round. */
MC_INLINE int mc_sift_suspects(const mc_crossing_search *search, const mc_seekers *seekers, bool by_own_fence,
                               mc_suspect *suspects, int count) {
    int kept = 0;
    for (int n = 0; n < count; n++) {
        mc_suspect suspect = suspects[n];
        const mc_tree_triangle *item = mc_triangle_in(&search->tree, suspect.slot);
        const mc_triangle_bundle other =
            mc_bundle_of_one(item->corners, search->faces + 3 * (int64_t)item->index);
        const mc_bundle_floats reach = seekers->sides + mc_sum_of_sides(mc_bound_item(item));
        if (by_own_fence) {
            const mc_fence fence = mc_fence_of(&other);
            suspect.lanes &= ~mc_lanes_beyond(&fence, &other, &seekers->triangles, reach);
        } else {
            suspect.lanes &= ~mc_lanes_beyond(&seekers->fence, &seekers->triangles, &other, reach);
        }
        suspects[kept].slot = suspect.slot;
        suspects[kept].lanes = suspect.lanes;
        kept += suspect.lanes != 0;
    }
    return kept;
}

/* Gives how many of them the filter let through. */
MC_INLINE int mc_try_suspects(const mc_crossing_search *search, const mc_seekers *seekers,
                              mc_suspect *suspects, int count) {
    count = mc_sift_suspects(search, seekers, false, suspects, count);
    count = mc_sift_suspects(search, seekers, true, suspects, count);
    for (int n = 0; n < count; n++)
        for (int lane = 0; suspects[n].lanes >> lane; lane++)
            if (suspects[n].lanes >> lane & 1)
                mc_decide_pair(search, (uint32_t)MC_LANE(seekers->slots, lane), suspects[n].slot);
    return count;
}

/* Pushes the last child first, so that slots are met in rising order. */
MC_INLINE int mc_push_touched(const mc_tree_view *tree, const mc_tree_node *node, const mc_seekers *seekers,
                              uint32_t from, uint32_t *stack, int top) {
    MC_UNROLL
    for (int n = MC_TREE_WIDTH - 1; n >= 0; n--) {
        const mc_sides *lows = node->sides[MC_LOW], *highs = node->sides[MC_HIGH];
        const float low[3] = {lows[0].of[n], lows[1].of[n], lows[2].of[n]},
                    high[3] = {highs[0].of[n], highs[1].of[n], highs[2].of[n]};
        uint32_t child = stack[top] = node->children.of[n];
        const uint32_t end =
            mc_leaf_end(child) | ((uint32_t)mc_is_leaf(child) - 1); /* a node's is not at hand */
        top += (int)(mc_true_lanes(mc_seekers_touch(seekers, low, high)) != 0) & (end > from);
        MC_PREFETCH(mc_is_leaf(child) ? (const char *)mc_triangle_in(tree, mc_leaf_first(child))
                                      : (const char *)&tree->nodes[child].first);
    }
    return top;
}

MC_SELDOM bool mc_slot_misses_sheaf(const mc_crossing_search *search, uint32_t slot, uint32_t node) {
    const mc_numbered_triangle triangle = mc_triangle_at_slot(search, slot);
    return mc_misses_sheaf(search->sheaves + node, &triangle);
}

MC_INLINE bool mc_seekers_miss_sheaf(const mc_crossing_search *search, const mc_seekers *seekers,
                                     uint32_t node) {
    mc_sheaf_end box = search->sheaves[node].ends[0];
    mc_widen_end(&box, search->sheaves[node].ends[1]);
    uint32_t lanes = mc_true_lanes(mc_seekers_touch(seekers, box.low, box.high));
    for (int lane = 0; lanes >> lane; lane++)
        if (lanes >> lane & 1 && !mc_slot_misses_sheaf(search, (uint32_t)MC_LANE(seekers->slots, lane), node))
            return false;
    return true;
}

MC_INLINE void mc_walk_for_crossings(const mc_crossing_search *search, mc_crossing_walk walk) {
    mc_seekers seekers;
    mc_gather_seekers(search, walk.first_seeker, walk.doubts >= MC_WALK_PATIENCE, &seekers);
    walk.doubts = 0;
    uint32_t stack[MC_TREE_STACK + 1];
    stack[0] = mc_tree_root(&search->tree);
    int top = 1, patience = MC_WALK_PATIENCE;
    while (top > 0 && patience > 0) {
        mc_suspect suspects[MC_MOST_SUSPECTS];
        int count = 0;
        while (top > 0 && patience > 0 && count + MC_LEAF_ITEMS <= MC_MOST_SUSPECTS) {
            uint32_t child = stack[--top];
            if (!mc_is_leaf(child)) {
                const mc_tree_node *node = search->tree.nodes + child;
                if ((node->first < walk.end) & (node->end > walk.from) &&
                    !(search->sheaves && mc_seekers_miss_sheaf(search, &seekers, child)))
                    top = mc_push_touched(&search->tree, node, &seekers, walk.from, stack, top);
                continue;
            }
            uint32_t first = MC_MAX(mc_leaf_first(child), walk.from),
                     end = MC_MIN(mc_leaf_end(child), walk.end);
            if (first >= end) continue;
            count = mc_add_suspects(search, &seekers, first, end, suspects, count);
            walk.from = end;
            patience--;
        }
        walk.doubts += mc_try_suspects(search, &seekers, suspects, count);
    }
    if (top > 0 && walk.from < walk.end)
        search->unfinished[mc_atomic_add_uint32(&search->tally->unfinished, 1)] = walk;
}

/* Walks look ahead of their bundle in no order that a CPU could guess. */
MC_INLINE void mc_prefetch_later_bundles(const mc_crossing_search *search, uint32_t first) {
    const uint32_t ahead = 512;
    if (first + 2 * ahead + MC_BUNDLE > search->face_count) return;
    for (uint32_t slot = first + ahead; slot < first + ahead + MC_BUNDLE; slot++) {
        MC_PREFETCH(mc_triangle_in(&search->tree, slot + ahead));
        MC_PREFETCH(search->faces + 3 * (int64_t)mc_triangle_in(&search->tree, slot)->index);
    }
}

/* For each bundle of seekers, or for each share of a resumed walk. */
MC_PASS(mc_seek_crossings, mc_crossing_search, 512) {
    uint32_t first = (uint32_t)index * MC_BUNDLE;
    mc_crossing_walk walk = {first, a->seekers ? 0 : first + 1, a->face_count, 0};
    if (a->resumed) {
        walk = a->resumed[index / MC_WALK_SHARES];
        int64_t share = index % MC_WALK_SHARES, slots = walk.end - walk.from;
        walk.end = walk.from + (uint32_t)(slots * (share + 1) / MC_WALK_SHARES);
        walk.from += (uint32_t)(slots * share / MC_WALK_SHARES);
    }
    if (!a->seekers && !a->resumed) mc_prefetch_later_bundles(a, first);
    mc_walk_for_crossings(a, walk);
}

/* For each node of a level, after the levels below it. */
MC_PASS(mc_bind_sheaf, mc_crossing_search, 256) {
    const mc_tree_node *node = a->tree.nodes + a->first_node + index;
    mc_numbered_triangle triangle = mc_triangle_at_slot(a, node->first);
    mc_sheaf sheaf = mc_sheaf_of_triangle(&triangle);
    for (int n = 0; n < MC_TREE_WIDTH; n++) {
        uint32_t child = node->children.of[n];
        if (!mc_is_leaf(child)) {
            mc_widen_sheaf(&sheaf, a->sheaves + child);
            continue;
        }
        for (uint32_t slot = mc_leaf_first(child); slot < mc_leaf_end(child); slot++) {
            triangle = mc_triangle_at_slot(a, slot);
            const mc_sheaf own = mc_sheaf_of_triangle(&triangle);
            mc_widen_sheaf(&sheaf, &own);
        }
    }
    a->sheaves[a->first_node + index] = sheaf;
}

MC_PASS(mc_seek_if_chosen, mc_crossing_search, 2) {
    a->seeks[index] = a->chosen[mc_triangle_in(&a->tree, (uint32_t)index)->index];
}

MC_PASS(mc_seek_unless_crossing, mc_crossing_search, 2) {
    a->seeks[index] = !a->crosses[mc_triangle_in(&a->tree, (uint32_t)index)->index];
}
