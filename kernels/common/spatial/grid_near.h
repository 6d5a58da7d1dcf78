/* A hash grid's queries, for expressions and Lua kernels. */
#pragma once
#include "kernels/common/core/intrinsic.h"
#include "kernels/common/spatial/grid_groups.h"

MC_INLINE uint32_t mc_count_near(const mc_grid_view *grid, const double *at) {
    uint32_t count = 0;
    mc_grid_walk walk;
    mc_start_grid_walk(grid, at, &walk);
    for (mc_grid_stretch stretch; mc_next_stretch(grid, &walk, &stretch);)
        count += (uint32_t)mc_popcount(stretch.found);
    return count;
}

MC_INTRINSIC(mc_grid_count, mc_grid_view, 3, 1) { out[0].integer = mc_count_near(context, in); }

#ifdef __SSE2__
typedef struct {
    uint64_t found; /* what is left of the word before `next` */
    uint32_t next, words;
    bool has_more;
    mc_grid_walk walk;
    mc_grid_groups groups;
} mc_grid_cursor;

MC_ITERATOR_START(mc_grid_near, mc_grid_view, mc_grid_cursor) {
    mc_grid_walk walk;
    uint32_t words = 0;
    mc_start_grid_walk(context, in, &walk);
    cursor->has_more = !mc_search_at_once(context, &walk, &cursor->groups, &words);
    if (cursor->has_more) cursor->walk = walk;
    cursor->found = cursor->next = 0;
    cursor->words = words;
}

MC_ITERATOR_NEXT(mc_grid_near) {
    while (__builtin_expect(!cursor->found, 0)) {
        if (cursor->next < cursor->words) {
            cursor->found = cursor->groups.found[cursor->next++];
            continue;
        }
        if (__builtin_expect(!cursor->has_more, 1)) return false;
        cursor->words = mc_search_further(context, &cursor->walk, &cursor->groups);
        cursor->has_more = cursor->words == MC_GROUP_WORDS;
        cursor->next = 0;
    }
    uint32_t bit = (uint32_t)__builtin_ctzll(cursor->found);
    uint32_t first = cursor->groups.firsts[(cursor->next - 1) * MC_WORD_GROUPS + bit / MC_GRID_LANES];
    out[0].integer = (int64_t)context->order[first + bit % MC_GRID_LANES] + 1;
    cursor->found &= cursor->found - 1;
    return true;
}
#else
enum { MC_GRID_BATCH = 20 }; /* stretches; enough for the whole of most queries */

/* It searches a batch ahead. So the threads of a GPU search together, whatever their loops do in between. */
typedef struct {
    mc_grid_walk walk;
    mc_grid_stretch present, batch[MC_GRID_BATCH];
    int taken, size; /* a batch that is not full is the last */
} mc_grid_cursor;

/* Keeps the stretches that have a point. A cursor cannot stay in registers, so this works on a copy of the
 * walk. */
MC_INLINE void mc_search_batch(const mc_grid_view *grid, mc_grid_cursor *cursor) {
    mc_grid_walk walk = cursor->walk;
    int size = 0;
    for (mc_grid_stretch stretch; size < MC_GRID_BATCH && mc_next_stretch(grid, &walk, &stretch);) {
        cursor->batch[size] = stretch;
        size += stretch.found != 0;
    }
    if (size == MC_GRID_BATCH) cursor->walk = walk;
    cursor->taken = 0;
    cursor->size = size;
}

MC_ITERATOR_START(mc_grid_near, mc_grid_view, mc_grid_cursor) {
    mc_grid_walk walk;
    mc_start_grid_walk(context, in, &walk);
    cursor->walk = walk;
    cursor->present.found = 0;
    cursor->taken = cursor->size = MC_GRID_BATCH;
}

MC_ITERATOR_NEXT(mc_grid_near) {
    if (!cursor->present.found) {
        if (cursor->taken == MC_GRID_BATCH) mc_search_batch(context, cursor);
        if (cursor->taken == cursor->size) return false;
        cursor->present = cursor->batch[cursor->taken++];
    }
    uint32_t found = cursor->present.found;
    out[0].integer = (int64_t)context->order[cursor->present.first + mc_first_bit(found)] + 1;
    cursor->present.found = found & (found - 1);
    return true;
}
#endif
