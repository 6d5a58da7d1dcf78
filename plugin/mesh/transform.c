/* Moves a mesh by an affine map. */
#include "core/threads.h"
#include "mesh/edit.h"
#include "volume/affine.h"

typedef struct {
    mc_affine affine;
    double inverse[3][3];
    mc_edit *edit;
} transform_request;

static void move_vertices(const void *context, int64_t first, int64_t end) {
    const transform_request *request = context;
    mc_edit *edit = request->edit;
    for (int64_t vertex = first; vertex < end; vertex++) {
        const float *from = edit->source.vertices + 3 * vertex;
        for (int axis = 0; axis < 3; axis++) {
            const double *row = request->affine.rows[axis];
            edit->vertices[3 * vertex + axis] =
                (float)(row[0] * from[0] + row[1] * from[1] + row[2] * from[2] + row[3]);
        }
        if (!edit->normals) continue;
        mc_vector normal = {0, 0, 0}; /* by the inverse's transpose */
        for (int axis = 0; axis < 3; axis++) {
            const double *row = request->inverse[axis];
            normal = mc_vector_add(normal, edit->source.normals[3 * vertex + axis],
                                   (mc_vector){row[0], row[1], row[2]});
        }
        mc_vector_store(edit->normals, vertex, mc_vector_unit(normal));
    }
}

static mc_status transform(mc_edit *edit, void *context) {
    transform_request *request = context;
    request->edit = edit;
    bool mirrors = mc_affine_invert(&request->affine, request->inverse);
    MC_TRY(mc_edit_keep_faces(edit, mirrors));
    MC_TRY(mc_share_items(move_vertices, request, edit->source.vertex_count, 16));
    if (mc_host_mesh_check_finite(&edit->made) != MC_OK)
        return mc_fail(MC_ERR_ARGUMENT, "the result is too large for float32: %s", mc_last_error());
    return MC_OK;
}

mc_status mc_mesh_transform(const mc_mesh *mesh, const mc_mesh_result *result, const mc_affine *affine) {
    if (!affine) return mc_fail(MC_ERR_ARGUMENT, "the matrix is NULL");
    MC_TRY(mc_affine_check(affine));
    transform_request request = {*affine};
    return mc_edit_mesh(mesh, result, transform, &request);
}
