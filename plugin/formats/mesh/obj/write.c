/* Wavefront OBJ, which is always text and numbers its vertices from 1. Colours follow the positions, as
 * MeshLab and Blender read them: a library of materials would be a second file. */
#include "formats/mesh/obj/obj.h"

#include <inttypes.h>
#include <stdio.h>

#include "formats/mesh/scene_output.h"

#define LONGEST_VERTEX (sizeof "v vn " + (3 + 4 + 3) * (size_t)(MC_LONGEST_FLOAT + 1))
#define LONGEST_FACE (sizeof "f // // //\n" + 6 * (size_t)MC_LONGEST_UNSIGNED)

static size_t encode_header(const mc_mesh_outline *outline, char bytes[MC_MESH_HEADER_SIZE]) {
    return snprintf(bytes, MC_MESH_HEADER_SIZE, "# %s\n", outline->space.title);
}

static size_t encode_vertices(const mc_mesh_outline *outline, const mc_host_mesh *mesh, int64_t first,
                              int64_t end, char *bytes) {
    char *next = bytes;
    for (int64_t vertex = first; vertex < end; vertex++) {
        next = mc_print_triple(MC_PUT(next, "v "),
                               mc_file_position(mesh->vertices + 3 * vertex, outline->space.stored), ' ');
        for (int channel = 0; channel < outline->color_channels; channel++)
            next = MC_PUT(
                mc_print_float(next, (float)mc_vertex_color(outline, mesh, vertex)[channel] / UINT8_MAX),
                " ");
        next[-1] = '\n';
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
            next = mc_print_unsigned(MC_PUT(next, " "), outline->vertices_before + number);
            if (outline->has_normals)
                next = mc_print_unsigned(MC_PUT(next, "//"), outline->normals_before + number);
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
    .saves_as_scene = true,
    .most_row_size = MC_MAX(LONGEST_VERTEX, LONGEST_FACE),
    .encode_header = encode_header,
    .encode_vertices = encode_vertices,
    .encode_faces = encode_faces,
};

/* Python's readers also end a line at U+0085, U+2028 and U+2029. Gives how many bytes to leave out. */
static int unsafe_length(const char *letter) {
    if (strncmp(letter, "\xc2\x85", 2) == 0) return 2;
    if (strncmp(letter, "\xe2\x80\xa8", 3) == 0 || strncmp(letter, "\xe2\x80\xa9", 3) == 0) return 3;
    return (unsigned char)*letter < ' ' || *letter == '\\' || *letter == '#';
}

/* The note gives back what the statement cannot hold. */
static char *print_object(char *text, const mc_scene_part *part, int64_t number, bool is_alone) {
    const char *name = part->name, *end = name + mc_kept_name_length(name, strlen(name));
    if (name == end && !is_alone) text += sprintf(text, "o part%" PRId64 "\n", number);
    bool is_exact = name == end || (name[0] != ' ' && end[-1] != ' ');
    if (name < end) text = MC_PUT(text, "o ");
    for (const char *letter = name; letter < end;) {
        int unsafe = unsafe_length(letter);
        *text++ = (char)(unsafe ? '_' : *letter);
        letter += MC_MAX(unsafe, 1);
        is_exact &= !unsafe;
    }
    if (name < end) text = MC_PUT(text, "\n");
    return is_exact && !part->color_channels ? text : mc_print_mesh_note(text, "# ", &part->outline);
}

mc_status mc_write_obj_scene(const mc_scene_output *scene, mc_output *output) {
    char text[MC_MESH_HEADER_SIZE];
    MC_TRY(mc_output_write(output, text, encode_header(&(mc_mesh_outline){.space = scene->space}, text)));
    int64_t vertex_count = 0, normal_count = 0;
    for (int64_t n = 0; n < scene->count; n++) {
        const mc_scene_part *part = &scene->parts[n];
        MC_TRY(mc_output_write(output, text, print_object(text, part, n + 1, scene->count == 1) - text));
        mc_mesh_outline outline = part->outline;
        outline.vertices_before = vertex_count;
        outline.normals_before = normal_count;
        MC_TRY(mc_write_part_rows(&mc_obj_writer, &outline, &part->mesh, output));
        vertex_count += outline.vertex_count;
        normal_count += outline.has_normals ? outline.vertex_count : 0;
    }
    return MC_OK;
}
