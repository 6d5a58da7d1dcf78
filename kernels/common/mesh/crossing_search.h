/* The passes of plugin/mesh/crossings.c. A bundle of *seekers* walks the tree together, and tests each
 * triangle whose box one of them touches. */
#pragma once
#include "kernels/common/core/atomics.h"
#include "kernels/common/core/pass.h"
#include "kernels/common/mesh/crossing_filter.h"
#include "kernels/common/spatial/tree.h"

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
} mc_crossing_search;

typedef struct {
    mc_bundle triangles;
    mc_fence fence;
    mc_bundle_floats low[3], high[3], sides; /* a lane that does not seek has a box that touches nothing */
    mc_bundle_words slots;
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

/* Gives the sum of the box's sides. */
MC_INLINE float mc_bound_corners(const float corners[3][3], float low[3], float high[3]) {
    MC_UNROLL
    for (int axis = 0; axis < 3; axis++) {
        low[axis] = mc_least_of(corners[0][axis], corners[1][axis], corners[2][axis]);
        high[axis] = mc_most_of(corners[0][axis], corners[1][axis], corners[2][axis]);
    }
    return (high[0] - low[0]) + (high[1] - low[1]) + (high[2] - low[2]);
}

/* Flat triangles do not seek. With `may_retire`, nor do those that are known to cross. */
MC_INLINE void mc_gather_seekers(const mc_crossing_search *search, uint32_t first, bool may_retire,
                                 mc_seekers *seekers) {
    for (int lane = 0; lane < MC_BUNDLE; lane++) {
        uint32_t place = MC_MIN(first + lane, search->seeker_count - 1);
        uint32_t slot = search->seekers ? search->seekers[place] : place;
        const mc_numbered_triangle triangle = mc_triangle_at_slot(search, slot);
        float low[3], high[3];
        mc_put_in_lane(&seekers->triangles, lane, &triangle);
        MC_LANE(seekers->slots, lane) = (int32_t)slot;
        MC_LANE(seekers->sides, lane) = mc_bound_corners(triangle.corners, low, high);
        MC_UNROLL
        for (int axis = 0; axis < 3; axis++) {
            MC_LANE(seekers->low[axis], lane) = low[axis];
            MC_LANE(seekers->high[axis], lane) = high[axis];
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

/* Gives whether the filter left any doubt. */
MC_INLINE bool mc_meet_triangle(const mc_crossing_search *search, const mc_seekers *seekers, uint32_t slot) {
    const mc_tree_triangle *item = mc_triangle_in(&search->tree, slot);
    float low[3], high[3], sides = mc_bound_corners(item->corners, low, high);
    const mc_bundle_words is_partner =
        search->seekers ? seekers->slots != (int32_t)slot : seekers->slots < (int32_t)slot;
    uint32_t lanes = mc_true_lanes(mc_seekers_touch(seekers, low, high) & is_partner);
    if (!lanes) return false;
    const mc_bundle other = mc_bundle_of_one(item->corners, search->faces + 3 * (int64_t)item->index);
    const mc_bundle_floats reach = seekers->sides + sides;
    lanes &= ~mc_lanes_beyond(&seekers->fence, &seekers->triangles, &other, reach);
    if (!lanes) return false;
    const mc_fence fence = mc_fence_of(&other);
    lanes &= ~mc_lanes_beyond(&fence, &other, &seekers->triangles, reach);
    for (int lane = 0; lanes >> lane; lane++)
        if (lanes >> lane & 1) mc_decide_pair(search, (uint32_t)MC_LANE(seekers->slots, lane), slot);
    return lanes != 0;
}

/* Pushes the last child first, so that slots are met in rising order. */
MC_INLINE int mc_push_touched(const mc_tree_node *node, const mc_seekers *seekers, uint32_t *stack, int top) {
    MC_UNROLL
    for (int n = MC_TREE_WIDTH - 1; n >= 0; n--) {
        const mc_sides *lows = node->sides[MC_LOW], *highs = node->sides[MC_HIGH];
        const float low[3] = {lows[0].of[n], lows[1].of[n], lows[2].of[n]},
                    high[3] = {highs[0].of[n], highs[1].of[n], highs[2].of[n]};
        stack[top] = node->children.of[n];
        top += mc_true_lanes(mc_seekers_touch(seekers, low, high)) != 0;
    }
    return top;
}

MC_INLINE void mc_walk_for_crossings(const mc_crossing_search *search, mc_crossing_walk walk) {
    mc_seekers seekers;
    mc_gather_seekers(search, walk.first_seeker, walk.doubts >= MC_WALK_PATIENCE, &seekers);
    walk.doubts = 0;
    uint32_t stack[MC_TREE_STACK + 1];
    stack[0] = mc_tree_root(&search->tree);
    for (int top = 1, patience = MC_WALK_PATIENCE; top > 0;) {
        uint32_t child = stack[--top];
        if (!mc_is_leaf(child)) {
            const mc_tree_node *node = search->tree.nodes + child;
            if (node->first >= walk.end) return;
            if (node->end > walk.from) top = mc_push_touched(node, &seekers, stack, top);
            continue;
        }
        uint32_t slot = MC_MAX(mc_leaf_first(child), walk.from), end = MC_MIN(mc_leaf_end(child), walk.end);
        if (slot >= end) continue;
        if (patience-- == 0) {
            walk.from = slot;
            search->unfinished[mc_atomic_add_uint32(&search->tally->unfinished, 1)] = walk;
            return;
        }
        for (; slot < end; slot++)
            walk.doubts += mc_meet_triangle(search, &seekers, slot);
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
    mc_walk_for_crossings(a, walk);
}

MC_PASS(mc_seek_if_chosen, mc_crossing_search, 2) {
    a->seeks[index] = a->chosen[mc_triangle_in(&a->tree, (uint32_t)index)->index];
}

MC_PASS(mc_seek_unless_crossing, mc_crossing_search, 2) {
    a->seeks[index] = !a->crosses[mc_triangle_in(&a->tree, (uint32_t)index)->index];
}
