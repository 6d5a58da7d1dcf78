/* Emits a slab's mesh in batches of bounded size, however many triangles it has. */
#pragma once
#include "stream/slab.h"

typedef struct {
    mc_host_mesh mesh;
    mc_counts first, end; /* the rows that are the slab's own */
    mc_buffer memory;     /* of the plan's batch_bytes, on the host; the caller's */
} mc_batch;

/* Fills the batch from `*group` on, and moves that forward. `number` is that of the slab's first vertex in
 * the whole mesh. A GPU needs `staging`, of the batch's size. */
mc_status mc_batch_emit(const mc_stream_plan *plan, mc_slab *slab, int64_t number, const mc_buffer *staging,
                        int32_t *group, mc_batch *batch);
