/* Compiled kernels on disk. The cache only ever saves time: whatever goes wrong with it is a miss. */
#pragma once
#include <stddef.h>
#include <stdint.h>

/* `key` is all that the image depends on. Gives NULL, or an image that the caller frees. */
void *mc_cache_read(const char *key, size_t *size);
void mc_cache_write(const char *key, const void *image, size_t size);

uint64_t mc_hash_text(const char *text);
