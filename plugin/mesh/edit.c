#include "mesh/edit.h"

static mc_status allocate_triples(int64_t rows, mc_dtype dtype, mc_array *holder, void **data) {
    MC_TRY(mc_empty(&(mc_shape){2, {rows, 3}}, dtype, MC_CPU, holder));
    return mc_array_writable_data(holder, data);
}

static mc_status allocate_map(mc_edit *edit, int64_t vertex_count) {
    MC_TRY(mc_empty(&(mc_shape){1, {vertex_count}}, MC_INT64, MC_CPU, &edit->map_holder));
    MC_TRY(mc_array_writable_data(&edit->map_holder, (void **)&edit->vertex_map));
    for (int64_t vertex = 0; vertex < vertex_count; vertex++)
        edit->vertex_map[vertex] = vertex;
    return MC_OK;
}

mc_status mc_edit_allocate(mc_edit *edit, int64_t vertex_count, int64_t face_count) {
    mc_host_mesh *made = &edit->made;
    made->vertex_count = vertex_count;
    made->face_count = face_count;
    made->index_base = edit->source.index_base;
    made->wide_faces = mc_needs_wide_faces(vertex_count, made->index_base);
    void *vertices = NULL, *normals = NULL;
    MC_TRY(allocate_triples(vertex_count, MC_FLOAT32, &made->vertex_holder, &vertices));
    MC_TRY(allocate_triples(face_count, made->wide_faces ? MC_INT64 : MC_INT32, &made->face_holder,
                            &edit->faces));
    if (edit->source.normal_holder.view)
        MC_TRY(allocate_triples(vertex_count, MC_FLOAT32, &made->normal_holder, &normals));
    made->vertices = edit->vertices = vertices;
    made->normals = edit->normals = normals;
    made->faces = edit->faces;
    return edit->wants_map ? allocate_map(edit, vertex_count) : MC_OK;
}

mc_status mc_edit_keep_faces(mc_edit *edit, bool reversed) {
    const mc_host_mesh *source = &edit->source;
    MC_TRY(mc_edit_allocate(edit, source->vertex_count, source->face_count));
    for (int64_t face = 0; face < source->face_count; face++)
        for (int corner = 0; corner < 3; corner++)
            mc_edit_set_corner(edit, face, corner,
                               mc_corner(source, face, reversed ? (3 - corner) % 3 : corner));
    return MC_OK;
}

static mc_status deliver(mc_edit *edit, const mc_mesh *source, const mc_mesh_result *result) {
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

mc_status mc_edit_mesh(const mc_mesh *mesh, const mc_mesh_result *result, mc_editor editor, void *context) {
    MC_TRY(mc_mesh_check_shapes(mesh));
    if (!result || !result->vertices || !result->faces || (mesh->normals && !result->normals) ||
        (mesh->colors && !result->colors))
        return mc_fail(MC_ERR_ARGUMENT, "a handle for the result is NULL");
    mc_edit edit = {.wants_map = result->vertex_map || mesh->colors};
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
