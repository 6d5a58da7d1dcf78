/* An arena for what one call needs while it works, on either device. The steps of an algorithm take from it
 * and return at the first failure; their caller frees everything at once:
 *
 *     mc_scratch scratch = {device};
 *     return mc_scratch_end(&scratch, do_the_work(&scratch, ...));
 */
#pragma once
#include "core/memory.h"

typedef struct mc_scratch_block mc_scratch_block;

typedef struct {
    mc_device device;
    mc_scratch_block *newest;
} mc_scratch;

/* Points `*pointer` at `count` items on the arena's device. */
mc_status mc_scratch_take(mc_scratch *scratch, int64_t count, size_t item_size, bool zeroed, void *pointer);
/* These two return from the calling function on failure. */
#define MC_TAKE(scratch, count, pointer) \
    MC_TRY(mc_scratch_take(scratch, count, sizeof *(pointer), false, &(pointer)))
#define MC_TAKE_ZEROS(scratch, count, pointer) \
    MC_TRY(mc_scratch_take(scratch, count, sizeof *(pointer), true, &(pointer)))

/* Takes over `buffer`, also on failure. */
mc_status mc_scratch_keep(mc_scratch *scratch, mc_buffer *buffer);

/* Frees all that was taken, and gives `status`. Work that is queued on a GPU may still use it. */
mc_status mc_scratch_end(mc_scratch *scratch, mc_status status);
