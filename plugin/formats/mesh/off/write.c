/* Writing OFF, as text. Many readers know only the plain form, so it has no normals, and comments only where
 * there is something to say. */
#include "formats/mesh/off/off.h"

#include <inttypes.h>
#include <stdio.h>

enum { MOST_COUNT_DIGITS = 2 * 19 };

/* Spaces after the counts keep the header's size fixed. */
static size_t encode_header(const mc_mesh_outline *outline, char bytes[MC_MESH_HEADER_SIZE]) {
    char *next = stpcpy(bytes, outline->color_channels ? "COFF\n" : "OFF\n");
    if (strchr(outline->space.title, '=')) next += sprintf(next, "# %s\n", outline->space.title);
    next = mc_print_mesh_note(next, "# ", outline);
    char counts[MOST_COUNT_DIGITS + sizeof "  0"];
    (void)snprintf(counts, sizeof counts, "%" PRId64 " %" PRId64 " 0", outline->vertex_count,
                   outline->face_count);
    return next + sprintf(next, "%-*s\n", (int)sizeof counts, counts) - bytes;
}

static size_t encode_vertices(const mc_mesh_outline *outline, const mc_host_mesh *mesh, int64_t first,
                              int64_t end, char *bytes) {
    char *next = bytes;
    for (int64_t vertex = first; vertex < end; vertex++) {
        next =
            mc_print_triple(next, mc_file_position(mesh->vertices + 3 * vertex, outline->space.stored), ' ');
        next = mc_print_color(next, outline, mesh, vertex);
        if (outline->color_channels == 3) next = MC_PUT(next, "255 ");
        next[-1] = '\n';
    }
    return next - bytes;
}

const mc_mesh_writer mc_off_writer = {
    .name = "OFF",
    .most_vertices = INT64_MAX,
    .most_faces = INT64_MAX,
    .most_row_size = MC_LONGEST_TRIPLE + MC_LONGEST_COLOR + sizeof "3 ",
    .encode_header = encode_header,
    .encode_vertices = encode_vertices,
    .encode_faces = mc_print_counted_faces,
};
