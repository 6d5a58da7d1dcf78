#include "stream/batches.h"

#include "core/devices.h"

typedef struct {
    int32_t first, end;
} groups;

/* The groups whose vertices a batch holds, in rising order. The first run starts with its own groups. */
typedef struct {
    groups runs[MC_CORNER_ROWS];
    int count;
    mc_counts rows;
} cut;

static int64_t vertices_in(const mc_lattice *lattice, groups run) {
    return lattice->before[run.end].vertices - lattice->before[run.first].vertices;
}

/* The cells' corners lie in their own words or the next, in this row and the next, of two planes. */
static cut cut_with_corners(const mc_lattice *lattice, groups own) {
    cut made = {0};
    int64_t last = mc_group_count(lattice);
    for (int row = 0; row < MC_CORNER_ROWS; row++) {
        int64_t step = (int64_t)(row >> 1) * lattice->plane_words + (int64_t)(row & 1) * lattice->row_words;
        groups run = {(int32_t)MC_MIN(own.first + step / MC_GROUP_WORDS, last),
                      (int32_t)MC_MIN(own.end + step / MC_GROUP_WORDS + 1, last)};
        if (made.count > 0 && run.first <= made.runs[made.count - 1].end)
            made.runs[made.count - 1].end = run.end;
        else
            made.runs[made.count++] = run;
    }
    return made;
}

static cut cut_at(const mc_stream_plan *plan, const mc_lattice *lattice, groups own) {
    cut made = mc_faces_carry_corners(plan) ? cut_with_corners(lattice, own) : (cut){{own}, 1};
    for (int n = 0; n < made.count; n++)
        made.rows.vertices += vertices_in(lattice, made.runs[n]);
    made.rows.triangles = lattice->before[own.end].triangles - lattice->before[own.first].triangles;
    return made;
}

/* The plan has room for any one group. */
static groups most_that_fit(const mc_stream_plan *plan, const mc_slab *slab, int32_t first) {
    int32_t fitting = first + 1, most = slab->end_group;
    while (fitting < most) {
        int32_t middle = most - (most - fitting) / 2;
        mc_counts rows = cut_at(plan, &slab->lattice, (groups){first, middle}).rows;
        if (mc_batch_bytes(plan, rows) <= (int64_t)plan->batch_bytes)
            fitting = middle;
        else
            most = middle - 1;
    }
    return (groups){first, fitting};
}

/* Faces come numbered from the batch's first vertex. */
static mc_status emit(mc_slab *slab, groups run, float *vertices, float *normals, void *faces) {
    mc_counts skipped = slab->lattice.before[run.first];
    int64_t count = vertices_in(&slab->lattice, run);
    if (run.first == run.end || (!faces && count == 0)) return MC_OK;
    mc_emission request = {&slab->survey.samples,
                           slab->setup.geometry,
                           run.first,
                           run.end,
                           skipped,
                           count,
                           vertices,
                           normals,
                           faces,
                           .index_base = -skipped.vertices};
    return slab->survey.passes->emit(&slab->survey.extraction, &request);
}

/* Faces, then vertices, then normals. */
static mc_status emit_cut(const mc_stream_plan *plan, mc_slab *slab, groups own, const cut *made,
                          float *memory) {
    float *vertices = memory + 3 * made->rows.triangles;
    MC_TRY(emit(slab, own, vertices, plan->outline.has_normals ? vertices + 3 * made->rows.vertices : NULL,
                memory));
    vertices += 3 * vertices_in(&slab->lattice, own);
    for (int n = 0; n < made->count; n++) {
        groups run = {n == 0 ? own.end : made->runs[n].first, made->runs[n].end};
        MC_TRY(emit(slab, run, vertices, NULL, NULL));
        vertices += 3 * vertices_in(&slab->lattice, run);
    }
    return MC_OK;
}

/* Renumbers the faces for the vertices that were left out between the runs. */
static void close_gaps(const mc_lattice *lattice, const cut *made, int32_t *corners) {
    for (int n = made->count - 1; n > 0; n--) {
        int32_t start = (int32_t)vertices_in(lattice, (groups){made->runs[0].first, made->runs[n].first}),
                gap = (int32_t)vertices_in(lattice, (groups){made->runs[n - 1].end, made->runs[n].first});
#pragma omp simd
        for (int64_t at = 0; at < 3 * made->rows.triangles; at++)
            corners[at] -= corners[at] >= start ? gap : 0;
    }
}

static mc_status check_reach(const mc_lattice *lattice, groups own) {
    cut reached = cut_with_corners(lattice, own);
    if (vertices_in(lattice, (groups){own.first, reached.runs[reached.count - 1].end}) <= INT32_MAX)
        return MC_OK;
    return mc_fail(MC_ERR_SHAPE, "a plane of the volume has more than 2^31 vertices");
}

static mc_counts clamp_rows(mc_counts rows, mc_counts from, mc_counts to) {
    return (mc_counts){MC_MIN(MC_MAX(rows.vertices, from.vertices), to.vertices) - from.vertices,
                       MC_MIN(MC_MAX(rows.triangles, from.triangles), to.triangles) - from.triangles};
}

mc_status mc_batch_emit(const mc_stream_plan *plan, mc_slab *slab, int64_t number, const mc_buffer *staging,
                        int32_t *group, mc_batch *batch) {
    const mc_lattice *lattice = &slab->lattice;
    groups own = most_that_fit(plan, slab, *group);
    MC_TRY(check_reach(lattice, own));
    *group = own.end;
    cut made = cut_at(plan, lattice, own);
    float *memory = batch->memory.data;
    MC_TRY(emit_cut(plan, slab, own, &made, staging->data ? staging->data : memory));
    size_t bytes = (size_t)mc_batch_bytes(plan, made.rows);
    if (staging->data && bytes) MC_TRY(mc_copy_bytes(MC_CPU, memory, plan->device, staging->data, bytes));
    close_gaps(lattice, &made, batch->memory.data);

    mc_counts from = lattice->before[own.first], to = lattice->before[own.end];
    const float *vertices = memory + 3 * made.rows.triangles;
    int64_t base = mc_faces_carry_corners(plan) ? 0 : slab->first.vertices - from.vertices - number;
    batch->mesh = (mc_host_mesh){made.rows.vertices,
                                 made.rows.triangles,
                                 base,
                                 vertices,
                                 plan->outline.has_normals ? vertices + 3 * made.rows.vertices : NULL,
                                 memory};
    batch->first = clamp_rows(slab->first, from, to);
    batch->end = clamp_rows(slab->end, from, to);
    return MC_OK;
}
