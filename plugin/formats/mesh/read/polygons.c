/* A polygon becomes a fan from its first corner, if no triangle of that is flat or turned over. */
#include "formats/mesh/read/polygons.h"

#include "core/threads.h"
#include "formats/mesh/read/ears.h"
#include "kernels/common/core/vector.h"

enum { FACES_BETWEEN_CHECKS = 1 << 12 };

static mc_vector fan_cross(const mc_polygon *polygon, int32_t last) {
    return mc_vector_across(mc_vector_at(polygon->vertices, polygon->corners[0]),
                            mc_vector_at(polygon->vertices, polygon->corners[last - 1]),
                            mc_vector_at(polygon->vertices, polygon->corners[last]));
}

static mc_status triangulate(mc_polygon polygon, int32_t *triangles) {
    mc_vector normal = {0, 0, 0};
    for (int32_t last = 2; polygon.size > 3 && last < polygon.size; last++)
        normal = mc_vector_add(normal, 1, fan_cross(&polygon, last));
    bool has_area = mc_vector_dot(normal, normal) > 0;
    for (int32_t last = 2; has_area && last < polygon.size; last++)
        if (!(mc_vector_dot(fan_cross(&polygon, last), normal) > 0))
            return mc_clip_ears(&polygon, normal, triangles);
    for (int32_t last = 2; last < polygon.size; last++) {
        *triangles++ = polygon.corners[0];
        *triangles++ = polygon.corners[last - 1];
        *triangles++ = polygon.corners[last];
    }
    return MC_OK;
}

static mc_status triangulate_all(const mc_file_shape *shape, int32_t *triangles) {
    mc_polygon polygon = {shape->vertices.data, shape->corners.data};
    for (int64_t face = 0; face < shape->face_count; face++) {
        if (face % FACES_BETWEEN_CHECKS == 0) MC_TRY(mc_check_interrupt());
        polygon.size = ((const int32_t *)shape->face_sizes.data)[face];
        MC_TRY(triangulate(polygon, triangles));
        polygon.corners += polygon.size;
        triangles += 3 * (int64_t)(polygon.size - 2);
    }
    return MC_OK;
}

mc_status mc_triangulate_shape(const mc_mesh_source *source, mc_file_shape *shape) {
    if (!shape->face_sizes.data) return MC_OK;
    int64_t count = shape->corner_count - 2 * shape->face_count;
    mc_file_shape cut = {shape->vertex_count};
    mc_status status = mc_allocate_faces(source, count, 3 * count, &cut);
    if (status == MC_OK) status = triangulate_all(shape, cut.corners.data);
    mc_buffer_free(&shape->face_sizes);
    mc_buffer_free(&shape->corners);
    shape->corners = cut.corners;
    shape->face_count = count;
    shape->corner_count = 3 * count;
    return status;
}
