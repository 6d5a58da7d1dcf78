/* The search of a hash grid in a CPU's vectors. Rows are short, and each loop over one would end in a branch
 * that cannot be foreseen. So all of them are first cut into groups of slots, which one loop then tests, and
 * their bits are packed into a few words.
 *
 * No load here takes parts of several stores. It would wait for all earlier ones, such as a kernel's last
 * result on its way to memory. */
#pragma once
#include "kernels/common/spatial/grid_walk.h"

#ifdef __SSE2__
enum {
    MC_STRETCH_GROUPS = 32 / MC_GRID_LANES,
    MC_WORD_GROUPS = 64 / MC_GRID_LANES,
    MC_GROUP_WORDS = 16,
    MC_MOST_GROUPS = MC_GROUP_WORDS * MC_WORD_GROUPS
};

/* Each has MC_GRID_LANES slots, and a bit for each whose point has been found. */
typedef struct {
    uint32_t firsts[MC_MOST_GROUPS + MC_STRETCH_GROUPS];
    uint64_t found[MC_GROUP_WORDS];
} mc_grid_groups;

/* The groups of 32 slots from `first`. */
MC_INLINE void mc_put_firsts(mc_grid_groups *groups, uint32_t place, uint32_t first) {
    typedef uint32_t firsts __attribute__((vector_size(MC_STRETCH_GROUPS * sizeof(uint32_t))));
    const firsts own = first + (firsts){0, 1, 2, 3} * (uint32_t)MC_GRID_LANES;
    memcpy(&groups->firsts[place], &own, sizeof own);
}

/* Sets `count`, and a bit in `in_row` for each slot that is to be tested. False if there are too many. */
MC_INLINE bool mc_group_rows(const mc_grid_view *grid, const mc_grid_walk *walk, mc_grid_groups *groups,
                             uint8_t *in_row, uint32_t *count) {
    int64_t row_step = grid->high[0] - grid->low[0] + 1, width = walk->last[0] - walk->first[0] + 1;
    int64_t layer_step = row_step * (grid->high[1] - grid->low[1] + 1);
    int64_t layers = walk->last[2] - walk->first[2] + 1, rows = walk->last[1] - walk->first[1] + 1;
    const uint32_t *corner = grid->starts + mc_grid_bucket(grid, walk->first);
    uint32_t made = 0;
    for (int64_t z = 0; z < layers; z++)
        for (int64_t y = 0; y < rows; y++) {
            const uint32_t *starts = corner + z * layer_step + y * row_step;
            uint32_t slot = starts[0], end = starts[width];
            if (made + (end - slot) / MC_GRID_LANES >= MC_MOST_GROUPS) return false;
            do {
                uint32_t taken = MC_MIN(end - slot, 32U), bits = (uint32_t)((1ULL << taken) - 1);
                mc_put_firsts(groups, made, slot);
                memcpy(in_row + made, &bits, sizeof bits);
                made += (taken + MC_GRID_LANES - 1) / MC_GRID_LANES;
                slot += taken;
            } while (slot < end);
        }
    memset(&groups->firsts[made], 0, MC_STRETCH_GROUPS * sizeof *groups->firsts);
    memset(in_row + made, 0, MC_STRETCH_GROUPS);
    *count = made;
    return true;
}

/* Does the whole of a walk that has just started, and sets the number of words. False, with the walk as it
 * was, if its cells are hashed, at a seam or crowded. */
MC_INLINE bool mc_search_at_once(const mc_grid_view *grid, const mc_grid_walk *walk, mc_grid_groups *groups,
                                 uint32_t *words) {
    uint8_t in_row[MC_MOST_GROUPS + MC_STRETCH_GROUPS];
    uint32_t count;
    if (!walk->is_plain || !mc_group_rows(grid, walk, groups, in_row, &count)) return false;
    uint64_t word = 0;
    for (uint64_t n = 0; n < count; n += MC_STRETCH_GROUPS) {
        uint64_t found = 0;
        MC_UNROLL
        for (int group = 0; group < MC_STRETCH_GROUPS; group++)
            found |= (in_row[n + group] & ~mc_lanes_beyond(grid, walk->at, groups->firsts[n + group]))
                     << group * MC_GRID_LANES;
        word = n % MC_WORD_GROUPS ? word | found << 32 : found;
        groups->found[n / MC_WORD_GROUPS] = word;
    }
    *words = (count + MC_WORD_GROUPS - 1) / MC_WORD_GROUPS;
    return true;
}

/* Any walk, with a word for each stretch. Gives their number, which falls short of the most only at the end.
 */
MC_INLINE uint32_t mc_search_further(const mc_grid_view *grid, mc_grid_walk *shared, mc_grid_groups *groups) {
    mc_grid_walk walk = *shared;
    uint32_t words = 0;
    for (mc_grid_stretch stretch; words < MC_GROUP_WORDS && mc_next_stretch(grid, &walk, &stretch);) {
        MC_UNROLL
        for (uint32_t group = 0; group < MC_STRETCH_GROUPS; group++)
            groups->firsts[words * MC_WORD_GROUPS + group] = stretch.first + group * MC_GRID_LANES;
        groups->found[words] = stretch.found;
        words += stretch.found != 0;
    }
    if (words == MC_GROUP_WORDS) *shared = walk;
    return words;
}
#endif
