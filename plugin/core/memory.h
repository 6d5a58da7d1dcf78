/* All memory that the library takes: counted, bounded by the user's limit, and cached for reuse. */
#pragma once
#include "core/status.h"

#include <errno.h>

/* Data or scratch on a device, aligned to 64 bytes. Zeroed, it is empty. */
typedef struct {
    void *data;
    size_t bytes;
    mc_device device;
    /* Set for memory that is not the allocator's: a host's buffer or a mapped file. */
    void (*release)(void *context);
    void *context;
} mc_buffer;

mc_status mc_buffer_allocate(mc_device device, size_t bytes, mc_buffer *buffer);
/* Refuses a product that overflows. */
mc_status mc_bytes_of_items(int64_t count, size_t item_size, size_t *bytes);
/* Host memory for `count` items. */
mc_status mc_buffer_allocate_items(int64_t count, size_t item_size, mc_buffer *buffer);
/* Makes a host buffer, which may be empty, at least this large. It keeps its contents, and grows by doubling.
 */
mc_status mc_buffer_reserve(mc_buffer *buffer, size_t bytes);
/* Checks that the host has room for what another library will allocate, and counts it until `claim` is freed.
 */
mc_status mc_buffer_count_foreign(size_t bytes, mc_buffer *claim);
/* Leaves the buffer empty, and accepts an empty one. */
void mc_buffer_free(mc_buffer *buffer);

/* The library's own small records. NULL, with the message set, if there is no memory. */
void *mc_record_allocate(size_t bytes);
void mc_record_free(void *record);

/* What could be allocated on a device of this capacity, within the user's limit. */
int64_t mc_memory_left(mc_device device, int64_t capacity);

/* Other libraries often take a failed allocation for something else. So clear errno before calling one, and
 * pass the outcome through this, which turns a failure into MC_ERR_MEMORY if errno is ENOMEM. */
static inline mc_status mc_blame_memory(mc_status status) {
    bool hidden = status != MC_OK && status != MC_ERR_MEMORY && errno == ENOMEM;
    return hidden ? mc_fail(MC_ERR_MEMORY, "out of memory") : status;
}

/* Fills in the three counts of bytes. */
void mc_memory_stats(mc_stats *stats);
