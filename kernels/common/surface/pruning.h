/* The passes of pruning, apart from the judging of boxes. */
#pragma once
#include "kernels/common/core/atomics.h"
#include "kernels/common/core/pass.h"
#include "kernels/common/surface/bricks.h"
#include "kernels/common/surface/lattice.h"

typedef struct {
    mc_box_grid grid;
    int32_t level, input_count;
    const mc_tape_input *inputs;
    mc_input_ranges own, finer;
} mc_ranging;

MC_PASS(mc_find_input_ranges, mc_ranging, 128) {
    int32_t number = 0;
    for (int32_t end = a->input_count; end - number > 1;) {
        int32_t middle = number + (end - number) / 2;
        if (a->own.starts[middle] <= index)
            number = middle;
        else
            end = middle;
    }
    const mc_tape_input *input = &a->inputs[number];
    int32_t at[3];
    int64_t place = index - a->own.starts[number];
    for (int axis = 2; axis >= 0; axis--) {
        int32_t along = mc_ranges_along(&a->grid, a->level, input, axis);
        at[axis] = (int32_t)(place % along);
        place /= along;
    }
    mc_interval range = a->level ? mc_no_values() : mc_scan_input(input, mc_samples_near(&a->grid, 0, at));
    for (int octant = 0; a->level && octant < 8; octant++) {
        int32_t child[3];
        for (int axis = 0; axis < 3; axis++)
            child[axis] =
                MC_MIN(2 * at[axis] + (octant >> axis & 1), mc_boxes_along(&a->grid, a->level - 1, axis) - 1);
        range = mc_hull(
            range,
            a->finer.ranges[a->finer.starts[number] + mc_range_place(&a->grid, a->level - 1, input, child)]);
    }
    a->own.ranges[index] = range;
}

enum { MC_MOST_BOX_LEVELS = 32 };

typedef struct {
    mc_box_grid grid;
    int32_t top;
    const int32_t *verdicts[MC_MOST_BOX_LEVELS]; /* row-major at the top; below, eight for each kept box */
    const mc_taped_box *bricks;                  /* that are kept */
    uint32_t *layers;                            /* of those bricks */
    const uint32_t *order, *sorted_layers;       /* by layer */
    uint32_t *ranks;                             /* in that order */
    mc_taped_box *sorted;
    int64_t brick_count;
    uint32_t *layer_starts;
    mc_brick_directory directory;
} mc_listing_bricks;

/* From the verdict on a box of level `from` to that on its descendant `at`. */
MC_INLINE int32_t mc_descend_boxes(const mc_listing_bricks *a, int32_t verdict, int from, int to,
                                   const int32_t at[3]) {
    for (int level = from - 1; level >= to && verdict >= 0; level--) {
        int shift = level - to;
        verdict = a->verdicts[level][8LL * verdict + 4LL * (at[0] >> shift & 1) + 2LL * (at[1] >> shift & 1) +
                                     (at[2] >> shift & 1)];
    }
    return verdict;
}

MC_PASS(mc_list_regions, mc_listing_bricks, 16) {
    const int64_t *along = a->directory.regions_along;
    const int32_t at[3] = {(int32_t)(index / along[2] / along[1]), (int32_t)(index / along[2] % along[1]),
                           (int32_t)(index % along[2])};
    int64_t place = 0;
    for (int axis = 0; axis < 3; axis++)
        place = place * mc_boxes_along(&a->grid, a->top, axis) + (at[axis] >> (a->top - MC_REGION_LEVEL));
    a->directory.regions[index] =
        mc_descend_boxes(a, a->verdicts[a->top][place], a->top, MC_REGION_LEVEL, at);
}

MC_PASS(mc_note_brick_layer, mc_listing_bricks, 1) { a->layers[index] = (uint32_t)a->bricks[index].at[0]; }

MC_PASS(mc_rank_brick, mc_listing_bricks, 4) {
    a->ranks[a->order[index]] = (uint32_t)index;
    a->sorted[index] = a->bricks[a->order[index]];
}

MC_PASS(mc_find_layer_start, mc_listing_bricks, 32) {
    int64_t first = 0;
    for (int64_t end = a->brick_count; first < end;) {
        int64_t middle = first + (end - first) / 2;
        if (a->sorted_layers[middle] < index)
            first = middle + 1;
        else
            end = middle;
    }
    a->layer_starts[index] = (uint32_t)first;
}

MC_PASS(mc_list_brick, mc_listing_bricks, 4) {
    const int32_t at[3] = {(int32_t)(index >> 6 & 7), (int32_t)(index >> 3 & 7), (int32_t)(index & 7)};
    int32_t verdict = mc_descend_boxes(a, (int32_t)(index / MC_BRICK_SAMPLES), MC_REGION_LEVEL, 0, at);
    a->directory.bricks[index] = verdict < 0 ? verdict : (int32_t)a->ranks[verdict];
}

/* Fills a plane of a lattice, which is the box of the pruned one that starts at `corner`. */
typedef struct {
    mc_lattice lattice;
    int32_t corner[3]; /* the last two start regions */
    mc_divider by_planes;
    int32_t strips; /* of eight rows, in a plane */
    mc_brick_directory directory;
    const uint64_t *bits; /* of the bricks */
    int64_t first_brick;
    uint64_t of_verdict[3]; /* the bits of the others, from MC_ALL_BELOW down */
    uint64_t flip;
    bool intersect;
    uint64_t *plane;
} mc_word_filling;

MC_INLINE uint64_t mc_bits_of_verdict(const mc_word_filling *a, int32_t verdict) {
    return a->of_verdict[-1 - verdict];
}

