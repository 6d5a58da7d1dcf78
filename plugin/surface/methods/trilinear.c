/* The trilinear method: choose a patch for each ambiguous cell, and let classic marching cubes do the rest.
 */
#include "kernels/common/surface/trilinear_mesh.h"
#include "ordering/scan_pair.h"
#include "surface/copied_tables.h"
#include "surface/method.h"
#include "surface/methods/loops.h"
#include "surface/methods/patches.h"
#include "surface/methods/probe.h"

/* A scan has about one ambiguous cell for a hundred vertices. */
enum { VERTICES_PER_GUESSED_CELL = 32, LEAST_GUESS = 512, GPU_PATCH_LANES = 8 };

static mc_status count_planes(void *meshing, void *totals) {
    const mc_meshing *m = meshing;
    mc_trilinear *t = m->state;
    t->totals = totals;
    return MC_RUN_PASS(m->space.scratch.device, mc_count_trilinear_plane, t->lattice.extent[0] + 1LL, t);
}

/* Passes add in 32 bits. Where the sums may not fit, or waiting is free, the scan itself gives them. */
static mc_status add_up_patches(mc_meshing *m, mc_trilinear *t, mc_patch_totals *totals) {
    mc_device device = m->space.scratch.device;
    bool waits =
        device == MC_CPU || t->capacity > UINT32_MAX / (MC_MOST_PATCH_TRIANGLES + MC_MOST_CELL_TRIANGLES);
    int64_t sums[2];
    MC_TRY(mc_exclusive_scan_pair(device, t->inner_before, t->patching.excess_before, t->capacity,
                                  waits ? sums : NULL));
    MC_TRY(m->survey->passes->receive(device, count_planes, m, totals, sizeof *totals));
    if (waits) *totals = mc_totals_of_patches(totals->cells, sums[0], sums[1]);
    return MC_OK;
}

static mc_status choose_patches(mc_meshing *m, mc_trilinear *t, int64_t capacity, mc_patch_totals *totals) {
    mc_device device = m->space.scratch.device;
    t->capacity = capacity;
    MC_TAKE_WORKSPACE(&m->space, capacity, t->patching.cells);
    MC_TAKE_WORKSPACE(&m->space, capacity + 1, t->patching.excess_before);
    MC_TAKE_WORKSPACE(&m->space, capacity + 1, t->inner_before);
    if (capacity > 0) {
        MC_TRY(mc_table_on_device(device, mc_patches(), sizeof *t->table, &t->table));
        MC_TRY(MC_RUN_PASS(device, mc_list_ambiguous_cells, m->busy.count, t));
        mc_sampling_passes passes = {&mc_list_cell_corners, &mc_choose_patch, t, &t->sampling, 8};
        MC_TRY(mc_run_sampling(&m->space, &m->survey->samples, passes, capacity));
    }
    return add_up_patches(m, t, totals);
}

/* A guess at the number of ambiguous cells spares a GPU the wait for it. If that is too low, the patches are
 * chosen again. */
static mc_status find_patches(mc_meshing *m, mc_trilinear *t, mc_patch_totals *totals) {
    mc_device device = m->space.scratch.device;
    bool guesses = device != MC_CPU && !m->space.budget && mc_program_stored_data(&m->survey->samples);
    int64_t words = m->busy.count,
            counted[2] = {0, t->classic_total.vertices / VERTICES_PER_GUESSED_CELL + LEAST_GUESS};
    MC_TAKE_WORKSPACE(&m->space, words + 1, t->classic_before);
    MC_TAKE_WORKSPACE(&m->space, words + 1, t->patching.cells_before);
    MC_TRY(MC_RUN_PASS(device, mc_count_ambiguous_cells, mc_bundle_members(m), t));
    MC_TRY(mc_exclusive_scan_pair(device, t->classic_before, t->patching.cells_before, words,
                                  guesses ? NULL : counted));
    MC_TAKE_WORKSPACE(&m->space, t->lattice.extent[0] + 1LL, t->patching.planes);
    MC_TRY(choose_patches(m, t, counted[1], totals));
    return totals->cells > t->capacity ? choose_patches(m, t, totals->cells, totals) : MC_OK;
}

static mc_status count(mc_meshing *m) {
    const mc_extraction *classic = &m->survey->extraction;
    const mc_surface_setup *setup = m->survey->setup;
    mc_trilinear *t = m->state;
    *t = (mc_trilinear){
        classic->lattice, setup->geometry, {m->busy}, classic->total, .planes_before = m->before};
    for (int edge = 0; edge < MC_CELL_EDGES; edge++)
        t->lattice_edges[edge] =
            (uint8_t)mc_lattice_edge(&setup->order, (mc_cube_edge){mc_edge_start(edge), edge / 4});
    mc_patch_totals patches;
    MC_TRY(find_patches(m, t, &patches));
    t->patching.cell_count = patches.cells;
    m->total = (mc_counts){classic->total.vertices + patches.added.vertices,
                           classic->total.triangles + patches.added.triangles};
    return MC_OK;
}

static mc_status emit(mc_meshing *m, const mc_mesh_rows *out) {
    mc_trilinear *t = m->state;
    mc_survey *s = m->survey;
    mc_device device = m->space.scratch.device;
    mc_emission classic = {&s->samples,
                           s->setup->geometry,
                           .end_group = mc_group_count(&t->lattice),
                           .vertex_count = t->classic_total.vertices,
                           .vertices = out->vertices,
                           .normals = out->normals,
                           .faces = out->faces,
                           .wide_faces = out->wide_faces,
                           .index_base = out->index_base,
                           .edges = out->edges,
                           .patching = t->patching.cell_count > 0 ? &t->patching : NULL};
    MC_TRY(s->passes->emit(&s->extraction, &classic));
    t->out = *out;
    t->lanes = device == MC_CPU ? 1 : GPU_PATCH_LANES;
    return MC_RUN_PASS(device, mc_put_patch, t->patching.cell_count * (1 + t->lanes), t);
}

const mc_method mc_trilinear_method = {sizeof(mc_trilinear), count, emit};
