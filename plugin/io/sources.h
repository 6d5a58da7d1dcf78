/* The files that one volume is read from, each as it was before it was first read. */
#pragma once
#include "core/memory.h"

/* Zeroed, it is empty. */
typedef struct {
    mc_buffer paths; /* each ended by a zero */
    mc_buffer stamps;
    int64_t count, path_bytes;
} mc_sources;

/* Call it before reading the file. One that cannot be found is left for its reader to refuse. */
mc_status mc_add_source(mc_sources *sources, const char *path);
/* Gives `status`, the outcome of reading, unless a file has changed: that explains any failure too. */
mc_status mc_check_sources(const mc_sources *sources, mc_status status);
/* Checks the one that was added as number `n`, from 0. */
mc_status mc_check_source(const mc_sources *sources, int64_t n);
void mc_sources_free(mc_sources *sources);
