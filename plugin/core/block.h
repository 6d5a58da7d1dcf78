/* One allocation for a small buffer on the host and the records around it, which then cost one call of malloc
 * and share cache lines. It is freed when the buffer and each of its other users have let go. */
#pragma once
#include "core/memory.h"

typedef struct mc_block mc_block;

/* Gives `record_size` bytes for the records, and fills in the block and the buffer. Where it gives NULL,
 * allocate them apart: that also reports why there is no memory. */
void *mc_block_allocate(size_t record_size, int users, size_t bytes, mc_block **shared, mc_buffer *buffer);
void mc_block_release(mc_block *shared);
/* In place of all those releases, for a caller that is the buffer's and every other user. */
void mc_block_free(mc_block *shared);