/* No branch could guess which bricks are kept, so both kinds of bits are read. */
MC_INLINE uint64_t mc_brick_plane(const mc_word_filling *a, int32_t brick, int64_t plane) {
    int64_t dropped = brick >> 31;
    uint64_t own = a->bits[((brick - a->first_brick) & ~dropped) * MC_BRICK_SIDE + plane];
    return (own & ~dropped) | (mc_bits_of_verdict(a, brick | (int32_t)~dropped) & dropped);
}

/* Byte j of word i becomes byte i of word j. */
MC_INLINE void mc_transpose_bytes(uint64_t words[8]) {
    MC_UNROLL
    for (int round = 0; round < 3; round++) {
        int gap = 1 << round;
        uint64_t lower = round == 0   ? 0x00ff00ff00ff00ff
                         : round == 1 ? 0x0000ffff0000ffff
                                      : 0x00000000ffffffff;
        MC_UNROLL
        for (int n = 0; n < 8; n++) {
            if (n & gap) continue;
            uint64_t differing = ((words[n] >> 8 * gap) ^ words[n | gap]) & lower;
            words[n | gap] ^= differing;
            words[n] ^= differing << 8 * gap;
        }
    }
}

/* The eight rows from j on, through all of a region. */
MC_INLINE void mc_read_brick_row(const mc_word_filling *a, int32_t region, int64_t i, int64_t j,
                                 uint64_t *rows) {
    const int32_t *bricks = a->directory.bricks + (int64_t)MC_MAX(region, 0) * MC_BRICK_SAMPLES +
                            mc_place_in_cube(i >> MC_BRICK_BITS, j >> MC_BRICK_BITS, 0);
    int32_t first = region < 0 ? region : bricks[0], differing = 0;
    if (region >= 0) {
        MC_UNROLL
        for (int n = 1; n < MC_BRICK_SIDE; n++)
            differing |= bricks[n] ^ first;
    }
    if (!differing) { /* no two kept bricks have one number */
        MC_UNROLL
        for (int n = 0; n < MC_BRICK_SIDE; n++)
            rows[n] = mc_bits_of_verdict(a, first);
        return;
    }
    MC_UNROLL
    for (int n = 0; n < MC_BRICK_SIDE; n++)
        rows[n] = mc_brick_plane(a, bricks[n], i & 7);
    mc_transpose_bytes(rows);
}

typedef struct {
    int32_t plane, row;
} mc_strip;

/* The planes count fastest, so that a brick is still in the cache for its next one. */
MC_INLINE mc_strip mc_strip_at(const mc_word_filling *a, int32_t number) {
    int32_t within = (int32_t)mc_divide((uint32_t)number, a->by_planes);
    mc_strip strip = {number - within * a->lattice.extent[0], MC_BRICK_SIDE * within};
    return strip;
}

/* One column of a strip is one plane of eight bricks. */
MC_INLINE void mc_fill_strip_column(const mc_word_filling *a, mc_strip strip, int32_t column) {
    const mc_lattice *lattice = &a->lattice;
    int32_t plane = strip.plane, row = strip.row;
    int32_t border = lattice->border;
    int64_t i = plane + a->corner[0], j = row + a->corner[1], k = 64LL * column + a->corner[2];
    bool is_sampled = plane >= border && plane < lattice->extent[0] - border;
    uint64_t samples = is_sampled ? mc_low_bits(lattice->extent[2] - border - 64LL * column) &
                                        ~(uint64_t)(column ? 0 : border)
                                  : 0;
    int32_t region = samples ? mc_region_verdict(&a->directory, i, j, k) : MC_ALL_BELOW;

    uint64_t rows[MC_BRICK_SIDE];
    mc_read_brick_row(a, region, i, j, rows);
    uint64_t *word =
        a->plane + ((int64_t)plane * lattice->plane_words + (int64_t)row * lattice->row_words + column);
    if (!a->intersect && row >= border && row + MC_BRICK_SIDE <= lattice->extent[1] - border) {
        MC_UNROLL
        for (int n = 0; n < MC_BRICK_SIDE; n++)
            word[(int64_t)n * lattice->row_words] = (rows[n] ^ a->flip) & samples;
        return;
    }
    MC_UNROLL
    for (int n = 0; n < MC_BRICK_SIDE; n++) {
        if (row + n >= lattice->extent[1]) break;
        uint64_t bits =
            row + n >= border && row + n < lattice->extent[1] - border ? (rows[n] ^ a->flip) & samples : 0;
        uint64_t *own = word + (int64_t)n * lattice->row_words;
        *own = a->intersect ? *own & bits : bits;
    }
}

MC_PASS(mc_fill_words, mc_word_filling, 32) {
    int32_t strip = (int32_t)mc_divide((uint32_t)index, a->lattice.by_row);
    mc_fill_strip_column(a, mc_strip_at(a, strip), (int32_t)index - strip * a->lattice.row_words);
}

/* The lattice counts by groups, and a plane may start inside one. This adds up the words before it there. */
typedef struct {
    mc_lattice lattice;
    int32_t first;
    mc_counts *sum;
} mc_word_counting;

MC_PASS(mc_count_words, mc_word_counting, 16) {
    mc_word word = mc_word_at(&a->lattice, a->first + (int32_t)index);
    if (!(a->lattice.bundles[word.index / MC_BUNDLE_WORDS].busy >> word.index % MC_BUNDLE_WORDS & 1)) return;
    mc_corners corners = mc_word_corners(&a->lattice, a->lattice.inside, word);
    mc_atomic_add_int64(&a->sum->vertices, mc_word_vertex_count(&a->lattice, word, &corners));
    mc_atomic_add_int64(&a->sum->triangles,
                        mc_word_triangle_count(&corners, mc_word_active_cells(&a->lattice, word, &corners)));
}
