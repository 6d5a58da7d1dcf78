#include "stream/sweep.h"

#include "core/threads.h"
#include "stream/meshed_slab.h"

typedef struct {
    mc_sweep *sweep;
    mc_row_writer out;
    mc_batch batches[2];
    int filling; /* the writer has the other */
    mc_buffer staging;
    mc_background_call writer;
} scribe;

static mc_status widen_bounds(const mc_batch *batch, mc_bounds *bounds) {
    mc_host_mesh own = {.vertex_count = batch->end.vertices - batch->first.vertices,
                        .vertices = batch->mesh.vertices + 3 * batch->first.vertices};
    mc_bounds found;
    MC_TRY(mc_host_mesh_bounds(&own, &found));
    for (int axis = 0; axis < 3; axis++) {
        bounds->min[axis] = fmin(bounds->min[axis], found.min[axis]);
        bounds->max[axis] = fmax(bounds->max[axis], found.max[axis]);
    }
    return MC_OK;
}

static mc_status write_batch(void *context) {
    scribe *s = context;
    const mc_batch *batch = &s->batches[!s->filling];
    if (s->out.format->stores_bounds) MC_TRY(widen_bounds(batch, &s->sweep->bounds));
    MC_TRY(mc_write_vertices(&s->out, &batch->mesh, batch->first.vertices, batch->end.vertices));
    return mc_write_faces(&s->out, &batch->mesh, batch->first.triangles, batch->end.triangles);
}

static mc_status open_scribe(scribe *s) {
    const mc_stream_plan *plan = s->sweep->plan;
    s->out = (mc_row_writer){plan->format, &plan->outline, s->sweep->vertices, s->sweep->faces};
    MC_TRY(mc_buffer_allocate(MC_CPU, plan->encoding_bytes, &s->out.buffer));
    if (plan->setup.method != MC_CLASSIC) return MC_OK;
    for (int n = 0; n < 2; n++)
        MC_TRY(mc_buffer_allocate(MC_CPU, plan->batch_bytes, &s->batches[n].memory));
    return plan->device == MC_CPU ? MC_OK : mc_buffer_allocate(plan->device, plan->batch_bytes, &s->staging);
}

static mc_status close_scribe(scribe *s, mc_status status) {
    status = mc_background_wait(&s->writer, status);
    mc_buffer_free(&s->staging);
    for (int n = 0; n < 2; n++)
        mc_buffer_free(&s->batches[n].memory);
    mc_buffer_free(&s->out.buffer);
    return status;
}

static mc_status write_slab(scribe *s, mc_slab *slab, int64_t number) {
    for (int32_t group = slab->first_group; group < slab->end_group;) {
        MC_TRY(mc_check_interrupt());
        mc_batch *batch = &s->batches[s->filling];
        MC_TRY(mc_batch_emit(s->sweep->plan, slab, number, &s->staging, &group, batch));
        MC_TRY(mc_background_wait(&s->writer, MC_OK));
        s->filling = !s->filling;
        mc_background_start(&s->writer, write_batch, s);
    }
    return MC_OK;
}

static bool has_rows(const mc_slab *slab) {
    return slab->end.vertices > slab->first.vertices || slab->end.triangles > slab->first.triangles;
}

static mc_status add_slab(mc_sweep *sweep, const mc_slab *slab, const mc_window *window) {
    sweep->counts.vertices += slab->end.vertices - slab->first.vertices;
    sweep->counts.triangles += slab->end.triangles - slab->first.triangles;
    MC_TRY(sweep->check(sweep, window->own.end));
    if (sweep->has_rim && !*sweep->has_rim && has_rows(slab)) *sweep->has_rim = mc_slab_has_rim(slab, window);
    return MC_OK;
}

static mc_status take_classic_slab(scribe *s, mc_slab *slab, const mc_window *window) {
    int64_t number = s->sweep->counts.vertices;
    MC_TRY(add_slab(s->sweep, slab, window));
    return s->sweep->faces.write && has_rows(slab) ? write_slab(s, slab, number) : MC_OK;
}

