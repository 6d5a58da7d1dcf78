/* The dual method: count the loops, find a tangent plane on each crossed edge, fit the vertices, and split
 * the quads. */
#include "kernels/cpu/surface/dual.h"
#include "array/value.h"
#include "core/threads.h"
#include "kernels/common/surface/busy_words.h"
#include "kernels/common/surface/dual_formula.h"
#include "kernels/common/surface/dual_mesh.h"
#include "kernels/common/surface/dual_place.h"
#include "kernels/common/surface/dual_samples.h"
#include "ordering/primitives.h"
#include "ordering/scan_pair.h"
#include "surface/copied_tables.h"
#include "surface/method.h"
#include "surface/methods/dual_table.h"
#include "surface/methods/probe.h"

/* Differences of samples turn from one crossing to the next more than a formula's gradient does. */
static const double FORMULA_CREASE_SINE = 0.2, SAMPLES_CREASE_SINE = 0.6;
static const float FORMULA_SPREAD = 0.005F, SAMPLES_SPREAD = 0.12F;
/* An intrinsic may work in float32, whose rounding a finer difference would show. */
static const float FINE_NUDGE = 0x1p-13F, COARSE_NUDGE = 0x1p-8F;

enum { ROUNDS_FOR_ALL = 4, ROUNDS_FOR_OPEN = 3, MOST_ROUNDS = 16, SORTING_BYTES = 16 };
enum { WORD_ELEMENTS = 64, QUAD_ELEMENTS = 8 }; /* by which the CPU sizes its tasks */

static int64_t team_members(const mc_meshing *m) {
    return m->busy.count * (m->space.scratch.device == MC_CPU ? 1 : MC_GPU_WORD_TEAM);
}

static mc_status count(mc_meshing *m) {
    const mc_surface_setup *setup = m->survey->setup;
    mc_device device = m->space.scratch.device;
    mc_dual *dual = m->state;
    *dual = (mc_dual){m->survey->extraction.lattice, setup->geometry, m->busy, .planes_before = m->before};
    for (int axis = 0; setup->halo && axis < 3; axis++)
        dual->least[setup->geometry.place[axis]] = setup->halo - setup->geometry.start[axis];
    MC_TRY(mc_table_on_device(device, mc_dual_table_for(&setup->order), sizeof *dual->table, &dual->table));
    int64_t words = m->busy.count, totals[2];
    MC_TAKE_WORKSPACE(&m->space, words + 1, dual->vertices_before);
    MC_TAKE_WORKSPACE(&m->space, words + 1, dual->quads_before);
    MC_TRY(MC_RUN_PASS(device, mc_list_busy_words, mc_bundle_members(m),
                       (&(mc_busy_listing){dual->lattice, m->busy})));
    MC_TRY(MC_RUN_PASS(device, mc_count_dual_word, team_members(m), dual));
    MC_TRY(mc_exclusive_scan_pair(device, dual->vertices_before, dual->quads_before, words, totals));
    m->total = (mc_counts){totals[0], 2 * totals[1]};
    return MC_RUN_PASS(device, mc_count_dual_plane, dual->lattice.extent[0] + 1LL, dual);
}

/* The CPU's own loops, or NULL. */
static const mc_dual_loops *loops_of(const mc_meshing *m) {
    return m->survey->passes->dual_loops ? m->survey->passes->dual_loops() : NULL;
}

static mc_status run_loop(const mc_meshing *m, mc_range_work loop, const mc_dual *dual, int64_t count,
                          int elements) {
    mc_dual_run run = {*dual, m->survey->extraction.cases, mc_program_dtype(&m->survey->samples)};
    run.sample_size = mc_dtypes[run.dtype].size;
    return mc_share_items(loop, &run, count, elements);
}

static mc_status list_crossings(mc_meshing *m, mc_dual *dual) {
    mc_device device = m->space.scratch.device;
    if (device == MC_CPU) return MC_RUN_PASS(device, mc_list_crossed_edges, m->busy.count, dual);
    MC_TAKE_WORKSPACE(&m->space, m->survey->extraction.total.vertices, dual->quads);
    MC_TAKE_WORKSPACE(&m->space, m->total.vertices, dual->cells);
    return MC_RUN_PASS(device, mc_list_edges_and_cells, team_members(m), dual);
}

