/* Wavefront OBJ, which is always text and numbers its vertices from 1. */
#include "formats/mesh/obj/obj.h"

#include <stdio.h>

static size_t encode_header(const mc_mesh_outline *outline, char bytes[MC_MESH_HEADER_SIZE]) {
    return snprintf(bytes, MC_MESH_HEADER_SIZE, "# %s\n", outline->space.title);
}

static size_t encode_vertices(const mc_mesh_outline *outline, const mc_host_mesh *mesh, int64_t first,
                              int64_t end, char *bytes) {
    char *next = bytes;
    for (int64_t vertex = first; vertex < end; vertex++) {
        next = mc_print_triple(MC_PUT(next, "v "),
                               mc_file_position(mesh->vertices + 3 * vertex, outline->space.stored), '\n');
        if (outline->has_normals)
            next =
                mc_print_triple(MC_PUT(next, "vn "),
                                mc_file_direction(mesh->normals + 3 * vertex, outline->space.stored), '\n');
    }
    return next - bytes;
}

static size_t encode_faces(const mc_mesh_outline *outline, const mc_host_mesh *mesh, int64_t first,
                           int64_t end, char *bytes) {
    char *next = bytes;
    for (int64_t face = first; face < end; face++) {
        *next++ = 'f';
        for (int corner = 0; corner < 3; corner++) {
            int64_t number = mc_corner(mesh, face, corner) + 1;
            next = mc_print_unsigned(MC_PUT(next, " "), number);
            if (outline->has_normals) next = mc_print_unsigned(MC_PUT(next, "//"), number);
        }
        *next++ = '\n';
    }
    return next - bytes;
}

const mc_mesh_writer mc_obj_writer = {
    .name = "OBJ",
    .most_vertices = INT64_MAX,
    .most_faces = INT64_MAX,
    .stores_normals = true,
    .most_row_size = sizeof "f // // //\n" + 6 * (size_t)MC_LONGEST_UNSIGNED,
    .encode_header = encode_header,
    .encode_vertices = encode_vertices,
    .encode_faces = encode_faces,
};
