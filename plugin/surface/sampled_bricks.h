/* The samples of a pruned field in a box, and the sign bits and the program that marching cubes reads. */
#pragma once
#include "kernels/common/surface/lattice.h"
#include "surface/prune.h"

typedef struct {
    const mc_pruned *pruned;
    int32_t corner[3]; /* the box's first sample along i, j and k; the last two are multiples of 64 */
} mc_pruned_box;

typedef struct {
    mc_pruned_box box;
    int64_t first;
    mc_brick_sampling sampling;
    bool has_missing;
} mc_sampled_bricks;

/* Computes the bricks behind a lattice. `samples` becomes a program over the box, which gives the field's
 * samples near its surface, and elsewhere some number on their side of the level. */
mc_status mc_sample_bricks(mc_scratch *scratch, mc_pruned_box box, const mc_lattice *lattice,
                           mc_element threshold, mc_sampled_bricks *sampled, mc_program *samples);

mc_status mc_fill_inside(const mc_sampled_bricks *sampled, const mc_lattice *lattice, bool inverted);
/* If `intersect`, it only clears bits. */
mc_status mc_fill_valid(const mc_sampled_bricks *sampled, const mc_lattice *lattice, bool intersect);
