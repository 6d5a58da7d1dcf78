#include "core/scratch.h"

#include "core/devices.h"

struct mc_scratch_block {
    mc_scratch_block *older;
    mc_buffer buffer;
};

mc_status mc_scratch_take(mc_scratch *scratch, int64_t count, size_t item_size, bool zeroed, void *pointer) {
    size_t bytes;
    MC_TRY(mc_bytes_of_items(count, item_size, &bytes));
    mc_scratch_block *block = mc_record_allocate(sizeof *block);
    if (!block) return MC_ERR_MEMORY;
    *block = (mc_scratch_block){scratch->newest};
    scratch->newest = block;
    MC_TRY(mc_buffer_allocate(scratch->device, bytes, &block->buffer));
    memcpy(pointer, &block->buffer.data, sizeof block->buffer.data);
    return zeroed && bytes ? mc_core_of(scratch->device)->clear(scratch->device, block->buffer.data, bytes)
                           : MC_OK;
}

mc_status mc_scratch_end(mc_scratch *scratch, mc_status status) {
    for (mc_scratch_block *block; (block = scratch->newest);) {
        scratch->newest = block->older;
        mc_buffer_free(&block->buffer);
        mc_record_free(block);
    }
    return status;
}
