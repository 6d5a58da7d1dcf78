#include "mesh/edit.h"

mc_status mc_edit_pick(mc_edit *edit, const mc_picks *picks) {
    mc_device device = edit->scratch.device;
    MC_TRY(mc_draft_allocate(&edit->draft, device, picks->vertex_count, picks->face_count, edit->plan));
    mc_picking picking = {edit->source, edit->normals, edit->colors, *picks, edit->draft.memory};
    MC_TRY(MC_RUN_PASS(device, mc_pick_vertex, picks->vertex_count, &picking));
    return MC_RUN_PASS(device, mc_pick_face, picks->face_count, &picking);
}

mc_status mc_pick_flagged_vertices(mc_edit *edit, const uint8_t *flags, mc_picks *picks) {
    mc_scratch *scratch = &edit->scratch;
    MC_TRY(mc_compact(scratch, flags, edit->source.vertex_count, &picks->vertices, &picks->vertex_count));
    MC_TAKE(scratch, edit->source.vertex_count, picks->numbers);
    return MC_RUN_PASS(scratch->device, mc_number_picked_vertex, picks->vertex_count, picks);
}

static mc_status open_source(mc_edit *edit, const mc_mesh *mesh, const mc_mesh_result *result) {
    MC_TRY(mc_device_mesh_open(&edit->scratch, mesh,
                               MC_MESH_FACES | MC_MESH_FINITE | MC_MESH_NUMBERED_CORNERS, &edit->source));
    MC_TRY(mc_check_handles(result, mesh->normals, mesh->colors));
    edit->plan = (mc_draft_plan){mesh->index_base, mesh->normals, result->vertex_map,
                                 mesh->colors ? mc_color_channels(mesh->colors) : 0};
    if (mesh->normals) MC_TRY(mc_scratch_read(&edit->scratch, mesh->normals, MC_FLOAT32, &edit->normals));
    return mesh->colors ? mc_scratch_read(&edit->scratch, mesh->colors, MC_UINT8, &edit->colors) : MC_OK;
}

mc_status mc_edit_mesh(const mc_mesh *mesh, const mc_mesh_result *result, mc_editor editor, void *context) {
    mc_edit edit = {0};
    mc_status status = open_source(&edit, mesh, result);
    if (status == MC_OK) status = editor(&edit, context);
    return mc_draft_deliver(mc_scratch_end(&edit.scratch, status), &edit.draft, result);
}
