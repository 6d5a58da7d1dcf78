#include "kernels/common/mesh/simplify/trial.h"
#include "mesh/simplify/stage.h"

static mc_status make_trial(mc_scratch *scratch, mc_scratch *temporary, mc_trial_making *making) {
    mc_device device = scratch->device;
    const mc_triangles *base = &making->base;
    mc_trial *trial = &making->trial;
    mc_triangles *mesh = &trial->mesh;
    MC_TAKE(temporary, base->vertex_count, making->vertex_is_left);
    MC_TAKE(temporary, base->vertex_count, making->numbers);
    MC_TAKE(temporary, base->face_count, making->face_is_left);
    MC_TRY(MC_RUN_PASS(device, mc_find_row_root, base->vertex_count, making));
    MC_TRY(MC_RUN_PASS(device, mc_flag_face_left, base->face_count, making));
    MC_TRY(mc_compact(scratch, making->vertex_is_left, base->vertex_count, &trial->vertex_rows,
                      &mesh->vertex_count));
    MC_TRY(mc_compact(scratch, making->face_is_left, base->face_count, &trial->face_rows, &mesh->face_count));
    MC_TAKE(scratch, 3 * mesh->vertex_count, making->vertices);
    MC_TAKE(scratch, 3 * mesh->face_count, making->faces);
    MC_TAKE(scratch, mesh->face_count, trial->is_new);
    if (making->labels) MC_TAKE(scratch, mesh->face_count, trial->labels);
    mesh->vertices = making->vertices;
    mesh->faces = making->faces;
    MC_TRY(MC_RUN_PASS(device, mc_copy_trial_vertex, mesh->vertex_count, making));
    return MC_RUN_PASS(device, mc_copy_trial_face, mesh->face_count, making);
}

mc_status mc_make_trial(mc_scratch *scratch, const mc_stage *stage, mc_trial *trial) {
    mc_scratch temporary = {stage->device};
    mc_trial_making making = {stage->base, stage->labels, stage->history};
    MC_TRY(mc_scratch_end(&temporary, make_trial(scratch, &temporary, &making)));
    *trial = making.trial;
    return MC_OK;
}

static mc_status split(mc_scratch *scratch, mc_trial_making *making, int64_t *splits) {
    uint32_t count = 0;
    MC_TAKE_ZEROS(scratch, 1, making->splits);
    MC_TRY(MC_RUN_PASS(scratch->device, mc_split_if_blamed, making->trial.mesh.vertex_count, making));
    MC_READ_BACK(scratch->device, &count, making->splits, 1);
    *splits = count;
    return MC_OK;
}

mc_status mc_split_blamed(const mc_stage *stage, const mc_trial *trial, bool blames_all, int64_t *splits) {
    mc_scratch scratch = {stage->device};
    mc_trial_making making = {.history = stage->history, .trial = *trial, .blames_all = blames_all};
    return mc_scratch_end(&scratch, split(&scratch, &making, splits));
}

mc_status mc_keep_trial(mc_scratch *scratch, const mc_stage *stage, const mc_simplified *base,
                        mc_trial *trial, uint8_t **strikes) {
    mc_trial_keeping keeping = {*trial, base->vertex_rows, base->face_rows, stage->strikes,
                                stage->history.was_split};
    MC_TAKE(scratch, trial->mesh.vertex_count, keeping.strikes);
    *strikes = keeping.strikes;
    MC_TRY(MC_RUN_PASS(stage->device, mc_keep_trial_vertex, trial->mesh.vertex_count, &keeping));
    return MC_RUN_PASS(stage->device, mc_keep_trial_face, base->face_rows ? trial->mesh.face_count : 0,
                       &keeping);
}
