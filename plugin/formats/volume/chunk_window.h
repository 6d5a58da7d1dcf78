/* Streams a chunked file. A chunk spans many planes, so those that have been decoded wait here for their
 * turn. Where a whole layer of chunks does not fit in the memory that is allowed, each is decoded more than
 * once. */
#pragma once
#include "formats/volume/common/description.h"
#include "volume/slabs.h"

typedef struct {
    mc_read_ahead memory;
    mc_buffer planes;
    int64_t first, end; /* those that it holds */
    int64_t ample_planes;
    int most_lanes;
} mc_chunk_window;

/* Sets what `slabs` needs, and could use, of memory. Free `planes` at the end. */
mc_status mc_chunk_window_start(mc_chunk_window *window, const mc_description *file, const mc_layout *part,
                                mc_slabs *slabs);
/* As the `read` of those slabs. */
mc_status mc_chunk_window_read(mc_chunk_window *window, mc_description *file, const mc_layout *part,
                               const mc_slabs *slabs, int64_t first, int64_t count, mc_array *out);
