/* Moves a mesh by an affine map. */
#include "kernels/common/mesh/transform.h"
#include "mesh/edit.h"
#include "volume/affine.h"

static mc_status transform(mc_edit *edit, void *context) {
    const mc_affine *affine = context;
    mc_mesh_motion motion;
    memcpy(motion.rows, affine->rows, sizeof motion.rows);
    bool mirrors = mc_affine_invert(affine, motion.inverse);
    MC_TRY(mc_edit_pick(
        edit, &(mc_picks){edit->source.vertex_count, edit->source.face_count, .turns_over = mirrors}));
    motion.vertices = edit->draft.memory.vertices;
    motion.normals = edit->draft.memory.normals;
    MC_TRY(MC_RUN_PASS(edit->scratch.device, mc_move_vertex, edit->source.vertex_count, &motion));
    return mc_draft_check_range(&edit->draft);
}

mc_status mc_mesh_transform(const mc_mesh *mesh, const mc_mesh_result *result, const mc_affine *affine) {
    if (!affine) return mc_fail(MC_ERR_ARGUMENT, "the matrix is NULL");
    MC_TRY(mc_affine_check(affine));
    return mc_edit_mesh(mesh, result, transform, (void *)affine);
}
