/* Binary STL: each triangle has its own normal and its own copy of its corners. */
#include "io/mesh_formats.h"

#include <stdio.h>

enum { TITLE_SIZE = 80, ATTRIBUTE_SIZE = 2 };

/* The title must not start with "solid", which marks the text form. */
static size_t encode_header(const mc_mesh_outline *outline, char bytes[MC_MESH_HEADER_SIZE]) {
    memset(bytes, 0, TITLE_SIZE);
    (void)snprintf(bytes, TITLE_SIZE, "mooncube %s", mc_frame_tag(outline->frame));
    uint32_t count = (uint32_t)outline->face_count;
    memcpy(bytes + TITLE_SIZE, &count, sizeof count);
    return TITLE_SIZE + sizeof count;
}

/* Zero for a triangle that has no direction. */
static void find_normal(const mc_host_mesh *mesh, int64_t face, float normal[3]) {
    mc_vector cross = mc_face_cross(mesh, face);
    double length = sqrt(mc_vector_dot(cross, cross));
    if (!(length > 0 && length < INFINITY)) {
        normal[0] = normal[1] = normal[2] = 0;
        return;
    }
    double scale = 1 / length;
    normal[0] = (float)(cross.x * scale);
    normal[1] = (float)(cross.y * scale);
    normal[2] = (float)(cross.z * scale);
}

static size_t encode_faces(const mc_mesh_outline *outline, const mc_host_mesh *mesh, int64_t first,
                           int64_t end, char *bytes) {
    const mc_host_mesh local = *mesh; /* which the stores below cannot alias */
    bool turned = outline->turned;
    char *next = bytes;
    for (int64_t face = first; face < end; face++) {
        float normal[3];
        find_normal(&local, face, normal);
        next = mc_put_triple(next, normal, turned);
        MC_UNROLL
        for (int corner = 0; corner < 3; corner++)
            next = mc_put_triple(next, local.vertices + 3 * mc_corner(&local, face, corner), turned);
        memset(next, 0, ATTRIBUTE_SIZE);
        next += ATTRIBUTE_SIZE;
    }
    return next - bytes;
}

const mc_mesh_writer mc_stl_writer = {
    .extension = ".stl",
    .name = "STL",
    .most_vertices = INT64_MAX,
    .most_faces = UINT32_MAX,
    .most_row_size = 12 * sizeof(float) + ATTRIBUTE_SIZE,
    .encode_header = encode_header,
    .encode_faces = encode_faces,
};
