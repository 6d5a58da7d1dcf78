/* Fewer triangles, in stages. A stage collapses edges as far as it is asked to, minding only each edge's own
 * faces. Then it tries the mesh, which is now small, for what those cannot tell, and undoes the collapses
 * that are to blame until nothing is wrong. The next stage makes up for them elsewhere. */
#include "core/threads.h"
#include "mesh/corners.h"
#include "mesh/edit.h"
#include "mesh/simplify/stage.h"

enum {
    MOST_TRIALS = 64, /* after these, a stage undoes everything by degrees */
    PATIENCE = 12,    /* with stages that gain little. Each uses up one of it, or more if the goal is far */
    FAR_FROM_GOAL = 3,
    SMALL_SHARE = 50, /* one face in this many */
    MOST_ROUNDS = 256,
    CAUTIOUS_ROUNDS = 3,
    VISITS_OF_A_VERTEX = 64,
    VISITS_FOR_FREE = 1 << 20,
    USUAL_PASSES = 100
};

typedef struct {
    mc_scratch memory, stage_memory, trial_memory;
    mc_stage stage;
    mc_collapse_plan plan;
    mc_place_watch places;
    mc_error_bound bound;    /* if the goal has an error */
    mc_volume_watch volumes; /* if there are labels */
    mc_tree *trial_tree;
    mc_simplified *result;
} simplifier;

static mc_status allocate_history(mc_scratch *scratch, const mc_triangles *base, mc_history *history) {
    int64_t count = base->vertex_count;
    MC_TAKE(scratch, 3 * count, history->positions);
    MC_TAKE(scratch, count, history->into);
    MC_TAKE(scratch, count, history->latest);
    MC_TAKE(scratch, count, history->collapses);
    MC_TAKE(scratch, count, history->roots);
    MC_TAKE_ZEROS(scratch, count, history->has_changed);
    MC_TAKE_ZEROS(scratch, count, history->is_blamed);
    MC_TAKE_ZEROS(scratch, count, history->was_split);
    return mc_copy_bytes(scratch->device, history->positions, scratch->device, base->vertices,
                         (size_t)count * 3 * sizeof(float));
}

static void forget_trial(simplifier *work) {
    mc_tree_release(work->trial_tree);
    work->trial_tree = NULL;
    mc_scratch_end(&work->trial_memory, MC_OK);
}

static bool bounds_error(const simplifier *work) { return work->plan.goal.error < INFINITY; }

/* The trial's tree is built as late as it can be, which keeps the peak of memory low. */
static mc_status undo_faults(simplifier *work, const mc_trial *trial, int number, int64_t *splits) {
    const mc_stage *stage = &work->stage;
    if (bounds_error(work)) MC_TRY(mc_blame_far_vertices(stage, &work->bound, trial));
    if (stage->labels) MC_TRY(mc_blame_drifted_labels(stage, &work->volumes, trial));
    if (number <= MOST_TRIALS) MC_TRY(mc_blame_new_faults(stage, trial, number > 1, &work->trial_tree));
    if (bounds_error(work)) MC_TRY(mc_blame_for_bare_vertices(stage, &work->bound, trial, &work->trial_tree));
    if (number > MOST_TRIALS) return mc_split_blamed(stage, trial, true, splits);
    MC_TRY(mc_split_blamed(stage, trial, false, splits));
    if (*splits > 0 || trial->mesh.face_count == stage->base.face_count) return MC_OK;
    MC_TRY(mc_blame_misplaced(stage, &work->places, trial, &work->trial_tree));
    return mc_split_blamed(stage, trial, false, splits);
}

static mc_status keep(simplifier *work, mc_trial *trial) {
    mc_stage *stage = &work->stage;
    mc_simplified *result = work->result;
    uint8_t *strikes = NULL;
    if (bounds_error(work)) MC_TRY(mc_keep_covers(stage, &work->bound, trial));
    MC_TRY(mc_keep_trial(&work->trial_memory, stage, result, trial, &strikes));
    mc_scratch_end(&result->memory, MC_OK);
    *result =
        (mc_simplified){work->trial_memory, trial->mesh, trial->vertex_rows, trial->face_rows, trial->labels};
    work->trial_memory = (mc_scratch){stage->device};
    stage->base = trial->mesh;
    stage->labels = trial->labels;
    stage->strikes = strikes;
    return MC_OK;
}

/* `hoped` becomes the count of faces before anything was undone. */
static mc_status run_stage(simplifier *work, int64_t *hoped) {
    mc_stage *stage = &work->stage;
    mc_trial trial;
    MC_TRY(allocate_history(&work->stage_memory, &stage->base, &stage->history));
    MC_TRY(mc_collapse_edges(stage, &work->plan));
    for (int number = 1;; number++) {
        int64_t splits = 0;
        MC_TRY(mc_check_interrupt());
        MC_TRY(mc_make_trial(&work->trial_memory, stage, &trial));
        if (number == 1) *hoped = trial.mesh.face_count;
        if (trial.mesh.face_count > 0) MC_TRY(undo_faults(work, &trial, number, &splits));
        if (splits == 0) return keep(work, &trial);
        forget_trial(work);
    }
}

static mc_status find_bounds(mc_scratch *scratch, mc_stage *stage) {
    float *bounds = NULL;
    MC_TAKE(scratch, 6, bounds);
    MC_TRY(mc_bound_points(stage->device, stage->base.vertices, stage->base.vertex_count, bounds));
    MC_READ_BACK(stage->device, stage->bounds, bounds, 6);
    return MC_OK;
}

