#include "core/scratch.h"

#include "core/devices.h"

struct mc_scratch_block {
    mc_scratch_block *older;
    mc_buffer buffer;
};

mc_status mc_scratch_keep(mc_scratch *scratch, mc_buffer *buffer) {
    mc_scratch_block *block = mc_record_allocate(sizeof *block);
    if (!block) {
        mc_buffer_free(buffer);
        return MC_ERR_MEMORY;
    }
    *block = (mc_scratch_block){scratch->newest, *buffer};
    scratch->newest = block;
    return MC_OK;
}

mc_status mc_scratch_take(mc_scratch *scratch, int64_t count, size_t item_size, bool zeroed, void *pointer) {
    size_t bytes;
    mc_buffer buffer;
    MC_TRY(mc_bytes_of_items(count, item_size, &bytes));
    MC_TRY(mc_buffer_allocate(scratch->device, bytes, &buffer));
    MC_TRY(mc_scratch_keep(scratch, &buffer));
    memcpy(pointer, &buffer.data, sizeof buffer.data);
    return zeroed && bytes ? mc_core_of(scratch->device)->clear(scratch->device, buffer.data, bytes) : MC_OK;
}

mc_status mc_scratch_end(mc_scratch *scratch, mc_status status) {
    for (mc_scratch_block *block; (block = scratch->newest);) {
        scratch->newest = block->older;
        mc_buffer_free(&block->buffer);
        mc_record_free(block);
    }
    return status;
}