static mc_status fit_vertices(const mc_meshing *m, const mc_dual *dual) {
    mc_device device = m->space.scratch.device;
    if (loops_of(m)) return run_loop(m, loops_of(m)->place_vertices, dual, m->busy.count, WORD_ELEMENTS);
    if (dual->left) MC_TRY(MC_RUN_PASS(device, mc_place_smooth_vertex, m->total.vertices, dual));
    return MC_RUN_PASS(device, mc_place_cell_vertices, m->total.vertices, dual);
}

/* The spots of the searches are listed. */
static mc_status seek(mc_probe *probe, mc_formula_batch *batch, int64_t searches, int rounds) {
    for (int n = 0; n < rounds; n++) {
        MC_TRY(mc_probe_run(probe, searches));
        batch->round++;
        MC_TRY(MC_RUN_PASS(probe->field->device, mc_seek_crossing, searches, batch));
    }
    return MC_OK;
}

/* Few searches are still open after the first rounds, and only those go on. */
static mc_status find_planes(mc_scratch *scratch, mc_probe *probe, mc_formula_batch batch, int64_t edges) {
    mc_device device = scratch->device;
    MC_TRY(MC_RUN_PASS(device, mc_seek_crossing, edges, &batch));
    MC_TRY(seek(probe, &batch, edges, ROUNDS_FOR_ALL));
    for (int64_t open = edges; open > 0 && batch.round < MOST_ROUNDS;) {
        uint32_t *picked = NULL;
        MC_TRY(mc_compact(scratch, batch.is_open, edges, &picked, &open));
        batch.picked = picked;
        MC_TRY(MC_RUN_PASS(device, mc_list_search_spot, open, &batch));
        MC_TRY(seek(probe, &batch, open, ROUNDS_FOR_OPEN));
    }
    MC_TRY(MC_RUN_PASS(device, mc_list_slope_spots, edges, &batch));
    MC_TRY(mc_probe_run(probe, MC_SLOPE_SPOTS * edges));
    return MC_RUN_PASS(device, mc_plane_from_formula, edges, &batch);
}

static mc_status sort_by_place(mc_scratch *scratch, mc_place_keying keying, int64_t count, uint32_t *order) {
    MC_TAKE(scratch, count, keying.keys);
    MC_TRY(MC_RUN_PASS(scratch->device, mc_key_of_place, count, &keying));
    return mc_sort_keys32(scratch->device, keying.keys, NULL, count, MC_PLACE_KEY_BITS, NULL, order);
}

/* Does nothing for a batch that has no order. */
static mc_status order_by_place(const mc_formula_batch *batch, mc_device device, mc_place_keying keying,
                                int64_t count) {
    mc_scratch scratch = {device};
    return batch->order ? mc_scratch_end(&scratch, sort_by_place(&scratch, keying, count, batch->order))
                        : MC_OK;
}

static mc_status place_by_formula(mc_meshing *m, const mc_program *formula) {
    mc_device device = m->space.scratch.device;
    int64_t edges = m->survey->extraction.total.vertices, vertices = m->total.vertices;
    MC_TRY(list_crossings(m, m->state));
    mc_probe probe;
    MC_TRY(mc_probe_open(&m->space, formula, true, MC_SLOPE_SPOTS * edges, &probe));
    mc_formula_batch batch = {*(mc_dual *)m->state, .spots = probe.spots, .values = probe.values,
                              .nudge = formula->intrinsic_count ? COARSE_NUDGE : FINE_NUDGE};
    batch.dual.least_spread = FORMULA_SPREAD;
    batch.dual.crease_sine = FORMULA_CREASE_SINE;
    batch.dual.may_leave_cells = !m->survey->setup->confines_vertices;
    int64_t most = probe.capacity / MC_SLOPE_SPOTS;
    MC_TAKE_WORKSPACE(&m->space, most, batch.searches);
    MC_TAKE_WORKSPACE(&m->space, most, batch.is_open);
    MC_TAKE_WORKSPACE(&m->space, edges, batch.dual.steepness);
    MC_TAKE_WORKSPACE(&m->space, vertices, batch.dual.fits);
    if (mc_probe_shortens(&probe)) {
        MC_TAKE_WORKSPACE(&m->space, MC_MAX(edges, vertices), batch.order);
        MC_TRY(mc_workspace_count(&m->space, (size_t)MC_MAX(edges, vertices) * SORTING_BYTES));
    }
    MC_TRY(order_by_place(&batch, device, (mc_place_keying){batch.dual.crossings}, edges));
    for (; batch.first < edges; batch.first += most) {
        mc_scratch scratch = {device};
        MC_TRY(mc_scratch_end(&scratch,
                              find_planes(&scratch, &probe, batch, MC_MIN(most, edges - batch.first))));
    }
    MC_TRY(fit_vertices(m, &batch.dual));
    MC_TRY(order_by_place(&batch, device, (mc_place_keying){.fits = batch.dual.fits}, vertices));
    for (batch.first = 0; batch.first < vertices; batch.first += probe.capacity) {
        int64_t length = MC_MIN(probe.capacity, vertices - batch.first);
        MC_TRY(MC_RUN_PASS(device, mc_list_vertex_spot, length, &batch));
        MC_TRY(mc_probe_run(&probe, length));
        MC_TRY(MC_RUN_PASS(device, mc_settle_vertex, length, &batch));
    }
    return MC_OK;
}

