#include "cpu/emit.h"

#include "core/counters.h"
#include "core/threads.h"
#include "cpu/isa.h"
#include "cpu/vertices.h"
#include "kernels/common/surface/patching.h"

enum { TASK_GROUPS = MC_LISTED_WORDS / MC_GROUP_WORDS };

typedef struct {
    const mc_extraction *extraction;
    const mc_emission *request;
} emit_request;

/* One thread's state. */
typedef struct {
    const mc_emission *request;
    int64_t first_vertex; /* of the task */
    mc_counts written;    /* classic rows, by all tasks up to this one */
    /* Where patches leave gaps: the planes that those rows have reached, and the ambiguous cells passed. */
    const mc_plane_start *vertex_plane, *triangle_plane;
    uint32_t patched_cells;
    bool streams;
    mc_listing listing;
    mc_vertex_maker maker;
} emitter;

static void put(const emitter *e, void *to, const void *from, size_t bytes) {
    if (e->streams)
        mc_cpu->move->stream(to, from, bytes);
    else
        memcpy(to, from, bytes);
}

static void flush_vertices(emitter *e) {
    const mc_emission *request = e->request;
    for (int done = 0, count; done < e->listing.edge_count; done += count) {
        int64_t row = e->written.vertices;
        count = MC_MIN(MC_VERTEX_BATCH, e->listing.edge_count - done);
        if (request->patching) {
            while (e->vertex_plane[1].classic <= row)
                e->vertex_plane++;
            count = (int)MC_MIN(count, e->vertex_plane[1].classic - row);
            row += e->vertex_plane->inner;
        }
        size_t bytes = (size_t)count * 3 * sizeof(float);
        mc_make_vertices(&e->maker, e->listing.origin, e->listing.edges + done, count);
        put(e, request->vertices + 3 * row, e->maker.vertices, bytes);
        if (request->normals) put(e, request->normals + 3 * row, e->maker.normals, bytes);
        if (request->edges) mc_store_edges(&e->maker, request->edges + MC_EDGE_ROW * row);
        e->written.vertices += count;
    }
    e->listing.edge_count = 0;
}

static void put_triangles(emitter *e, int64_t row, const uint32_t *numbers, int64_t count) {
    const mc_emission *request = e->request;
    int64_t least = request->index_base + e->first_vertex;
    if (request->wide_faces)
        for (int64_t n = 0; n < 3 * count; n++)
            ((int64_t *)request->faces)[3 * row + n] = mc_widen_number(numbers[n], least);
    else if (request->faces)
        put(e, (int32_t *)request->faces + 3 * row, numbers, (size_t)count * 3 * sizeof *numbers);
}

/* The numbers are classic ones from 0, and are changed. */
static void put_around_patches(emitter *e, uint32_t first, uint32_t *numbers, uint32_t count) {
    const mc_patching *patching = e->request->patching;
    uint32_t base = (uint32_t)e->request->index_base;
    for (uint32_t end = first + count, stop; first < end; numbers += 3L * (stop - first), first = stop) {
        const mc_ambiguous_cell *next = patching->cells + e->patched_cells;
        stop = e->patched_cells < patching->cell_count ? MC_MIN(next->first, end) : end;
        if (stop == first) {
            stop = next->end;
            e->patched_cells++;
            continue;
        }
        while (e->triangle_plane[1].triangles <= first)
            e->triangle_plane++;
        const mc_plane_start plane = e->triangle_plane[0], next_plane = e->triangle_plane[1];
        stop = MC_MIN(stop, next_plane.triangles);
#pragma omp simd
        for (int64_t n = 0; n < 3L * (stop - first); n++)
            numbers[n] = base + mc_moved_vertex(plane, next_plane, numbers[n]);
        put_triangles(e, mc_moved_triangle(patching, first, e->patched_cells), numbers, stop - first);
    }
}

static void flush_faces(emitter *e) {
    uint32_t count = (uint32_t)e->listing.index_count / 3;
    if (e->request->patching)
        put_around_patches(e, (uint32_t)e->written.triangles, e->listing.indices, count);
    else
        put_triangles(e, e->written.triangles, e->listing.indices, count);
    e->written.triangles += count;
    e->listing.index_count = 0;
}

static void emit_task(emitter *e, const mc_extraction *extraction, int32_t group) {
    const mc_lattice *lattice = &extraction->lattice;
    const mc_emission *request = e->request;
    const mc_patching *patching = request->patching;
    mc_counts before = lattice->before[group];
    e->first_vertex = before.vertices;
    e->written = (mc_counts){before.vertices - request->skipped.vertices,
                             before.triangles - request->skipped.triangles};
    mc_listing *listing = &e->listing;
    listing->origin = listing->next = group * MC_GROUP_WORDS;
    listing->end = MC_MIN(request->end_group, group + TASK_GROUPS) * MC_GROUP_WORDS;
    listing->edge_count = listing->index_count = 0;
    if (patching) {
        e->vertex_plane = e->triangle_plane = patching->planes + mc_word_at(lattice, listing->origin).i;
        e->patched_cells = patching->cells_before[mc_slot_from(lattice, &patching->busy, listing->origin)];
    }
    while (listing->next < listing->end) {
        mc_cpu->lattice->list(lattice, extraction->cases, patching ? 0 : (uint32_t)request->index_base,
                              listing);
        flush_faces(e);
        if (listing->edge_count >= MC_LISTED_EDGES || listing->next >= listing->end) flush_vertices(e);
    }
}

static mc_status emit_groups(void *context, mc_tasks *tasks) {
    const emit_request *work = context;
    const mc_lattice *lattice = &work->extraction->lattice;
    emitter *e = mc_record_allocate(sizeof *e);
    if (!e || mc_vertex_maker_open(&e->maker, lattice, work->request) != MC_OK) {
        mc_record_free(e);
        return MC_ERR_MEMORY;
    }
    const mc_emission *request = e->request = work->request;
    int64_t triangles = lattice->before[request->end_group].triangles - request->skipped.triangles;
    e->streams = triangles * 3 * (int64_t)sizeof(int32_t) >= MC_STREAM_BYTES;
    e->listing.ahead = mc_lookahead_of(&e->maker);
    for (int64_t task; mc_next_task(tasks, &task);)
        emit_task(e, work->extraction, request->first_group + (int32_t)task * TASK_GROUPS);
    mc_cpu->move->fence();
    mc_record_free(e->maker.runner);
    mc_record_free(e);
    return MC_OK;
}

mc_status mc_emit_on_cpu(mc_extraction *extraction, const mc_emission *request) {
    mc_count_launch();
    return mc_parallel(mc_ceil_div(request->end_group - request->first_group, TASK_GROUPS), emit_groups,
                       &(emit_request){extraction, request});
}
