#include "mesh/host_mesh.h"

static mc_status fetch_floats(const mc_array *a, mc_array *holder, const float **floats) {
    const void *data = NULL;
    MC_TRY(mc_array_packed(a, MC_FLOAT32, MC_CPU, holder, &data));
    *floats = data;
    return MC_OK;
}

static mc_status fetch_faces(const mc_mesh *mesh, mc_host_mesh *host) {
    MC_TRY(mc_check_face_type(mesh));
    host->wide_faces = mesh->faces->view->dtype == MC_INT64;
    MC_TRY(mc_array_packed(mesh->faces, mesh->faces->view->dtype, MC_CPU, &host->face_holder, &host->faces));
    return mc_check_corners(MC_CPU, mesh, host->faces);
}

static mc_status fetch_arrays(const mc_mesh *mesh, int wanted, mc_host_mesh *host) {
    if (wanted & MC_MESH_FACES) MC_TRY(fetch_faces(mesh, host));
    if (wanted & MC_MESH_VERTICES)
        MC_TRY(fetch_floats(mesh->vertices, &host->vertex_holder, &host->vertices));
    if ((wanted & MC_MESH_NORMALS) && mesh->normals)
        MC_TRY(fetch_floats(mesh->normals, &host->normal_holder, &host->normals));
    if (!(wanted & MC_MESH_COLORS) || !mesh->colors) return MC_OK;
    host->color_channels = mc_color_channels(mesh->colors);
    return mc_array_packed(mesh->colors, MC_UINT8, MC_CPU, &host->color_holder, (const void **)&host->colors);
}

mc_status mc_host_mesh_open(const mc_mesh *mesh, int wanted, mc_host_mesh *host) {
    MC_TRY(mc_mesh_check_shapes(mesh));
    *host = (mc_host_mesh){.vertex_count = mc_row_count(mesh->vertices),
                           .face_count = mc_row_count(mesh->faces),
                           .index_base = mesh->index_base};
    mc_status status = fetch_arrays(mesh, wanted, host);
    if (status != MC_OK) mc_host_mesh_close(host);
    return status;
}

void mc_host_mesh_close(mc_host_mesh *host) {
    mc_array_release(&host->vertex_holder);
    mc_array_release(&host->face_holder);
    mc_array_release(&host->normal_holder);
    mc_array_release(&host->color_holder);
}

mc_status mc_host_mesh_check_finite(const mc_host_mesh *host) {
    return mc_check_finite_vertices(MC_CPU, host->vertices, host->vertex_count, host->index_base);
}
