/* Whether a mesh is closed, in linear time.
 *
 * An edge belongs to the lower of its two vertices. Each task takes a range of vertices, groups their edges
 * by owner with a counting sort, and pairs them off. It reads only the blocks of faces that reach its range,
 * so where neighbours have nearby numbers, as after marching cubes, all its scratch stays in the cache. */
#include "core/threads.h"
#include "mesh/blocks.h"

#include <stdatomic.h>

enum { LEAST_RANGE = 1 << 15, MOST_RANGES = 1024, LEAST_REREADS = 4 };

typedef struct {
    const mc_host_mesh *mesh;
    const mc_corner_span *spans; /* of each block of faces, as vertices from 0 */
    int64_t range_size;
    atomic_bool open;
} closed_request;

typedef struct {
    int64_t first, count; /* of vertices */
    int64_t reach;        /* how many vertices from `first` its edges may touch */
    mc_buffer ends;       /* int64: where each owner's edges end */
    mc_buffer edges; /* int64: twice the far vertex's distance from `first`, plus 1 if leaving the owner */
    mc_buffer seen;  /* uint8 for each vertex in reach: a bit for each direction */
} edge_range;

/* Keeps no contents. */
static mc_status reserve(mc_buffer *buffer, int64_t count, size_t item_size) {
    if (buffer->data && buffer->bytes / item_size >= (size_t)count) return MC_OK;
    mc_buffer_free(buffer);
    return mc_buffer_allocate_items(count + count / 8 + 1, item_size, buffer);
}

/* Advances the owner's cursor for each edge in the range, and stores the edge there unless `edges` is NULL.
 */
MC_INLINE void visit_block(mc_host_mesh mesh, int64_t block, int64_t first, int64_t count, int64_t *cursors,
                           int64_t *edges) {
    int64_t end = MC_MIN((block + 1) * MC_MESH_BLOCK, mesh.face_count);
    for (int64_t face = block * MC_MESH_BLOCK; face < end; face++) {
        int64_t corners[3] = {mc_corner(&mesh, face, 0) - first, mc_corner(&mesh, face, 1) - first,
                              mc_corner(&mesh, face, 2) - first};
        MC_UNROLL
        for (int side = 0; side < 3; side++) {
            int64_t from = corners[side], to = corners[(side + 1) % 3];
            int64_t owner = MC_MIN(from, to), far = from + to - owner;
            if ((uint64_t)owner >= (uint64_t)count) continue;
            int64_t slot = cursors[owner]++;
            if (edges) edges[slot] = 2 * far + (from < to);
        }
    }
}

MC_INLINE void visit_edges(const closed_request *request, edge_range *range, int64_t *edges) {
    for (int64_t block = 0; block < mc_block_count(request->mesh->face_count); block++) {
        mc_corner_span span = request->spans[block];
        if (span.most < range->first || span.least >= range->first + range->count) continue;
        range->reach = MC_MAX(range->reach, span.most - range->first + 1);
        visit_block(*request->mesh, block, range->first, range->count, range->ends.data, edges);
    }
}

static mc_status group_edges(const closed_request *request, edge_range *range) {
    MC_TRY(reserve(&range->ends, range->count, sizeof(int64_t)));
    int64_t *cursors = range->ends.data, total = 0;
    memset(cursors, 0, range->count * sizeof *cursors);
    range->reach = 0;
    visit_edges(request, range, NULL);
    for (int64_t owner = 0; owner < range->count; owner++) {
        int64_t count = cursors[owner];
        cursors[owner] = total;
        total += count;
    }
    MC_TRY(reserve(&range->edges, total, sizeof(int64_t)));
    visit_edges(request, range, range->edges.data);

    /* Pairing leaves `seen` all zero, so only new memory needs clearing. */
    if (range->seen.bytes >= (size_t)range->reach) return MC_OK;
    MC_TRY(reserve(&range->seen, range->reach, 1));
    memset(range->seen.data, 0, range->seen.bytes);
    return MC_OK;
}

/* An edge from a vertex to itself only ever counts as arriving, so it stays unpaired. */
static bool edges_pair_off(const edge_range *range) {
    const int64_t *ends = range->ends.data, *edges = range->edges.data;
    uint8_t *seen = range->seen.data;
    int64_t start = 0;
    for (int64_t owner = 0; owner < range->count; owner++) {
        int64_t end = ends[owner], neighbours = 0;
        int repeated = 0;
        for (int64_t slot = start; slot < end; slot++) {
            int64_t far = edges[slot] >> 1;
            int before = seen[far], direction = 1 << (edges[slot] & 1);
            repeated |= before & direction;
            neighbours += before == 0;
            seen[far] = (uint8_t)(before | direction);
        }
        for (int64_t slot = start; slot < end; slot++)
            seen[edges[slot] >> 1] = 0;
        if (repeated || 2 * neighbours != end - start) return false;
        start = end;
    }
    return true;
}

static mc_status check_ranges(void *context, mc_tasks *tasks) {
    closed_request *request = context;
    edge_range range = {0};
    mc_status status = MC_OK;
    for (int64_t task; status == MC_OK && mc_next_task(tasks, &task);) {
        if (request->open) continue;
        range.first = task * request->range_size;
        range.count = MC_MIN(request->range_size, request->mesh->vertex_count - range.first);
        status = group_edges(request, &range);
        if (status == MC_OK && !edges_pair_off(&range)) request->open = true;
    }
    mc_buffer_free(&range.ends);
    mc_buffer_free(&range.edges);
    mc_buffer_free(&range.seen);
    return status;
}

/* Widens the ranges until, however the vertices are numbered, a block is read about once by each thread. */
static int64_t choose_range_size(const mc_host_mesh *mesh, const mc_corner_span *spans, int threads) {
    int64_t blocks = mc_block_count(mesh->face_count);
    for (int64_t size = MC_MAX(LEAST_RANGE, mc_ceil_div(mesh->vertex_count, MOST_RANGES));; size *= 2) {
        int64_t reads = 0;
        for (int64_t block = 0; block < blocks; block++)
            reads += spans[block].most / size - spans[block].least / size + 1;
        if (reads <= blocks * MC_MAX(threads, LEAST_REREADS)) return size;
    }
}

static void span_vertices(const mc_host_mesh *mesh, int64_t first, int64_t end, void *summary) {
    mc_corner_span *span = summary;
    mc_summarise_corners(mesh, first, end, span);
    span->least -= mesh->index_base;
    span->most -= mesh->index_base;
}

mc_status mc_host_mesh_is_closed(const mc_host_mesh *mesh, bool *closed) {
    if (mesh->face_count == 0) {
        *closed = true;
        return MC_OK;
    }
    int threads = 1;
    MC_TRY(mc_get_threads(&threads));
    mc_buffer spans;
    MC_TRY(mc_summarise_blocks(mesh, mesh->face_count, span_vertices, sizeof(mc_corner_span), &spans));
    closed_request request = {mesh, spans.data, choose_range_size(mesh, spans.data, threads), false};
    mc_status status =
        mc_parallel(mc_ceil_div(mesh->vertex_count, request.range_size), check_ranges, &request);
    mc_buffer_free(&spans);
    if (status == MC_OK) *closed = !request.open;
    return status;
}

mc_status mc_mesh_is_closed(const mc_mesh *mesh, bool *closed) {
    mc_host_mesh host;
    MC_TRY(mc_host_mesh_open(mesh, MC_MESH_FACES, &host));
    mc_status status = mc_host_mesh_is_closed(&host, closed);
    mc_host_mesh_close(&host);
    return status;
}
