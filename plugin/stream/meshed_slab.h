/* A slab under the trilinear or the dual method, whose mesh is made all at once. */
#pragma once
#include "stream/batches.h"
#include "surface/meshing.h"

/* Counts the rows of a slab that mc_slab_count has surveyed, and makes its `first` and `end` theirs. End with
 * mc_meshing_end, also on failure. */
mc_status mc_slab_count_method(const mc_stream_plan *plan, mc_slab *slab, mc_meshing *meshing);

/* Fills all of the batch but its `memory`; the rows end with the meshing. `number` is that of the slab's
 * first vertex in the whole mesh. */
mc_status mc_slab_emit_method(const mc_stream_plan *plan, const mc_slab *slab, mc_meshing *meshing,
                              int64_t number, mc_batch *batch);
