/* Keeps every vertex of the source near the simplified mesh, and the other way round. Each vertex of the
 * source remembers a face that is near enough, and searches only once that has changed. */
#include "kernels/common/mesh/simplify/error_bound.h"
#include "mesh/simplify/stage.h"

/* So that the bound also holds for one who measures with other rounding. */
static const double MARGIN = 1 - 0x1p-16;
/* Of a distance, as a share of the mesh's size. A point that lies on a face is measured as this far from it.
 */
static const double ROUNDING = 0x1p-46;
/* A trial with more than this share of the source's faces leaves no memory for the trees of both. */
static const double LARGE_TRIAL = 0.6;

static mc_status list_probes(mc_scratch *scratch, mc_scratch *temporary, mc_error_bound *bound) {
    mc_device device = scratch->device;
    int64_t vertex_count = bound->source.vertex_count, corner_count = 3 * bound->source.face_count,
            further = 0;
    mc_error_search search = {bound->source, .source_labels = bound->labels};
    MC_TAKE(temporary, vertex_count, search.base_covers);
    MC_TRY(mc_fill32(device, search.base_covers, vertex_count, MC_NO_ROW));
    MC_TRY(MC_RUN_PASS(device, mc_cover_own_corners, bound->source.face_count, &search));
    if (bound->labels) {
        MC_TAKE(temporary, corner_count, search.is_further);
        MC_TRY(MC_RUN_PASS(device, mc_flag_further_corner, corner_count, &search));
        MC_TRY(mc_compact(scratch, search.is_further, corner_count, &search.further_corners, &further));
    }
    bound->further_corners = search.further_corners;
    bound->probe_count = vertex_count + further;
    MC_TAKE(scratch, bound->probe_count, bound->base_covers);
    MC_TRY(mc_copy_bytes(device, bound->base_covers, device, search.base_covers,
                         (size_t)vertex_count * sizeof *bound->base_covers));
    search.base_covers = bound->base_covers;
    return MC_RUN_PASS(device, mc_cover_further_corner, further, &search);
}

mc_status mc_start_error_bound(mc_scratch *scratch, const mc_stage *first, double error,
                               mc_error_bound *bound) {
    mc_device device = scratch->device;
    mc_scratch temporary = {device};
    error = fmax(error, ROUNDING * mc_stage_extent(first));
    *bound = (mc_error_bound){first->base, NULL, MARGIN * error * error, first->labels};
    MC_TRY(mc_scratch_end(&temporary, list_probes(scratch, &temporary, bound)));
    MC_TAKE(scratch, bound->probe_count, bound->covers);
    return mc_copy_bytes(device, bound->covers, device, bound->base_covers,
                         (size_t)bound->probe_count * sizeof *bound->covers);
}

static mc_status visit_probes(mc_scratch *scratch, const mc_pass *pass, mc_error_search search,
                              int64_t count) {
    MC_TAKE(scratch, search.base.face_count, search.numbers);
    MC_TRY(mc_fill32(scratch->device, search.numbers, search.base.face_count, MC_NO_ROW));
    MC_TRY(MC_RUN_PASS(scratch->device, mc_number_trial_face, search.trial.mesh.face_count, &search));
    return mc_run_pass(scratch->device, pass, &search, count);
}

static mc_error_search search_of(const mc_stage *stage, const mc_error_bound *bound, const mc_trial *trial) {
    return (mc_error_search){
        bound->source,           stage->base,   stage->history, *trial,
        .square = bound->square, bound->labels, stage->labels,  .further_corners = bound->further_corners,
        bound->base_covers,      bound->covers};
}

mc_status mc_blame_far_vertices(const mc_stage *stage, mc_error_bound *bound, const mc_trial *trial) {
    mc_error_search search = search_of(stage, bound, trial);
    MC_TRY(mc_need_tree(stage->device, &bound->source, &bound->tree));
    search.source_tree = bound->tree->view;
    MC_TRY(MC_RUN_PASS(stage->device, mc_blame_far_vertex,
                       trial->labels ? 3 * trial->mesh.face_count : trial->mesh.vertex_count, &search));
    if ((double)trial->mesh.face_count > LARGE_TRIAL * (double)bound->source.face_count) {
        mc_tree_release(bound->tree);
        bound->tree = NULL;
    }
    return MC_OK;
}

mc_status mc_blame_for_bare_vertices(const mc_stage *stage, const mc_error_bound *bound,
                                     const mc_trial *trial, mc_tree **tree) {
    mc_scratch scratch = {stage->device};
    mc_error_search search = search_of(stage, bound, trial);
    MC_TRY(mc_need_tree(stage->device, &trial->mesh, tree));
    search.trial_tree = (*tree)->view;
    return mc_scratch_end(&scratch,
                          visit_probes(&scratch, &mc_blame_for_bare_vertex, search, bound->probe_count));
}

mc_status mc_keep_covers(const mc_stage *stage, const mc_error_bound *bound, const mc_trial *trial) {
    mc_scratch scratch = {stage->device};
    return mc_scratch_end(
        &scratch, visit_probes(&scratch, &mc_keep_cover, search_of(stage, bound, trial), bound->probe_count));
}
