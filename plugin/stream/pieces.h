/* Emits a slab's mesh in pieces of bounded size, however many triangles it has. */
#pragma once
#include "stream/slab.h"

typedef struct {
    mc_host_mesh mesh;
    mc_counts first, end; /* the rows that are the slab's own */
    mc_buffer memory;     /* of the plan's piece_bytes, on the host; the caller's */
} mc_piece;

/* Fills the piece from `*group` on, and moves that forward. `number` is that of the slab's first vertex in
 * the whole mesh. A GPU needs `staging`, of the piece's size. */
mc_status mc_piece_emit(const mc_stream_plan *plan, mc_slab *slab, int64_t number, const mc_buffer *staging,
                        int32_t *group, mc_piece *piece);
