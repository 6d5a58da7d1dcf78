/* The trilinear method: choose a patch for each ambiguous cell, and let classic marching cubes do the rest.
 */
#include "kernels/common/surface/trilinear_mesh.h"
#include "ordering/primitives.h"
#include "surface/loops.h"
#include "surface/method.h"
#include "surface/patches.h"
#include "surface/probe.h"

typedef struct {
    mc_trilinear shared;
    int64_t cell_count;
} state;

static mc_status list_ambiguous_cells(mc_meshing *m, mc_trilinear *t, int64_t *cells) {
    mc_device device = m->space.scratch.device;
    int64_t words = m->busy.count;
    MC_TAKE_WORKSPACE(&m->space, words + 1, t->classic_before);
    MC_TAKE_WORKSPACE(&m->space, words + 1, t->cells_before);
    MC_TRY(MC_RUN_PASS(device, mc_count_ambiguous_cells, words, t));
    MC_TRY(mc_exclusive_scan(device, t->classic_before, words, t->classic_before, NULL));
    MC_TRY(mc_exclusive_scan(device, t->cells_before, words, t->cells_before, cells));
    MC_TAKE_WORKSPACE(&m->space, *cells, t->cells);
    return MC_RUN_PASS(device, mc_list_ambiguous_cells, words, t);
}

static mc_status choose_patches(mc_meshing *m, mc_trilinear *t, int64_t cells) {
    MC_TAKE_WORKSPACE(&m->space, cells + 1, t->excess_before);
    MC_TAKE_WORKSPACE(&m->space, cells + 1, t->inner_before);
    if (cells == 0) return MC_OK;
    t->table = mc_patches();
    if (m->space.scratch.device != MC_CPU)
        MC_TRY(mc_scratch_upload(&m->space.scratch, mc_patches(), 1, sizeof *t->table, &t->table));
    mc_sampling_passes passes = {&mc_list_cell_corners, &mc_choose_patch, t, &t->sampling, 8};
    return mc_run_sampling(&m->space, &m->survey->samples, passes, cells);
}

static mc_status count(mc_meshing *m) {
    const mc_extraction *classic = &m->survey->extraction;
    const mc_surface_setup *setup = m->survey->setup;
    state *own = m->state;
    *own = (state){{classic->lattice, setup->geometry, m->busy, classic->total, .planes_before = m->before}};
    mc_trilinear *t = &own->shared;
    for (int edge = 0; edge < MC_CELL_EDGES; edge++)
        t->lattice_edges[edge] =
            (uint8_t)mc_lattice_edge(&setup->order, (mc_cube_edge){mc_edge_start(edge), edge / 4});
    MC_TRY(list_ambiguous_cells(m, t, &own->cell_count));
    int64_t cells = own->cell_count, planes = t->lattice.extent[0] + 1LL, excess = 0, inner = 0;
    MC_TRY(choose_patches(m, t, cells));
    MC_TRY(mc_exclusive_scan(classic->device, t->excess_before, cells, t->excess_before, &excess));
    MC_TRY(mc_exclusive_scan(classic->device, t->inner_before, cells, t->inner_before, &inner));
    m->total = (mc_counts){classic->total.vertices + inner,
                           classic->total.triangles + excess - MC_MOST_CELL_TRIANGLES * cells};
    MC_TAKE_WORKSPACE(&m->space, planes, t->planes);
    return MC_RUN_PASS(classic->device, mc_count_trilinear_plane, planes, t);
}

/* Some groups of the classic mesh. */
typedef struct {
    int32_t first, end;
    mc_counts skipped, rows;
    int64_t first_slot, slots;
} piece;

static piece whole_mesh(const mc_meshing *m) {
    const mc_extraction *classic = &m->survey->extraction;
    return (piece){0, mc_group_count(&classic->lattice), .rows = classic->total, .slots = m->busy.count};
}

/* The CPU takes as much as stays in its caches until it is copied. */
static piece piece_from(const mc_meshing *m, int32_t first) {
    if (m->space.scratch.device != MC_CPU) return whole_mesh(m);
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

static mc_status emit_classic(mc_survey *s, const piece *of, const mc_mesh_rows *to) {
    mc_emission request = {&s->samples, s->setup->geometry, of->first,      of->end,
                           of->skipped, of->rows.vertices,  to->vertices,   to->normals,
                           to->faces,   to->wide_faces,     to->index_base, to->edges};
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

static mc_status emit(mc_meshing *m, const mc_mesh_rows *out) {
    state *own = m->state;
    mc_trilinear *t = &own->shared;
    mc_device device = m->space.scratch.device;
    if (own->cell_count == 0) {
        piece all = whole_mesh(m);
        return emit_classic(m->survey, &all, out);
    }
    t->out = *out;
    MC_TRY(take_piece_rows(m, t));
    for (piece next = {0}; next.end < mc_group_count(&t->lattice);) {
        next = piece_from(m, next.end);
        t->skipped = next.skipped;
        t->first_slot = next.first_slot;
        MC_TRY(emit_classic(m->survey, &next, &t->piece));
        MC_TRY(MC_RUN_PASS(device, mc_copy_classic_word, next.slots, t));
    }
    return MC_RUN_PASS(device, mc_put_patch, own->cell_count, t);
}

const mc_method mc_trilinear_method = {sizeof(state), count, emit};