/* Whatever could pass the budget comes before the slab is added. */
static mc_status take_meshed_slab(scribe *s, mc_slab *slab, const mc_window *window, mc_meshing *meshing) {
    mc_sweep *sweep = s->sweep;
    MC_TRY(mc_slab_count_method(sweep->plan, slab, meshing));
    bool writes = sweep->faces.write && has_rows(slab);
    if (writes)
        MC_TRY(mc_slab_emit_method(sweep->plan, slab, meshing, sweep->counts.vertices,
                                   &s->batches[!s->filling]));
    MC_TRY(add_slab(sweep, slab, window));
    return writes ? write_batch(s) : MC_OK;
}

static mc_status take_slab(scribe *s, const mc_window *window, bool *is_over_budget) {
    const mc_stream_plan *plan = s->sweep->plan;
    mc_slab slab = {0};
    mc_meshing meshing = {0};
    mc_status status = mc_slab_count(plan, window, &slab);
    if (status == MC_OK)
        status = plan->setup.method == MC_CLASSIC ? take_classic_slab(s, &slab, window)
                                                  : take_meshed_slab(s, &slab, window, &meshing);
    *is_over_budget = meshing.space.is_over_budget;
    status = mc_meshing_end(&meshing, status);
    mc_slab_free(&slab);
    if (meshing.space.taken && plan->is_limited) mc_release_cached(); /* the next slab's sizes will differ */
    return status;
}

/* Where the surface is too dense for a method's budget, fewer planes are taken at a time. */
static mc_status take_window(scribe *s, const mc_window *window) {
    bool is_over_budget = false;
    mc_status status = take_slab(s, window, &is_over_budget);
    if (!is_over_budget) return status;
    int64_t planes = window->own.end - window->own.first;
    for (int64_t first = window->own.first; first < window->own.end;) {
        if (is_over_budget && planes == 1)
            return mc_fail(MC_ERR_MEMORY,
                           "the surface in plane %lld is too dense for this method to mesh within "
                           "the memory limit: raise the limit, or use the classic method",
                           (long long)first + 1);
        if (is_over_budget) planes /= 2;
        mc_window part = {0};
        mc_planes own = {first, MC_MIN(first + planes, window->own.end)};
        is_over_budget = false;
        status = mc_window_part(s->sweep->plan, window, own, &part);
        if (status == MC_OK) status = take_slab(s, &part, &is_over_budget);
        mc_array_release(&part.samples);
        if (is_over_budget) continue;
        MC_TRY(status);
        first = own.end;
    }
    return MC_OK;
}

static mc_status take_windows(scribe *s, mc_windows *windows) {
    if (s->sweep->faces.write) MC_TRY(open_scribe(s));
    while (mc_windows_remain(windows)) {
        MC_TRY(mc_check_interrupt());
        mc_mute_progress();
        mc_status status = mc_windows_advance(windows);
        if (status == MC_OK) status = take_window(s, &windows->current);
        mc_unmute_progress();
        MC_TRY(status);
        mc_planes all = windows->wanted;
        mc_report_progress(windows->current.own.end - all.first, all.end - all.first);
    }
    return MC_OK;
}

mc_status mc_sweep_planes(mc_sweep *sweep) {
    sweep->bounds = (mc_bounds){{INFINITY, INFINITY, INFINITY}, {-INFINITY, -INFINITY, -INFINITY}};
    if (sweep->planes.first == sweep->planes.end) return MC_OK;
    mc_release_cached(); /* what earlier work left there would add to what the process holds */
    mc_slabs_allow(sweep->slabs, sweep->plan->ahead_bytes);
    scribe s = {sweep};
    mc_windows windows = {sweep->plan, sweep->slabs, sweep->planes};
    mc_status status = take_windows(&s, &windows);
    mc_windows_close(&windows);
    return close_scribe(&s, status);
}
