#include "mesh/checks.h"

#include "kernels/common/mesh/checks.h"
#include "ordering/primitives.h"

#include <inttypes.h>

mc_status mc_check_triples(const char *what, const mc_array *a) {
    if (mc_array_check(a) != MC_OK) return mc_fail(MC_ERR_ARGUMENT, "%s: %s", what, mc_last_error());
    const mc_shape *shape = mc_array_shape(a);
    if (shape->ndim != 2 || shape->extent[1] != 3)
        return mc_fail(MC_ERR_SHAPE, "%s must have the shape {n, 3}, got %s", what,
                       mc_show_shape(shape).text);
    if (a->view->dtype == MC_BOOL) return mc_fail(MC_ERR_TYPE, "%s must be numbers, got bool", what);
    return MC_OK;
}

static mc_status check_colors(const mc_mesh *mesh) {
    if (mesh->color_channels != 0 && mesh->color_channels != 3 && mesh->color_channels != 4)
        return mc_fail(MC_ERR_ARGUMENT, "color_channels must be 0, 3 or 4, got %d", mesh->color_channels);
    const mc_array *colors = mesh->colors;
    if (!colors) return MC_OK;
    if (mc_array_check(colors) != MC_OK) return mc_fail(MC_ERR_ARGUMENT, "colors: %s", mc_last_error());
    const mc_shape *shape = mc_array_shape(colors);
    if (shape->ndim != 2 || (shape->extent[1] != 3 && shape->extent[1] != 4))
        return mc_fail(MC_ERR_SHAPE, "colors must have the shape {n, 3} or {n, 4}, got %s",
                       mc_show_shape(shape).text);
    if (colors->view->dtype != MC_UINT8)
        return mc_fail(MC_ERR_TYPE, "colors must be uint8, got %s", mc_dtype_name(colors->view->dtype));
    if (mc_row_count(colors) != mc_row_count(mesh->vertices))
        return mc_fail(MC_ERR_SHAPE, "there are %" PRId64 " colors for %" PRId64 " vertices",
                       mc_row_count(colors), mc_row_count(mesh->vertices));
    return mc_array_check_same_device(mesh->vertices, colors);
}

mc_status mc_mesh_check_shapes(const mc_mesh *mesh) {
    if (!mesh) return mc_fail(MC_ERR_ARGUMENT, "the mesh is NULL");
    MC_TRY(mc_check_triples("vertices", mesh->vertices));
    MC_TRY(mc_check_triples("faces", mesh->faces));
    MC_TRY(mc_array_check_same_device(mesh->vertices, mesh->faces));
    int64_t vertex_count = mc_row_count(mesh->vertices);
    if (mesh->normals) {
        MC_TRY(mc_check_triples("normals", mesh->normals));
        MC_TRY(mc_array_check_same_device(mesh->vertices, mesh->normals));
        if (mc_row_count(mesh->normals) != vertex_count)
            return mc_fail(MC_ERR_SHAPE, "there are %" PRId64 " normals for %" PRId64 " vertices",
                           mc_row_count(mesh->normals), vertex_count);
    }
    MC_TRY(check_colors(mesh));
    if (mesh->index_base < 0 || mesh->index_base > INT64_MAX - vertex_count)
        return mc_fail(MC_ERR_ARGUMENT, "index_base %" PRId64 " is out of range", mesh->index_base);
    return mc_frame_check(mesh->frame);
}

mc_status mc_frame_check(mc_frame frame) {
    if ((unsigned)frame > MC_FRAME_LPS) return mc_fail(MC_ERR_ARGUMENT, "unknown frame %d", (int)frame);
    return MC_OK;
}

mc_status mc_check_face_type(const mc_mesh *mesh) {
    mc_dtype dtype = mesh->faces->view->dtype;
    if (dtype == MC_INT32 || dtype == MC_INT64) return MC_OK;
    return mc_fail(MC_ERR_TYPE, "faces must be int32 or int64, got %s", mc_dtype_name(dtype));
}

static mc_status run_check(mc_scratch *scratch, const mc_pass *pass, mc_triple_check check,
                           int64_t *first_bad) {
    MC_TAKE_ZEROS(scratch, 1, check.from_end);
    MC_TRY(mc_run_pass(scratch->device, pass, &check, check.rows));
    int64_t from_end = 0;
    MC_READ_BACK(scratch->device, &from_end, check.from_end, 1);
    *first_bad = from_end > 0 ? 3 * check.rows - from_end : -1;
    return MC_OK;
}

/* Gives the flat position of the first number that fails, or -1. */
static mc_status find_bad(mc_device device, const mc_pass *pass, mc_triple_check check, int64_t *first_bad) {
    mc_scratch scratch = {device};
    return mc_scratch_end(&scratch, run_check(&scratch, pass, check, first_bad));
}

mc_status mc_check_corners(mc_device device, const mc_mesh *mesh, const void *faces) {
    bool wide = mesh->faces->view->dtype == MC_INT64;
    int64_t vertex_count = mc_row_count(mesh->vertices), position = -1, number = 0;
    int32_t narrow_number = 0;
    MC_TRY(find_bad(device, wide ? &mc_check_int64_corners : &mc_check_int32_corners,
                    (mc_triple_check){faces, mc_row_count(mesh->faces), mesh->index_base, vertex_count},
                    &position));
    if (position < 0) return MC_OK;
    if (wide) MC_READ_BACK(device, &number, (const int64_t *)faces + position, 1);
    if (!wide) MC_READ_BACK(device, &narrow_number, (const int32_t *)faces + position, 1);
    return mc_fail(MC_ERR_INDEX,
                   "a face names vertex %" PRId64 ", but there are %" PRId64
                   " vertices, numbered from %" PRId64,
                   wide ? number : narrow_number, vertex_count, mesh->index_base);
}

mc_status mc_check_integral_corners(mc_device device, const double *faces, int64_t count) {
    int64_t position = -1;
    MC_TRY(find_bad(device, &mc_check_float64_corners, (mc_triple_check){faces, count}, &position));
    if (position < 0) return MC_OK;
    return mc_fail(MC_ERR_INDEX, "faces must hold whole numbers, not fractions or NaN");
}

mc_status mc_check_finite_vertices(mc_device device, const float *vertices, int64_t count,
                                   int64_t index_base) {
    int64_t position = -1;
    MC_TRY(find_bad(device, &mc_check_coordinates, (mc_triple_check){vertices, count}, &position));
    if (position < 0) return MC_OK;
    return mc_fail(MC_ERR_ARGUMENT, "vertex %" PRId64 " is not finite", position / 3 + index_base);
}