static void lay_stencils(const mc_program *samples, mc_dual *dual) {
    const int64_t *strides = mc_program_stored_data(samples) ? samples->inputs->strides : NULL;
    for (mc_crossed_edge edge = {0}; edge.axis < 3; edge.axis++)
        for (int n = 0; n < MC_EDGE_STENCIL; n++) {
            mc_grid_point way = mc_stencil_point(dual, edge, n);
            dual->stencils[edge.axis][n] =
                strides ? way.at[0] * strides[0] + way.at[1] * strides[1] + way.at[2] * strides[2] : n;
        }
}

static mc_status place_by_samples(mc_meshing *m) {
    mc_dual *dual = m->state;
    lay_stencils(&m->survey->samples, dual);
    dual->least_spread = SAMPLES_SPREAD;
    dual->crease_sine = SAMPLES_CREASE_SINE;
    dual->sampling = mc_stored_sampling(&m->survey->samples);
    if (loops_of(m) && dual->sampling.values) {
        MC_TRY(run_loop(m, loops_of(m)->find_planes, dual, m->busy.count, WORD_ELEMENTS));
        return fit_vertices(m, dual);
    }
    if (!loops_of(m) && !dual->lattice.cells) {
        MC_TAKE_WORKSPACE(&m->space, m->total.vertices + 1, dual->left);
        dual->left_count = dual->left + m->total.vertices;
    }
    MC_TRY(list_crossings(m, dual));
    mc_sampling_passes passes = {&mc_list_edge_stencil, &mc_plane_from_samples, dual, &dual->sampling,
                                 MC_EDGE_STENCIL};
    MC_TRY(mc_run_sampling(&m->space, &m->survey->samples, passes, m->survey->extraction.total.vertices));
    return fit_vertices(m, dual);
}

static mc_status place_vertices(mc_meshing *m) {
    const mc_survey *s = m->survey;
    if (!s->field->view->storage->value->expression) return place_by_samples(m);
    mc_program whole = {0};
    MC_TRY(mc_plan_whole_formula(s, &whole));
    mc_status status = mc_is_formula(&whole) ? place_by_formula(m, &whole) : place_by_samples(m);
    mc_program_free(&whole);
    return status;
}

static mc_status emit(mc_meshing *m, const mc_mesh_rows *out) {
    mc_device device = m->space.scratch.device;
    mc_dual *dual = m->state;
    dual->out = *out;
    size_t size = device == MC_CPU ? sizeof *dual->crossings : sizeof dual->crossings->plane;
    MC_TRY(mc_workspace_take(&m->space, m->survey->extraction.total.vertices, size, &dual->crossings));
    MC_TRY(place_vertices(m));
    if (loops_of(m) && !out->wide_faces)
        return run_loop(m, loops_of(m)->split_quads, dual, m->total.triangles / 2, QUAD_ELEMENTS);
    return MC_RUN_PASS(device, mc_split_quad, m->total.triangles / 2, dual);
}

const mc_method mc_dual_method = {sizeof(mc_dual), count, emit};
