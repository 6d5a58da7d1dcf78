#include "stream/walk.h"

#include "core/threads.h"
#include "stream/pieces.h"

typedef struct {
    mc_walk *walk;
    mc_row_writer out;
    mc_piece pieces[2];
    int filling; /* the writer has the other */
    mc_buffer staging;
    mc_errand writer;
} scribe;

static mc_status widen_bounds(const mc_piece *piece, mc_bounds *bounds) {
    mc_host_mesh own = {.vertex_count = piece->end.vertices - piece->first.vertices,
                        .vertices = piece->mesh.vertices + 3 * piece->first.vertices};
    mc_bounds found;
    MC_TRY(mc_host_mesh_bounds(&own, &found));
    for (int axis = 0; axis < 3; axis++) {
        bounds->min[axis] = fmin(bounds->min[axis], found.min[axis]);
        bounds->max[axis] = fmax(bounds->max[axis], found.max[axis]);
    }
    return MC_OK;
}

static mc_status write_piece(void *context) {
    scribe *s = context;
    const mc_piece *piece = &s->pieces[!s->filling];
    if (s->out.format->stores_bounds) MC_TRY(widen_bounds(piece, &s->walk->bounds));
    MC_TRY(mc_write_vertices(&s->out, &piece->mesh, piece->first.vertices, piece->end.vertices));
    return mc_write_faces(&s->out, &piece->mesh, piece->first.triangles, piece->end.triangles);
}

static mc_status open_scribe(scribe *s) {
    const mc_stream_plan *plan = s->walk->plan;
    s->out = (mc_row_writer){plan->format, &plan->outline, s->walk->vertices, s->walk->faces};
    MC_TRY(mc_buffer_allocate(MC_CPU, plan->room_bytes, &s->out.room));
    for (int n = 0; n < 2; n++)
        MC_TRY(mc_buffer_allocate(MC_CPU, plan->piece_bytes, &s->pieces[n].memory));
    return plan->device == MC_CPU ? MC_OK : mc_buffer_allocate(plan->device, plan->piece_bytes, &s->staging);
}

static mc_status close_scribe(scribe *s, mc_status status) {
    status = mc_errand_wait(&s->writer, status);
    mc_buffer_free(&s->staging);
    for (int n = 0; n < 2; n++)
        mc_buffer_free(&s->pieces[n].memory);
    mc_buffer_free(&s->out.room);
    return status;
}

static mc_status write_slab(scribe *s, mc_slab *slab, int64_t number) {
    for (int32_t group = slab->first_group; group < slab->end_group;) {
        MC_TRY(mc_check_interrupt());
        mc_piece *piece = &s->pieces[s->filling];
        MC_TRY(mc_piece_emit(s->walk->plan, slab, number, &s->staging, &group, piece));
        MC_TRY(mc_errand_wait(&s->writer, MC_OK));
        s->filling = !s->filling;
        mc_errand_start(&s->writer, write_piece, s);
    }
    return MC_OK;
}

static mc_status take_slab(scribe *s, mc_slab *slab, const mc_window *window) {
    mc_walk *walk = s->walk;
    MC_TRY(mc_slab_count(walk->plan, window, slab));
    mc_counts before = walk->counts,
              own = {slab->end.vertices - slab->first.vertices, slab->end.triangles - slab->first.triangles};
    walk->counts = (mc_counts){before.vertices + own.vertices, before.triangles + own.triangles};
    MC_TRY(walk->check(walk, window->own.end));
    bool has_rows = own.vertices > 0 || own.triangles > 0;
    if (walk->has_rim && !*walk->has_rim && has_rows) *walk->has_rim = mc_slab_has_rim(slab, window);
    return walk->faces.write && has_rows ? write_slab(s, slab, before.vertices) : MC_OK;
}

static mc_status take_windows(scribe *s, mc_windows *windows) {
    if (s->walk->faces.write) MC_TRY(open_scribe(s));
    while (mc_windows_remain(windows)) {
        MC_TRY(mc_check_interrupt());
        mc_mute_progress();
        mc_slab slab = {0};
        mc_status status = mc_windows_advance(windows);
        if (status == MC_OK) status = take_slab(s, &slab, &windows->current);
        mc_slab_free(&slab);
        mc_unmute_progress();
        MC_TRY(status);
        mc_planes all = windows->wanted;
        mc_report_progress(windows->current.own.end - all.first, all.end - all.first);
    }
    return MC_OK;
}

mc_status mc_walk_planes(mc_walk *walk) {
    walk->bounds = (mc_bounds){{INFINITY, INFINITY, INFINITY}, {-INFINITY, -INFINITY, -INFINITY}};
    if (walk->planes.first == walk->planes.end) return MC_OK;
    mc_release_cached(); /* what earlier work left there would add to what the process holds */
    scribe s = {walk};
    mc_windows windows = {walk->plan, walk->slabs, walk->planes};
    mc_status status = take_windows(&s, &windows);
    mc_windows_close(&windows);
    return close_scribe(&s, status);
}
