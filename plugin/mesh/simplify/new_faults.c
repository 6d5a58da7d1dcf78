/* Looks for faults among a trial's new faces. Where those are few, only they and the faces near them go into
 * a tree. */
#include "kernels/common/mesh/simplify/new_faults.h"
#include "mesh/check/crossings.h"
#include "mesh/simplify/stage.h"

enum { FEW_NEW_FACES = 16 }; /* one in this many */

mc_status mc_need_tree(mc_device device, const mc_triangles *mesh, mc_tree **tree) {
    mc_tree_input input = mc_tree_input_of(mesh);
    return *tree ? MC_OK : mc_tree_build(device, &input, tree);
}

static mc_status choose_faces(mc_scratch *scratch, const uint32_t *chosen, int64_t count,
                              mc_face_choice *choice) {
    mc_trial *subset = &choice->subset;
    *subset = (mc_trial){choice->trial.mesh, choice->trial.vertex_rows};
    MC_TAKE(scratch, 3 * count, choice->faces);
    MC_TAKE(scratch, count, subset->is_new);
    if (choice->trial.labels) MC_TAKE(scratch, count, subset->labels);
    subset->mesh.faces = choice->faces;
    subset->mesh.face_count = count;
    choice->chosen = chosen;
    return MC_RUN_PASS(scratch->device, mc_choose_face, count, choice);
}

/* The subset goes from the new faces to all whose boxes touch theirs. */
static mc_status widen_subset(mc_scratch *scratch, mc_face_choice *choice) {
    int64_t face_count = choice->trial.mesh.face_count, count = 0;
    uint32_t *near = NULL;
    mc_tree *tree = NULL;
    MC_TAKE(scratch, face_count, choice->is_near);
    MC_TRY(mc_need_tree(scratch->device, &choice->subset.mesh, &tree));
    choice->tree = tree->view;
    mc_status status = MC_RUN_PASS(scratch->device, mc_flag_near_face, face_count, choice);
    mc_tree_release(tree);
    MC_TRY(status);
    MC_TRY(mc_compact(scratch, choice->is_near, face_count, &near, &count));
    return choose_faces(scratch, near, count, choice);
}

static mc_status blame_edges(mc_scratch *scratch, mc_fault_search search) {
    const mc_triangles *mesh = &search.trial.mesh;
    int64_t count = 3 * mesh->face_count;
    uint64_t *sorted = NULL;
    MC_TAKE(scratch, count, search.keys);
    MC_TAKE(scratch, count, sorted);
    MC_TAKE(scratch, count, search.corners);
    MC_TRY(MC_RUN_PASS(scratch->device, mc_key_far_edge, count, &search));
    MC_TRY(mc_sort_keys64(scratch->device, search.keys, NULL, count, 2 * mc_bits_below(mesh->vertex_count),
                          sorted, search.corners));
    search.keys = sorted;
    return MC_RUN_PASS(scratch->device, mc_blame_faulty_edge, count, &search);
}

/* Collapses alone put no two edges between the same vertices, but may reorder the walls around one. */
static mc_status blame_faces(mc_scratch *scratch, mc_fault_search search, bool mostly_new, mc_tree **tree) {
    const mc_trial *trial = &search.trial;
    bool any_crosses = false;
    if (search.minds_folds || trial->labels) {
        mc_scratch temporary = {scratch->device};
        MC_TRY(mc_scratch_end(&temporary, blame_edges(&temporary, search)));
    }
    MC_TAKE(scratch, trial->mesh.face_count, search.crosses);
    MC_TRY(mc_need_tree(scratch->device, &trial->mesh, tree));
    MC_TRY(mc_flag_crossings(*tree, mostly_new ? NULL : trial->is_new, search.crosses, &any_crosses));
    return MC_RUN_PASS(scratch->device, mc_blame_faulty_face, trial->mesh.face_count, &search);
}

static mc_status blame_new_faults(mc_scratch *scratch, mc_fault_search search, mc_tree **tree) {
    int64_t face_count = search.trial.mesh.face_count, count = 0;
    uint32_t *new_faces = NULL;
    MC_TRY(mc_compact(scratch, search.trial.is_new, face_count, &new_faces, &count));
    if (count == 0) return MC_OK;
    if (count > face_count / FEW_NEW_FACES) return blame_faces(scratch, search, count > face_count / 3, tree);
    mc_face_choice choice = {search.trial};
    mc_tree *near = NULL;
    MC_TRY(choose_faces(scratch, new_faces, count, &choice));
    MC_TRY(widen_subset(scratch, &choice));
    search.trial = choice.subset;
    mc_status status = blame_faces(scratch, search, false, &near);
    mc_tree_release(near);
    return status;
}

mc_status mc_blame_new_faults(const mc_stage *stage, const mc_trial *trial, bool follows_splits,
                              mc_tree **tree) {
    mc_scratch scratch = {stage->device};
    mc_fault_search search = {*trial, stage->history, .minds_folds = follows_splits};
    return mc_scratch_end(&scratch, blame_new_faults(&scratch, search, tree));
}
