/* Makes a mesh from a user's arrays. */
#include "mesh/checks.h"
#include "ordering/primitives.h"

/* The numbers are checked in a type that holds them, because narrowing could turn a bad one into a good one.
 */
static mc_status copy_faces(mc_scratch *scratch, const mc_mesh *source, mc_array *faces) {
    mc_dtype dtype = source->faces->view->dtype;
    if (mc_is_float(dtype)) {
        const double *numbers = NULL;
        MC_TRY(mc_scratch_read(scratch, source->faces, MC_FLOAT64, &numbers));
        MC_TRY(mc_scratch_end(
            scratch, mc_check_integral_corners(scratch->device, numbers, mc_row_count(source->faces))));
    }
    MC_TRY(mc_astype(source->faces, dtype == MC_INT32 ? MC_INT32 : MC_INT64, faces));

    mc_mesh widened = *source;
    widened.faces = faces;
    const void *corners = NULL;
    MC_TRY(mc_scratch_read(scratch, faces, faces->view->dtype, &corners));
    MC_TRY(mc_check_corners(scratch->device, &widened, corners));
    bool narrows =
        dtype != MC_INT32 && !mc_needs_wide_faces(mc_row_count(source->vertices), source->index_base);
    return narrows ? mc_astype(faces, MC_INT32, faces) : MC_OK;
}

mc_status mc_mesh_copy(const mc_mesh *source, mc_array *vertices, mc_array *faces, mc_array *normals) {
    MC_TRY(mc_mesh_check_shapes(source));
    mc_array new_vertices = {0}, new_faces = {0}, new_normals = {0};
    mc_scratch scratch = {mc_device_of_mesh(source)};
    mc_status status = mc_scratch_end(&scratch, copy_faces(&scratch, source, &new_faces));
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
