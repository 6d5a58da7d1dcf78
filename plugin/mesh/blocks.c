#include "mesh/blocks.h"
#include "core/threads.h"

enum { BLOCKS_PER_TASK = 8 };

typedef struct {
    const mc_host_mesh *mesh;
    int64_t rows;
    mc_block_summary summarise;
    size_t summary_size;
    char *summaries;
} block_request;

static mc_status summarise_tasks(void *context, mc_tasks *tasks) {
    const block_request *request = context;
    for (int64_t task; mc_next_task(tasks, &task);) {
        int64_t end_block = MC_MIN((task + 1) * BLOCKS_PER_TASK, mc_block_count(request->rows));
        for (int64_t block = task * BLOCKS_PER_TASK; block < end_block; block++) {
            int64_t first = block * MC_MESH_BLOCK;
            request->summarise(request->mesh, first, MC_MIN(first + MC_MESH_BLOCK, request->rows),
                               request->summaries + block * request->summary_size);
        }
    }
    return MC_OK;
}

mc_status mc_summarise_blocks(const mc_host_mesh *mesh, int64_t rows, mc_block_summary summarise,
                              size_t summary_size, mc_buffer *summaries) {
    *summaries = (mc_buffer){0};
    if (rows == 0) return MC_OK;
    int64_t blocks = mc_block_count(rows);
    MC_TRY(mc_buffer_allocate_items(blocks, summary_size, summaries));
    block_request request = {mesh, rows, summarise, summary_size, summaries->data};
    mc_status status = mc_parallel(mc_ceil_div(blocks, BLOCKS_PER_TASK), summarise_tasks, &request);
    if (status != MC_OK) mc_buffer_free(summaries);
    return status;
}

void mc_summarise_corners(const mc_host_mesh *mesh, int64_t first, int64_t end, void *summary) {
    mc_corner_span span = {INT64_MAX, INT64_MIN};
    for (int64_t face = first; face < end; face++) {
        int64_t a = mc_stored_corner(mesh, 3 * face);
        int64_t b = mc_stored_corner(mesh, 3 * face + 1);
        int64_t c = mc_stored_corner(mesh, 3 * face + 2);
        int64_t least = MC_MIN(a, b), most = MC_MAX(a, b);
        least = MC_MIN(least, c);
        most = MC_MAX(most, c);
        span.least = MC_MIN(span.least, least);
        span.most = MC_MAX(span.most, most);
    }
    *(mc_corner_span *)summary = span;
}

typedef struct {
    int64_t rows, task_rows;
    mc_row_work work;
    void *context;
} row_request;

static mc_status work_on_rows(void *context, mc_tasks *tasks) {
    const row_request *request = context;
    for (int64_t task; mc_next_task(tasks, &task);)
        request->work(request->context, task * request->task_rows,
                      MC_MIN((task + 1) * request->task_rows, request->rows));
    return MC_OK;
}

mc_status mc_share_rows(int64_t rows, int64_t task_rows, mc_row_work work, void *context) {
    row_request request = {rows, task_rows, work, context};
    return rows == 0 ? MC_OK : mc_parallel(mc_ceil_div(rows, task_rows), work_on_rows, &request);
}
