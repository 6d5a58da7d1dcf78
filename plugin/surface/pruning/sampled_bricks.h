/* The samples of a pruned field in a box, and the sign bits and the program that marching cubes reads. */
#pragma once
#include "kernels/common/surface/lattice.h"
#include "surface/pruning/prune.h"

typedef struct {
    mc_pruned_box box;
    int64_t first;
    mc_brick_sampling sampling;
    bool has_missing;
} mc_sampled_bricks;

/* The number of kept bricks in the layers that these planes of samples lie in. */
int64_t mc_bricks_in_planes(const mc_pruned *pruned, int64_t first, int64_t end);

/* Computes the bricks behind a lattice. `samples` becomes a program over the box, which gives the field's
 * samples near its surface, and elsewhere some number on their side of the level. */
mc_status mc_sample_bricks(mc_scratch *scratch, mc_pruned_box box, const mc_lattice *lattice,
                           mc_element threshold, mc_sampled_bricks *sampled, mc_program *samples);

mc_status mc_fill_inside(const mc_sampled_bricks *sampled, const mc_lattice *lattice, bool inverted);
/* If `intersect`, it only clears bits. */
mc_status mc_fill_valid(const mc_sampled_bricks *sampled, const mc_lattice *lattice, bool intersect);

/* Fills and counts the lattice only near the surface, where that is possible and faster. Its other words
 * stay unwritten, so only the classic method's emission may read it. The box starts a layer of bricks. */
mc_status mc_count_near_surface(mc_scratch *scratch, const mc_sampled_bricks *sampled, bool inverted,
                                mc_extraction *extraction, bool *is_counted);
