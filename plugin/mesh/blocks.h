/* Summarises vertices or faces in blocks of one fixed size, so that the thread count changes no result. */
#pragma once
#include "mesh/host_mesh.h"

enum { MC_MESH_BLOCK = 4096 };

/* Summarises rows `first` to `end` - 1. */
typedef void (*mc_block_summary)(const mc_host_mesh *mesh, int64_t first, int64_t end, void *summary);

static inline int64_t mc_block_count(int64_t rows) { return mc_ceil_div(rows, MC_MESH_BLOCK); }

/* On success `summaries` holds `summary_size` bytes for each block, and the caller frees it. */
mc_status mc_summarise_blocks(const mc_host_mesh *mesh, int64_t rows, mc_block_summary summarise,
                              size_t summary_size, mc_buffer *summaries);

typedef struct {
    int64_t least, most;
} mc_corner_span;
/* A summary of faces: the mc_corner_span of their stored numbers. */
void mc_summarise_corners(const mc_host_mesh *mesh, int64_t first, int64_t end, void *summary);

/* Does the work of rows `first` to `end` - 1. */
typedef void (*mc_row_work)(void *context, int64_t first, int64_t end);
/* Shares rows among the threads, `task_rows` at a time. */
mc_status mc_share_rows(int64_t rows, int64_t task_rows, mc_row_work work, void *context);
