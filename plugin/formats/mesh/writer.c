#include "formats/mesh/writer.h"

#include <float.h>
#include <inttypes.h>

#include "formats/mesh/notes.h"

static mc_status check_count(const mc_mesh_writer *writer, const char *what, int64_t count, int64_t most) {
    if (count <= most) return MC_OK;
    return mc_fail(MC_ERR_UNSUPPORTED, "%s holds at most %" PRId64 " %s, and the mesh has %" PRId64,
                   writer->name, most, what, count);
}

mc_status mc_outline_start(const mc_mesh_writer *writer, mc_mesh_space own,
                           const mc_mesh_save_options *options, bool has_normals, mc_mesh_outline *outline) {
    *outline = (mc_mesh_outline){.has_normals = has_normals && writer->stores_normals};
    mc_mesh_space wanted = options ? (mc_mesh_space){options->frame, options->unit} : (mc_mesh_space){0};
    return mc_choose_file_space(own, wanted, writer->units, &outline->space);
}

void mc_outline_describe(const mc_mesh *mesh, mc_mesh_outline *outline) {
    outline->described = mesh;
    outline->color_channels =
        mesh->colors ? (int)mc_array_shape(mesh->colors)->extent[1] : mesh->color_channels;
}

mc_status mc_outline_check_reach(const mc_mesh_outline *outline, double reach) {
    if ((float)reach * outline->space.stored.scale <= FLT_MAX) return MC_OK;
    return mc_fail(MC_ERR_ARGUMENT, "in the file's unit, the mesh reaches beyond the range of float32");
}

mc_status mc_outline_count(const mc_mesh_writer *writer, int64_t vertices, int64_t faces,
                           mc_mesh_outline *outline) {
    outline->vertex_count = writer->needs_faces && faces == 0 ? 0 : vertices;
    outline->face_count = faces;
    MC_TRY(check_count(writer, "vertices", outline->vertex_count, writer->most_vertices));
    MC_TRY(check_count(writer, "triangles", outline->face_count, writer->most_faces));
    return writer->check_size ? writer->check_size(outline) : MC_OK;
}

/* Adding zero turns a negative zero, which the order of the vertices could decide, into a plain one. */
void mc_outline_bound(const mc_bounds *bounds, mc_mesh_outline *outline) {
    const double *min = bounds->min, *max = bounds->max;
    mc_conversion to = outline->space.stored;
    mc_triple a = mc_file_position((float[]){(float)min[0], (float)min[1], (float)min[2]}, to),
              b = mc_file_position((float[]){(float)max[0], (float)max[1], (float)max[2]}, to);
    outline->min = (mc_triple){fminf(a.x, b.x) + 0, fminf(a.y, b.y) + 0, a.z + 0};
    outline->max = (mc_triple){fmaxf(a.x, b.x) + 0, fmaxf(a.y, b.y) + 0, b.z + 0};
}

size_t mc_header_size(const mc_mesh_writer *writer, mc_mesh_outline outline) {
    char header[MC_MESH_HEADER_SIZE];
    outline.vertex_count = outline.face_count = 1;
    return writer->encode_header(&outline, header);
}

char *mc_print_color(char *text, const mc_mesh_outline *outline, const mc_host_mesh *mesh, int64_t vertex) {
    for (int channel = 0; channel < outline->color_channels; channel++)
        text = MC_PUT(mc_print_unsigned(text, mc_vertex_color(outline, mesh, vertex)[channel]), " ");
    return text;
}

char *mc_print_mesh_note(char *text, const char *lead, const mc_mesh_outline *outline) {
    const mc_mesh *mesh = outline->described;
    const char *name = mesh && mesh->name ? mesh->name : "";
    if (!mesh || (!*name && !mesh->color_channels)) return text;
    return MC_PUT(mc_print_note(stpcpy(text, lead), name, mesh->color, mesh->color_channels), "\n");
}

size_t mc_print_counted_faces(const mc_mesh_outline *outline, const mc_host_mesh *mesh, int64_t first,
                              int64_t end, char *bytes) {
    (void)outline;
    char *next = bytes;
    for (int64_t face = first; face < end; face++) {
        *next++ = '3';
        for (int corner = 0; corner < 3; corner++)
            next = mc_print_unsigned(MC_PUT(next, " "), mc_corner(mesh, face, corner));
        *next++ = '\n';
    }
    return next - bytes;
}
