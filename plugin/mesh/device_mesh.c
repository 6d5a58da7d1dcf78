#include "mesh/device_mesh.h"

#include "kernels/common/mesh/narrow.h"

mc_status mc_adopt_faces(mc_scratch *scratch, const void *faces, bool wide, int64_t index_base,
                         mc_triangles *triangles) {
    if (triangles->vertex_count > UINT32_MAX)
        return mc_fail(MC_ERR_UNSUPPORTED, "the mesh has more than %u vertices", UINT32_MAX);
    if (!wide) {
        triangles->faces = faces;
        triangles->base = (uint32_t)index_base;
        return MC_OK;
    }
    mc_corner_narrowing narrowing = {faces, index_base};
    MC_TAKE(scratch, 3 * triangles->face_count, narrowing.narrow);
    triangles->faces = narrowing.narrow;
    triangles->base = 0;
    return MC_RUN_PASS(scratch->device, mc_narrow_corner, 3 * triangles->face_count, &narrowing);
}

static mc_status open_faces(mc_scratch *scratch, const mc_mesh *mesh, mc_triangles *triangles) {
    const void *faces = NULL;
    mc_dtype dtype = mesh->faces->view->dtype;
    MC_TRY(mc_check_face_type(mesh));
    MC_TRY(mc_scratch_read(scratch, mesh->faces, dtype, &faces));
    MC_TRY(mc_check_corners(scratch->device, mesh, faces));
    return mc_adopt_faces(scratch, faces, dtype == MC_INT64, mesh->index_base, triangles);
}

mc_status mc_device_mesh_open(mc_scratch *scratch, const mc_mesh *mesh, int wanted, mc_triangles *triangles) {
    MC_TRY(mc_mesh_check_shapes(mesh));
    scratch->device = mc_device_of_mesh(mesh);
    *triangles =
        (mc_triangles){.vertex_count = mc_row_count(mesh->vertices), .face_count = mc_row_count(mesh->faces)};
    if ((wanted & MC_MESH_NUMBERED_CORNERS) && triangles->face_count > UINT32_MAX / 3)
        return mc_fail(MC_ERR_UNSUPPORTED, "the mesh has more than %u triangles", UINT32_MAX / 3);
    if (wanted & MC_MESH_FACES) MC_TRY(open_faces(scratch, mesh, triangles));
    if (wanted & (MC_MESH_VERTICES | MC_MESH_FINITE))
        MC_TRY(mc_scratch_read(scratch, mesh->vertices, MC_FLOAT32, &triangles->vertices));
    if (!(wanted & MC_MESH_FINITE)) return MC_OK;
    return mc_check_finite_vertices(scratch->device, triangles->vertices, triangles->vertex_count,
                                    mesh->index_base);
}
