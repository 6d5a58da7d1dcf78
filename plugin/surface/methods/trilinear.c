/* The trilinear method: choose a patch for each ambiguous cell, and let classic marching cubes do the rest.
 */
#include "kernels/common/core/launch.h"
#include "kernels/common/surface/trilinear_mesh.h"
#include "ordering/scan_pair.h"
#include "surface/copied_tables.h"
#include "surface/method.h"
#include "surface/methods/loops.h"
#include "surface/methods/patches.h"
#include "surface/methods/probe.h"

static mc_status list_ambiguous_cells(mc_meshing *m, mc_trilinear *t) {
    mc_device device = m->space.scratch.device;
    int64_t words = m->busy.count, totals[2];
    MC_TAKE_WORKSPACE(&m->space, words + 1, t->classic_before);
    MC_TAKE_WORKSPACE(&m->space, words + 1, t->patching.cells_before);
    MC_TRY(MC_RUN_PASS(device, mc_count_ambiguous_cells, words, t));
    MC_TRY(mc_exclusive_scan_pair(device, t->classic_before, t->patching.cells_before, words, totals));
    t->patching.cell_count = totals[1];
    MC_TAKE_WORKSPACE(&m->space, t->patching.cell_count, t->patching.cells);
    return MC_RUN_PASS(device, mc_list_ambiguous_cells, words, t);
}

static mc_status choose_patches(mc_meshing *m, mc_trilinear *t, int64_t cells) {
    MC_TAKE_WORKSPACE(&m->space, cells + 1, t->patching.excess_before);
    MC_TAKE_WORKSPACE(&m->space, cells + 1, t->inner_before);
    if (cells == 0) return MC_OK;
    MC_TRY(mc_table_on_device(m->space.scratch.device, mc_patches(), sizeof *t->table, &t->table));
    mc_sampling_passes passes = {&mc_list_cell_corners, &mc_choose_patch, t, &t->sampling, 8};
    return mc_run_sampling(&m->space, &m->survey->samples, passes, cells);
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
    MC_TRY(list_ambiguous_cells(m, t));
    int64_t cells = t->patching.cell_count, planes = t->lattice.extent[0] + 1LL, added[2];
    MC_TRY(choose_patches(m, t, cells));
    MC_TRY(mc_exclusive_scan_pair(classic->device, t->inner_before, t->patching.excess_before, cells, added));
    m->total = (mc_counts){classic->total.vertices + added[0],
                           classic->total.triangles + added[1] - MC_MOST_CELL_TRIANGLES * cells};
    MC_TAKE_WORKSPACE(&m->space, planes, t->patching.planes);
    return MC_RUN_PASS(classic->device, mc_count_trilinear_plane, planes, t);
}

/* Some groups of the classic mesh. */
typedef struct {
    int32_t first, end;
    mc_counts skipped, rows;
    int64_t first_slot, slots;
} piece;

/* As much as stays in the CPU's caches until it is copied. */
static piece piece_from(const mc_meshing *m, int32_t first) {
    const mc_lattice *lattice = &m->survey->extraction.lattice;
    int64_t enough = (int64_t)(mc_workspace_batch_bytes(&m->space) / (3 * sizeof(float)));
    piece made = {first, first, lattice->before[first]};
    do {
        mc_counts through = lattice->before[++made.end];
        made.rows =
            (mc_counts){through.vertices - made.skipped.vertices, through.triangles - made.skipped.triangles};
    } while (made.end < mc_group_count(lattice) && made.rows.vertices + made.rows.triangles < enough);
    made.first_slot = m->busy.before[(int64_t)first * MC_GROUP_BUNDLES];
    made.slots = m->busy.before[(int64_t)made.end * MC_GROUP_BUNDLES] - made.first_slot;
    return made;
}

static mc_status emit_classic(mc_survey *s, const piece *of, const mc_mesh_rows *to,
                              const mc_patching *patching) {
    mc_emission request = {&s->samples,       s->setup->geometry, of->first,   of->end,   of->skipped,
                           of->rows.vertices, to->vertices,       to->normals, to->faces, to->wide_faces,
                           to->index_base,    to->edges,          patching};
    return s->passes->emit(&s->extraction, &request);
}

static mc_status take_piece_rows(mc_meshing *m, mc_trilinear *t) {
    mc_counts most = {0};
    for (piece next = {0}; next.end < mc_group_count(&t->lattice);) {
        next = piece_from(m, next.end);
        most = (mc_counts){MC_MAX(most.vertices, next.rows.vertices),
                           MC_MAX(most.triangles, next.rows.triangles)};
    }
    MC_TAKE_WORKSPACE(&m->space, 3 * most.vertices, t->piece.vertices);
    if (t->out.normals) MC_TAKE_WORKSPACE(&m->space, 3 * most.vertices, t->piece.normals);
    if (t->out.edges) MC_TAKE_WORKSPACE(&m->space, MC_EDGE_ROW * most.vertices, t->piece.edges);
    return mc_workspace_take(&m->space, 3 * most.triangles, sizeof(uint32_t), &t->piece.faces);
}

static mc_status copy_classic(mc_meshing *m, mc_trilinear *t) {
    MC_TRY(take_piece_rows(m, t));
    for (piece next = {0}; next.end < mc_group_count(&t->lattice);) {
        next = piece_from(m, next.end);
        t->skipped = next.skipped;
        t->first_slot = next.first_slot;
        MC_TRY(emit_classic(m->survey, &next, &t->piece, NULL));
        MC_TRY(MC_RUN_PASS(MC_CPU, mc_copy_classic_word, next.slots, t));
    }
    return MC_OK;
}

static mc_status emit(mc_meshing *m, const mc_mesh_rows *out) {
    mc_trilinear *t = m->state;
    mc_device device = m->space.scratch.device;
    piece all = {0, mc_group_count(&t->lattice), .rows = t->classic_total};
    if (t->patching.cell_count == 0) return emit_classic(m->survey, &all, out, NULL);
    t->out = *out;
    t->lanes = device == MC_CPU ? 1 : MC_WARP;
    MC_TRY(device == MC_CPU ? copy_classic(m, t) : emit_classic(m->survey, &all, out, &t->patching));
    return MC_RUN_PASS(device, mc_put_patch, t->patching.cell_count * t->lanes, t);
}

const mc_method mc_trilinear_method = {sizeof(mc_trilinear), count, emit};
