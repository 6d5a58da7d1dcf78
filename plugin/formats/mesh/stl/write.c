/* STL, as binary or text: each triangle has its own normal and its own copy of its corners. */
#include "formats/mesh/stl/stl.h"

#include <stdio.h>

/* The title must not start with "solid", which marks the text form. */
static size_t encode_header(const mc_mesh_outline *outline, char bytes[MC_MESH_HEADER_SIZE]) {
    memset(bytes, 0, MC_STL_TITLE_SIZE);
    (void)snprintf(bytes, MC_STL_TITLE_SIZE, "%s", outline->space.title);
    uint32_t count = (uint32_t)outline->face_count;
    memcpy(bytes + MC_STL_TITLE_SIZE, &count, sizeof count);
    return MC_STL_TITLE_SIZE + sizeof count;
}

/* Zero for a triangle that has no direction. */
static void find_normal(const mc_host_mesh *mesh, int64_t face, float normal[3]) {
    mc_vector_store(normal, 0, mc_vector_unit(mc_face_cross(mesh, face)));
}

MC_INLINE size_t encode_converted(const mc_host_mesh *mesh, mc_conversion to, int64_t first, int64_t end,
                                  char *bytes) {
    const mc_host_mesh local = *mesh; /* which the stores below cannot alias */
    char *next = bytes;
    for (int64_t face = first; face < end; face++) {
        float normal[3];
        find_normal(&local, face, normal);
        next = mc_put_triple(next, mc_file_direction(normal, to));
        MC_UNROLL
        for (int corner = 0; corner < 3; corner++)
            next = mc_put_triple(next,
                                 mc_file_position(local.vertices + 3 * mc_corner(&local, face, corner), to));
        memset(next, 0, MC_STL_ATTRIBUTE_SIZE);
        next += MC_STL_ATTRIBUTE_SIZE;
    }
    return next - bytes;
}

static size_t encode_faces(const mc_mesh_outline *outline, const mc_host_mesh *mesh, int64_t first,
                           int64_t end, char *bytes) {
    mc_conversion to = outline->space.stored;
    return to.scaled ? encode_converted(mesh, to, first, end, bytes)
                     : encode_converted(mesh, (mc_conversion){to.turned}, first, end, bytes);
}

const mc_mesh_writer mc_stl_writer = {
    .name = "STL",
    .most_vertices = INT64_MAX,
    .most_faces = UINT32_MAX,
    .units = MC_MILLIMETRES,
    .most_row_size = MC_STL_FACE_SIZE,
    .face_size = MC_STL_FACE_SIZE,
    .encode_header = encode_header,
    .encode_faces = encode_faces,
};

static size_t print_header(const mc_mesh_outline *outline, char bytes[MC_MESH_HEADER_SIZE]) {
    return snprintf(bytes, MC_MESH_HEADER_SIZE, "solid %s\n", outline->space.title);
}

#define FACET "facet normal "
#define LOOP " outer loop\n"
#define VERTEX "  vertex "
#define ENDS " endloop\nendfacet\n"

static size_t print_faces(const mc_mesh_outline *outline, const mc_host_mesh *mesh, int64_t first,
                          int64_t end, char *bytes) {
    char *next = bytes;
    for (int64_t face = first; face < end; face++) {
        float normal[3];
        find_normal(mesh, face, normal);
        next = mc_print_triple(MC_PUT(next, FACET), mc_file_direction(normal, outline->space.stored), '\n');
        next = MC_PUT(next, LOOP);
        for (int corner = 0; corner < 3; corner++)
            next = mc_print_triple(
                MC_PUT(next, VERTEX),
                mc_file_position(mesh->vertices + 3 * mc_corner(mesh, face, corner), outline->space.stored),
                '\n');
        next = MC_PUT(next, ENDS);
    }
    return next - bytes;
}

const mc_mesh_writer mc_text_stl_writer = {
    .name = "STL",
    .most_vertices = INT64_MAX,
    .most_faces = INT64_MAX,
    .units = MC_MILLIMETRES,
    .most_row_size = sizeof(FACET LOOP VERTEX VERTEX VERTEX ENDS) + 4 * (size_t)MC_LONGEST_TRIPLE,
    .encode_header = print_header,
    .encode_faces = print_faces,
    .footer = "endsolid\n",
};