static mc_status run_stages(simplifier *work) {
    mc_stage *stage = &work->stage;
    mc_collapse_plan *plan = &work->plan;
    MC_TRY(find_bounds(&work->memory, stage));
    if (bounds_error(work))
        MC_TRY(mc_start_error_bound(&work->memory, stage, plan->goal.error, &work->bound));
    if (stage->labels)
        MC_TRY(mc_start_volume_watch(&work->memory, stage, plan->goal.label_count, &work->volumes));
    for (int patience = PATIENCE; patience > 0;) {
        int64_t before = stage->base.face_count, hoped = 0;
        work->places = (mc_place_watch){{stage->device}};
        mc_status status = run_stage(work, &hoped);
        forget_trial(work);
        MC_TRY(mc_scratch_end(&work->stage_memory, mc_scratch_end(&work->places.memory, status)));

        int64_t after = stage->base.face_count, excess = after - plan->goal.face_count;
        if (excess < 2 || plan->visits_left <= 0 || hoped == before || (plan->is_exhausted && after == hoped))
            break;
        if (before - after <= MC_MIN(excess / 4, after / SMALL_SHARE))
            patience -= excess > after / SMALL_SHARE ? FAR_FROM_GOAL : 1;
        plan->most_rounds = after - hoped > (before - hoped) / 2 ? CAUTIOUS_ROUNDS : MOST_ROUNDS;
    }
    return MC_OK;
}

mc_status mc_simplify_triangles(mc_device device, const mc_triangles *mesh, const mc_face_labels *labels,
                                mc_simplify_goal goal, mc_simplified *result) {
    *result = (mc_simplified){{device}};
    if (mesh->vertex_count > INT32_MAX)
        return mc_fail(MC_ERR_UNSUPPORTED, "at most %d vertices can be simplified", INT32_MAX);
    if (mesh->face_count == 0) return MC_OK;
    simplifier work = {{device}, {device}, {device}, {device, *mesh, labels}, .result = result};
    work.plan = (mc_collapse_plan){goal, MOST_ROUNDS,
                                   .visits_left = VISITS_OF_A_VERTEX * mesh->vertex_count + VISITS_FOR_FREE};
    mc_status status = run_stages(&work);
    mc_tree_release(work.bound.tree);
    return mc_scratch_end(&work.memory, status);
}

/* The faces are the simplified ones, and each vertex has the color of the row that it comes from. */
static mc_status make_draft(mc_edit *edit, const mc_simplified *simplified) {
    mc_device device = edit->scratch.device;
    const mc_triangles *mesh = &simplified->mesh;
    const mc_made_mesh *made = &edit->draft.memory;
    mc_vertex_corners lists;
    edit->source.faces = mesh->faces;
    edit->source.base = 0;
    MC_TRY(mc_edit_pick(edit, &(mc_picks){mesh->vertex_count, mesh->face_count, simplified->vertex_rows}));
    MC_TRY(mc_copy_bytes(device, made->vertices, device, mesh->vertices,
                         (size_t)mesh->vertex_count * 3 * sizeof(float)));
    if (!edit->plan.has_normals) return MC_OK;
    MC_TRY(mc_gather_corners(&edit->scratch, mesh, &lists));
    return mc_normals_from_faces(device, mesh, &lists, made->normals);
}

mc_simplify_goal mc_goal_of_options(const mc_simplify_options *options, int64_t face_count) {
    int64_t share = (int64_t)ceil(options->fraction * (double)face_count);
    return (mc_simplify_goal){MC_MAX(share, options->triangles),
                              options->has_error ? options->error : INFINITY};
}

static mc_status simplify(mc_edit *edit, void *context) {
    const mc_simplify_options *options = context;
    mc_simplify_goal goal = mc_goal_of_options(options, edit->source.face_count);
    mc_simplified simplified;
    mc_expect_passes(USUAL_PASSES, 0);
    mc_status status = mc_simplify_triangles(edit->scratch.device, &edit->source, NULL, goal, &simplified);
    if (status == MC_OK) status = make_draft(edit, &simplified);
    return mc_scratch_end(&simplified.memory, status);
}

static mc_status refuse_fraction(void) {
    return mc_fail(MC_ERR_ARGUMENT, "the fraction kept must be above 0 and at most 1");
}

mc_status mc_check_simplify_options(const mc_simplify_options *options) {
    if (!options || (options->fraction == 0 && options->triangles == 0 && !options->has_error))
        return mc_fail(MC_ERR_ARGUMENT, "a fraction, a count of triangles or an error is needed");
    if (!(options->fraction >= 0 && options->fraction <= 1)) return refuse_fraction();
    if (options->triangles < 0) return mc_fail(MC_ERR_ARGUMENT, "the count of triangles must be above 0");
    if (options->has_error && !(options->error >= 0))
        return mc_fail(MC_ERR_ARGUMENT, "the error must be 0 or more");
    return MC_OK;
}

mc_status mc_mesh_simplify_to(const mc_mesh *mesh, const mc_mesh_result *result,
                              const mc_simplify_options *options) {
    MC_TRY(mc_check_simplify_options(options));
    mc_simplify_options own = *options;
    return mc_edit_mesh(mesh, result, simplify, &own);
}

mc_status mc_mesh_simplify(const mc_mesh *mesh, const mc_mesh_result *result, double fraction) {
    return fraction > 0 ? mc_mesh_simplify_to(mesh, result, &(mc_simplify_options){fraction})
                        : refuse_fraction();
}
