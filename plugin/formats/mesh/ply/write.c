/* PLY, the Stanford polygon format, as binary or text. */
#include "formats/mesh/ply/ply.h"

#include <inttypes.h>
#include <stdio.h>

#include "formats/mesh/notes.h"

#define MOST_VERTICES ((int64_t)UINT32_MAX + 1) /* PLY has no wider integer */

enum { MOST_COUNT_DIGITS = 10 + 19 }; /* of vertices and of faces */

/* Spaces after the title make up for short counts and types, which keeps the header's size fixed. */
static size_t describe(const mc_mesh_outline *outline, const char *format, char bytes[MC_MESH_HEADER_SIZE]) {
    const char *normals = "property float nx\nproperty float ny\nproperty float nz\n";
    const char *colors = "property uchar red\nproperty uchar green\nproperty uchar blue\n";
    char note[sizeof "comment \n" + MC_NOTE_SIZE];
    *mc_print_mesh_note(note, "comment ", outline) = '\0';
    /* Some readers know only signed indices. */
    const char *index_type = outline->vertex_count - 1 <= INT32_MAX ? "int" : "uint";
    int varying =
        snprintf(NULL, 0, "%" PRId64 "%" PRId64 "%s", outline->vertex_count, outline->face_count, index_type);
    int padding = MOST_COUNT_DIGITS + (int)strlen("uint") - varying;
    return snprintf(bytes, MC_MESH_HEADER_SIZE,
                    "ply\n"
                    "format %s 1.0\n"
                    "comment %s%*s\n%s"
                    "element vertex %" PRId64 "\n"
                    "property float x\nproperty float y\nproperty float z\n%s%s%s"
                    "element face %" PRId64 "\n"
                    "property list uchar %s vertex_indices\n"
                    "end_header\n",
                    format, outline->space.title, padding, "", note, outline->vertex_count,
                    outline->has_normals ? normals : "", outline->color_channels ? colors : "",
                    outline->color_channels == 4 ? "property uchar alpha\n" : "", outline->face_count,
                    index_type);
}

static size_t encode_header(const mc_mesh_outline *outline, char bytes[MC_MESH_HEADER_SIZE]) {
    return describe(outline, "binary_little_endian", bytes);
}

static size_t encode_vertices(const mc_mesh_outline *outline, const mc_host_mesh *mesh, int64_t first,
                              int64_t end, char *bytes) {
    const float *vertices = mesh->vertices, *normals = outline->has_normals ? mesh->normals : NULL;
    mc_conversion to = outline->space.stored;
    int channels = outline->color_channels;
    char *next = bytes;
    for (int64_t vertex = first; vertex < end; vertex++) {
        next = mc_put_triple(next, mc_file_position(vertices + 3 * vertex, to));
        if (normals) next = mc_put_triple(next, mc_file_direction(normals + 3 * vertex, to));
        if (channels) next = mempcpy(next, mc_vertex_color(outline, mesh, vertex), channels);
    }
    return next - bytes;
}

static size_t encode_faces(const mc_mesh_outline *outline, const mc_host_mesh *mesh, int64_t first,
                           int64_t end, char *bytes) {
    (void)outline;
    const mc_host_mesh local = *mesh; /* which the stores below cannot alias */
    char *next = bytes;
    for (int64_t face = first; face < end; face++) {
        *next++ = 3;
        MC_UNROLL
        for (int corner = 0; corner < 3; corner++) {
            uint32_t vertex = (uint32_t)mc_corner(&local, face, corner);
            memcpy(next, &vertex, sizeof vertex);
            next += sizeof vertex;
        }
    }
    return next - bytes;
}

const mc_mesh_writer mc_ply_writer = {
    .name = "PLY",
    .most_vertices = MOST_VERTICES,
    .most_faces = INT64_MAX,
    .stores_normals = true,
    .most_row_size = 6 * sizeof(float) + 4,
    .face_size = 1 + 3 * sizeof(uint32_t),
    .encode_header = encode_header,
    .encode_vertices = encode_vertices,
    .encode_faces = encode_faces,
};

static size_t print_header(const mc_mesh_outline *outline, char bytes[MC_MESH_HEADER_SIZE]) {
    return describe(outline, "ascii", bytes);
}

static size_t print_vertices(const mc_mesh_outline *outline, const mc_host_mesh *mesh, int64_t first,
                             int64_t end, char *bytes) {
    char *next = bytes;
    for (int64_t vertex = first; vertex < end; vertex++) {
        next =
            mc_print_triple(next, mc_file_position(mesh->vertices + 3 * vertex, outline->space.stored), ' ');
        if (outline->has_normals)
            next = mc_print_triple(next, mc_file_direction(mesh->normals + 3 * vertex, outline->space.stored),
                                   ' ');
        next = mc_print_color(next, outline, mesh, vertex);
        next[-1] = '\n';
    }
    return next - bytes;
}

const mc_mesh_writer mc_text_ply_writer = {
    .name = "PLY",
    .most_vertices = MOST_VERTICES,
    .most_faces = INT64_MAX,
    .stores_normals = true,
    .most_row_size = 2 * (size_t)MC_LONGEST_TRIPLE + MC_LONGEST_COLOR,
    .encode_header = print_header,
    .encode_vertices = print_vertices,
    .encode_faces = mc_print_counted_faces,
};
