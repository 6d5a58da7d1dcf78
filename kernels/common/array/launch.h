/* What the host and a GPU must agree on for maps and reductions. */
#pragma once
#include "kernels/common/core/launch.h"

typedef struct {
    void *data;
    int64_t strides[MC_GRID_AXES];
    int64_t rows, columns; /* the extents of the tiled axis and of the last */
    int64_t extent[3];     /* of a shape that is run in bricks */
} mc_map_target;

/* A tile is this many packs by this many rows. Tall ones read a transposed input in longer runs. */
#define MC_TILE_PACKS(pack) ((pack) < 4 ? 16 : 8)
#define MC_TILE_ROWS(pack) (4 * MC_THREADS / MC_TILE_PACKS(pack))

/* The sides of a brick, which has a position for each thread of a block. */
enum { MC_BRICK_WIDTH = 4, MC_BRICK_LENGTH = MC_THREADS / (MC_BRICK_WIDTH * MC_BRICK_WIDTH) };

enum { MC_QUAD = 4 };

typedef struct {
    int64_t length, inner, quads; /* quads: across `inner` */
    int64_t units, steps, share_steps;
    int32_t slices, shares;
} mc_reduce_shape;

typedef struct {
    mc_reduce_shape shape;
    uint64_t identity;
    void *out, *partials;
    uint32_t *arrivals; /* for each team, zeroed */
} mc_reduce_target;
