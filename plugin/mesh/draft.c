#include "mesh/draft.h"

mc_status mc_check_handles(const mc_mesh_result *result, bool has_normals, bool has_colors) {
    if (!result || !result->vertices || !result->faces || (has_normals && !result->normals) ||
        (has_colors && !result->colors))
        return mc_fail(MC_ERR_ARGUMENT, "a handle for the result is NULL");
    return MC_OK;
}

mc_status mc_draft_allocate(mc_draft *draft, mc_device device, int64_t vertex_count, int64_t face_count,
                            mc_draft_plan plan) {
    mc_made_mesh *made = &draft->memory;
    *made = (mc_made_mesh){.index_base = plan.index_base,
                           .color_channels = plan.color_channels,
                           .narrow_faces = !mc_needs_wide_faces(vertex_count, plan.index_base)};
    MC_TRY(mc_new_rows(device, vertex_count, 3, MC_FLOAT32, &draft->vertices, &made->vertices));
    MC_TRY(mc_new_rows(device, face_count, 3, made->narrow_faces ? MC_INT32 : MC_INT64, &draft->faces,
                       &made->faces));
    if (plan.has_normals)
        MC_TRY(mc_new_rows(device, vertex_count, 3, MC_FLOAT32, &draft->normals, &made->normals));
    if (plan.color_channels)
        MC_TRY(
            mc_new_rows(device, vertex_count, plan.color_channels, MC_UINT8, &draft->colors, &made->colors));
    if (plan.has_vertex_map)
        MC_TRY(mc_new_rows(device, vertex_count, 0, MC_INT64, &draft->vertex_map, &made->vertex_map));
    return MC_OK;
}

mc_status mc_draft_check_range(const mc_draft *draft) {
    mc_status status = mc_check_finite_vertices(draft->vertices.view->device, draft->memory.vertices,
                                                mc_row_count(&draft->vertices), draft->memory.index_base);
    return status == MC_ERR_ARGUMENT
               ? mc_fail(status, "the result is too large for float32: %s", mc_last_error())
               : status;
}

mc_status mc_draft_deliver(mc_status status, mc_draft *draft, const mc_mesh_result *result) {
    if (draft->vertices.view) mc_array_deliver(status, &draft->vertices, result->vertices);
    if (draft->faces.view) mc_array_deliver(status, &draft->faces, result->faces);
    if (draft->normals.view) mc_array_deliver(status, &draft->normals, result->normals);
    if (draft->colors.view) mc_array_deliver(status, &draft->colors, result->colors);
    if (draft->vertex_map.view) mc_array_deliver(status, &draft->vertex_map, result->vertex_map);
    return status;
}

static mc_status copy_to(const mc_mesh *mesh, mc_device device, mc_draft *draft) {
    MC_TRY(mc_to_device(mesh->vertices, device, &draft->vertices));
    MC_TRY(mc_to_device(mesh->faces, device, &draft->faces));
    if (mesh->normals) MC_TRY(mc_to_device(mesh->normals, device, &draft->normals));
    return mesh->colors ? mc_to_device(mesh->colors, device, &draft->colors) : MC_OK;
}

mc_status mc_mesh_to_device(const mc_mesh *mesh, const mc_mesh_result *result, mc_device device) {
    MC_TRY(mc_mesh_check_shapes(mesh));
    MC_TRY(mc_check_handles(result, mesh->normals, mesh->colors));
    mc_draft draft = {0};
    return mc_draft_deliver(copy_to(mesh, device, &draft), &draft, result);
}
