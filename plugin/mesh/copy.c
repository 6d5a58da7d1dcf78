/* Makes a mesh from a user's arrays. */
#include "mesh/host_mesh.h"

static mc_status check_whole(const mc_array *faces) {
    mc_array holder = {0};
    const void *data = NULL;
    MC_TRY(mc_array_packed(faces, MC_FLOAT64, MC_CPU, &holder, &data));
    const double *numbers = data;
    int64_t count = mc_array_size(faces), position = 0;
    while (position < count && numbers[position] == floor(numbers[position]))
        position++;
    mc_array_release(&holder);
    if (position < count) return mc_fail(MC_ERR_INDEX, "faces must hold whole numbers, not fractions or NaN");
    return MC_OK;
}

/* The numbers are checked in a type that holds them, because narrowing could turn a bad one into a good one.
 */
static mc_status copy_faces(const mc_mesh *source, mc_array *faces) {
    mc_dtype dtype = source->faces->view->dtype;
    if (mc_is_float(dtype)) MC_TRY(check_whole(source->faces));
    MC_TRY(mc_astype(source->faces, dtype == MC_INT32 ? MC_INT32 : MC_INT64, faces));

    mc_mesh widened = *source;
    widened.faces = faces;
    mc_host_mesh host;
    MC_TRY(mc_host_mesh_open(&widened, MC_MESH_FACES, &host));
    bool fits_int32 = host.index_base + host.vertex_count - 1 <= INT32_MAX;
    mc_host_mesh_close(&host);
    return host.wide_faces && fits_int32 ? mc_astype(faces, MC_INT32, faces) : MC_OK;
}

mc_status mc_mesh_copy(const mc_mesh *source, mc_array *vertices, mc_array *faces, mc_array *normals) {
    MC_TRY(mc_mesh_check_shapes(source));
    mc_array new_vertices = {0}, new_faces = {0}, new_normals = {0};
    mc_status status = copy_faces(source, &new_faces);
    if (status == MC_OK) status = mc_astype(source->vertices, MC_FLOAT32, &new_vertices);
    if (status == MC_OK && source->normals) status = mc_astype(source->normals, MC_FLOAT32, &new_normals);
    if (status == MC_OK) {
        mc_array_move(&new_vertices, vertices);
        mc_array_move(&new_faces, faces);
        if (source->normals) mc_array_move(&new_normals, normals);
    }
    mc_array_release(&new_vertices);
    mc_array_release(&new_faces);
    mc_array_release(&new_normals);
    return status;
}
