/* What the host and the GPU's kernels must agree on. */
#pragma once
#include "common/lattice.h"
#include "common/vertex.h"

enum { MC_WARP = 32, MC_THREADS = 256, MC_GRID_AXES = 8 };

/* Row-major positions, with the means to turn one into coordinates without dividing. */
typedef struct {
    int64_t count;
    int64_t extent[MC_GRID_AXES];
    uint64_t multiplier[MC_GRID_AXES];
    uint32_t shift[MC_GRID_AXES];
} mc_grid;

typedef struct {
    void *data;
    int64_t strides[MC_GRID_AXES];
    int64_t rows, columns; /* the extents of the tiled axis and of the last */
} mc_map_target;

/* A tile is this many packs by this many rows. Tall ones read a transposed input in longer runs. */
#define MC_TILE_PACKS(pack) ((pack) < 4 ? 16 : 8)
#define MC_TILE_ROWS(pack) (4 * MC_THREADS / MC_TILE_PACKS(pack))

enum { MC_QUAD = 4 };

typedef struct {
    int64_t length, inner, quads; /* quads: across `inner` */
    int64_t units, steps, part_steps;
    int32_t slices, parts;
} mc_reduce_shape;

typedef struct {
    mc_reduce_shape shape;
    uint64_t identity;
    void *out, *partials;
    uint32_t *arrivals; /* for each team, zeroed */
} mc_reduce_target;

typedef struct {
    uint32_t *bits;
    uint64_t threshold;
    uint32_t flip;
    int64_t samples;
    int64_t *saw_nan;
} mc_classify_job;

/* Device memory that the passes of marching cubes share. */
typedef struct {
    mc_counts total;
    int64_t saw_nan;
    uint64_t cases[256];
    mc_counts sections[1]; /* one for every MC_THREADS groups */
} mc_surface_workspace;

enum { MC_COUNT_THREADS = 128, MC_EMIT_THREADS = 128 };

typedef struct {
    mc_geometry geometry;
    const uint64_t *cases;
    float *vertices, *normals;
    void *faces;
    int32_t *edges;
    int64_t index_base;
    int32_t first_bundle, end_bundle;
    /* A warp takes the bundles that start in its share of the work. Each vertex counts as one, and each
     * bundle as `bundle_work`; a share is MC_WARP times that, so it holds at most a bundle for each lane. */
    int64_t skipped_vertices, bundle_work;
} mc_emit_job;

enum { MC_SMALL_THREADS = 128 };

typedef struct {
    const void *data;
    int64_t row_stride, column_stride, batch_strides[MC_GRID_AXES];
} mc_strided_matrices;

typedef struct {
    mc_strided_matrices inputs[3];
    void *outputs[3];
    uint64_t *failure; /* NULL, or raised to how far from the batch's end a failing problem starts */
} mc_small_operands;

/* How the threads of a Lua kernel are dealt out to blocks. */
typedef struct {
    mc_grid tiling, rows;   /* of blocks, down and across; of the launch's leading axes */
    int64_t columns, first; /* `first` is the number of this launch's first block */
    int32_t row_bits;
    uint64_t *tape;
    int64_t tape_words;
} mc_thread_patches;
