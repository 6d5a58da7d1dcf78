#include "mesh/host_edit.h"

#include "mesh/draft.h"

static mc_status allocate_map(mc_host_edit *edit, int64_t vertex_count) {
    MC_TRY(mc_new_rows(MC_CPU, vertex_count, 0, MC_INT64, &edit->map_holder, &edit->vertex_map));
    for (int64_t vertex = 0; vertex < vertex_count; vertex++)
        edit->vertex_map[vertex] = vertex;
    return MC_OK;
}

mc_status mc_host_edit_allocate(mc_host_edit *edit, int64_t vertex_count, int64_t face_count) {
    mc_host_mesh *made = &edit->made;
    made->vertex_count = vertex_count;
    made->face_count = face_count;
    made->index_base = edit->source.index_base;
    made->wide_faces = mc_needs_wide_faces(vertex_count, made->index_base);
    void *vertices = NULL, *normals = NULL;
    MC_TRY(mc_new_rows(MC_CPU, vertex_count, 3, MC_FLOAT32, &made->vertex_holder, &vertices));
    MC_TRY(mc_new_rows(MC_CPU, face_count, 3, made->wide_faces ? MC_INT64 : MC_INT32, &made->face_holder,
                       &edit->faces));
    if (edit->source.normal_holder.view)
        MC_TRY(mc_new_rows(MC_CPU, vertex_count, 3, MC_FLOAT32, &made->normal_holder, &normals));
    made->vertices = edit->vertices = vertices;
    made->normals = edit->normals = normals;
    made->faces = edit->faces;
    return edit->wants_map ? allocate_map(edit, vertex_count) : MC_OK;
}

mc_status mc_host_edit_keep_faces(mc_host_edit *edit) {
    const mc_host_mesh *source = &edit->source;
    MC_TRY(mc_host_edit_allocate(edit, source->vertex_count, source->face_count));
    for (int64_t face = 0; face < source->face_count; face++)
        for (int corner = 0; corner < 3; corner++)
            mc_host_edit_set_corner(edit, face, corner, mc_corner(source, face, corner));
    return MC_OK;
}

static mc_status deliver(mc_host_edit *edit, const mc_mesh *source, const mc_mesh_result *result) {
    mc_host_mesh *made = &edit->made;
    mc_device device = mc_device_of_mesh(source);
    enum { COUNT = 5 };
    mc_array *from[COUNT] = {&made->vertex_holder, &made->face_holder, &made->normal_holder,
                             &edit->map_holder, &made->color_holder};
    mc_array *to[COUNT] = {result->vertices, result->faces, result->normals, result->vertex_map,
                           result->colors};
    for (int i = 0; i < COUNT && device != MC_CPU; i++)
        if (from[i]->view) MC_TRY(mc_to_device(from[i], device, from[i]));
    if (source->colors) MC_TRY(mc_take(source->colors, &edit->map_holder, 0, 0, &made->color_holder));
    for (int i = 0; i < COUNT; i++)
        if (from[i]->view && to[i]) mc_array_move(from[i], to[i]);
    return MC_OK;
}

mc_status mc_edit_on_host(const mc_mesh *mesh, const mc_mesh_result *result, mc_host_editor editor,
                          void *context) {
    MC_TRY(mc_mesh_check_shapes(mesh));
    MC_TRY(mc_check_handles(result, mesh->normals, mesh->colors));
    mc_host_edit edit = {.wants_map = result->vertex_map || mesh->colors};
    MC_TRY(mc_host_mesh_open(mesh, MC_MESH_ALL & ~MC_MESH_COLORS, &edit.source));
    mc_status status = mc_host_mesh_check_finite(&edit.source);
    if (status == MC_OK) status = editor(&edit, context);
    mc_scratch_end(&edit.scratch, MC_OK);
    mc_host_mesh_close(&edit.source);
    if (status == MC_OK) status = deliver(&edit, mesh, result);
    mc_host_mesh_close(&edit.made);
    mc_array_release(&edit.map_holder);
    return status;
}
