/* The cache folder. The cache only ever saves time: whatever goes wrong with it is a miss. */
#pragma once
#include <stddef.h>
#include <stdint.h>

/* A folder of entries of one kind. Past `most_entries` or 256 MiB, the entries longest unused are dropped. */
typedef struct {
    const char *folder; /* within the cache's: empty, or starting with a slash */
    const char *suffix;
    int most_entries;
    unsigned writes_between_prunings;
} mc_cache_shelf;

/* Gives NULL, or an image that the caller frees. */
void *mc_shelf_read(const mc_cache_shelf *shelf, const char *key, size_t *size);
void mc_shelf_write(const mc_cache_shelf *shelf, const char *key, const void *image, size_t size);

/* The shelf of compiled kernels. `key` is all that the image depends on. */
void *mc_cache_read(const char *key, size_t *size);
void mc_cache_write(const char *key, const void *image, size_t size);

uint64_t mc_hash_text(const char *text);
