/* Takes a run of planes through marching cubes, slab by slab. While one is meshed, the next is read and the
 * last batch of the mesh is written. */
#pragma once
#include "formats/mesh/rows.h"
#include "stream/windows.h"

typedef struct mc_sweep mc_sweep;
struct mc_sweep {
    const mc_stream_plan *plan;
    mc_slabs *slabs;
    mc_planes planes;
    mc_counts counts;        /* of the whole mesh before these planes; afterwards, up to their end */
    mc_sink vertices, faces; /* zeros, to count only */
    /* Called when a slab that ends before plane `end` has been added to `counts`, before it is written. */
    mc_status (*check)(const mc_sweep *sweep, int64_t end);
    const void *context;
    bool *has_rim;    /* NULL, or what to set if the surface, which is not `closed`, has one here */
    mc_bounds bounds; /* afterwards, if the format stores them */
};

mc_status mc_sweep_planes(mc_sweep *sweep);
