#include "mesh/host_mesh.h"
#include "mesh/blocks.h"

#include <inttypes.h>

static mc_status check_triples(const char *what, const mc_array *a) {
    if (mc_array_check(a) != MC_OK) return mc_fail(MC_ERR_ARGUMENT, "%s: %s", what, mc_last_error());
    const mc_shape *shape = mc_array_shape(a);
    if (shape->ndim != 2 || shape->extent[1] != 3)
        return mc_fail(MC_ERR_SHAPE, "%s must have the shape {n, 3}, got %s", what,
                       mc_show_shape(shape).text);
    if (a->view->dtype == MC_BOOL) return mc_fail(MC_ERR_TYPE, "%s must be numbers, got bool", what);
    return MC_OK;
}

mc_status mc_mesh_check_shapes(const mc_mesh *mesh) {
    if (!mesh) return mc_fail(MC_ERR_ARGUMENT, "the mesh is NULL");
    MC_TRY(check_triples("vertices", mesh->vertices));
    MC_TRY(check_triples("faces", mesh->faces));
    MC_TRY(mc_array_check_same_device(mesh->vertices, mesh->faces));
    int64_t vertex_count = mc_row_count(mesh->vertices);
    if (mesh->normals) {
        MC_TRY(check_triples("normals", mesh->normals));
        MC_TRY(mc_array_check_same_device(mesh->vertices, mesh->normals));
        if (mc_row_count(mesh->normals) != vertex_count)
            return mc_fail(MC_ERR_SHAPE, "there are %" PRId64 " normals for %" PRId64 " vertices",
                           mc_row_count(mesh->normals), vertex_count);
    }
    if (mesh->index_base < 0 || mesh->index_base > INT64_MAX - vertex_count)
        return mc_fail(MC_ERR_ARGUMENT, "index_base %" PRId64 " is out of range", mesh->index_base);
    return mc_frame_check(mesh->frame);
}

mc_status mc_frame_check(mc_frame frame) {
    if ((unsigned)frame > MC_FRAME_LPS) return mc_fail(MC_ERR_ARGUMENT, "unknown frame %d", (int)frame);
    return MC_OK;
}

static mc_status check_corner(const mc_host_mesh *mesh, int64_t number) {
    if (number >= mesh->index_base && number - mesh->index_base < mesh->vertex_count) return MC_OK;
    return mc_fail(MC_ERR_INDEX,
                   "a face names vertex %" PRId64 ", but there are %" PRId64
                   " vertices, numbered from %" PRId64,
                   number, mesh->vertex_count, mesh->index_base);
}

static mc_status check_corners(const mc_host_mesh *mesh) {
    mc_buffer buffer;
    MC_TRY(
        mc_summarise_blocks(mesh, mesh->face_count, mc_summarise_corners, sizeof(mc_corner_span), &buffer));
    const mc_corner_span *spans = buffer.data;
    mc_status status = MC_OK;
    for (int64_t block = 0; block < mc_block_count(mesh->face_count) && status == MC_OK; block++) {
        status = check_corner(mesh, spans[block].least);
        if (status == MC_OK) status = check_corner(mesh, spans[block].most);
    }
    mc_buffer_free(&buffer);
    return status;
}

static mc_status fetch_floats(const mc_array *a, mc_array *holder, const float **floats) {
    const void *data = NULL;
    MC_TRY(mc_array_packed(a, MC_FLOAT32, MC_CPU, holder, &data));
    *floats = data;
    return MC_OK;
}

static mc_status fetch_faces(const mc_array *faces, mc_host_mesh *host) {
    mc_dtype dtype = faces->view->dtype;
    if (dtype != MC_INT32 && dtype != MC_INT64)
        return mc_fail(MC_ERR_TYPE, "faces must be int32 or int64, got %s", mc_dtype_name(dtype));
    host->wide_faces = dtype == MC_INT64;
    MC_TRY(mc_array_packed(faces, dtype, MC_CPU, &host->face_holder, &host->faces));
    return check_corners(host);
}

static mc_status fetch_parts(const mc_mesh *mesh, int parts, mc_host_mesh *host) {
    if (parts & MC_MESH_FACES) MC_TRY(fetch_faces(mesh->faces, host));
    if (parts & MC_MESH_VERTICES) MC_TRY(fetch_floats(mesh->vertices, &host->vertex_holder, &host->vertices));
    if ((parts & MC_MESH_NORMALS) && mesh->normals)
        MC_TRY(fetch_floats(mesh->normals, &host->normal_holder, &host->normals));
    return MC_OK;
}

mc_status mc_host_mesh_open(const mc_mesh *mesh, int parts, mc_host_mesh *host) {
    MC_TRY(mc_mesh_check_shapes(mesh));
    *host = (mc_host_mesh){.vertex_count = mc_row_count(mesh->vertices),
                           .face_count = mc_row_count(mesh->faces),
                           .index_base = mesh->index_base};
    mc_status status = fetch_parts(mesh, parts, host);
    if (status != MC_OK) mc_host_mesh_close(host);
    return status;
}

void mc_host_mesh_close(mc_host_mesh *host) {
    mc_array_release(&host->vertex_holder);
    mc_array_release(&host->face_holder);
    mc_array_release(&host->normal_holder);
}

mc_status mc_host_mesh_check_finite(const mc_host_mesh *host) {
    for (int64_t position = 0; position < 3 * host->vertex_count; position++)
        if (!isfinite(host->vertices[position]))
            return mc_fail(MC_ERR_ARGUMENT, "vertex %" PRId64 " is not finite",
                           position / 3 + host->index_base);
    return MC_OK;
}
