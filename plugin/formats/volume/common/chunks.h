/* Formats whose samples lie in a grid of chunks, each decoded by itself. This finds the chunks that a part of
 * the volume meets, shares them among the threads, and puts their samples in place. */
#pragma once
#include "formats/volume/common/description.h"

enum { MC_LARGEST_CHUNK_BYTES = 1 << 30 };

/* What is wanted of one chunk, by the axes of the description's shape. Steps are positive. */
struct mc_chunk_request {
    int64_t first[MC_MAX_AXES], count[MC_MAX_AXES], step[MC_MAX_AXES];
};

/* One thread's own, from one chunk to the next. It starts zeroed, but for its number. */
struct mc_chunk_lane {
    int number; /* below the grid's `most_lanes`, if it has any */
    mc_buffer packed, unpacked, table;
    int64_t table_stamp[2]; /* the format's note of what `table` holds */

    /* The answer: the first sample that was asked for, and the distances between those along x, y and z. */
    const void *samples;
    int64_t strides[3];
};

/* Refuses a chunk with an empty axis, or of more than MC_LARGEST_CHUNK_BYTES. */
mc_status mc_chunk_bytes(const mc_shape *chunk, mc_dtype dtype, int64_t *bytes);

/* As mc_gather_samples, for a part with the axes x, y, z. */
mc_status mc_gather_chunks(const mc_description *file, const mc_layout *part, void *out);

/* Of a part's planes along `axis`: how many make enough whole chunks for `threads`. */
int64_t mc_ample_planes(const mc_description *file, const mc_layout *part, int axis, int threads);
/* How many to read from `first` on: at most `most`, and up to a border between chunks if one is in reach. */
int64_t mc_planes_to_border(const mc_description *file, const mc_layout *part, int axis, int64_t first,
                            int64_t most);
