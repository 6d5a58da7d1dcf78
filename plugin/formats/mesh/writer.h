/* Writing a mesh: a header, then the vertices, then the faces. A writer only turns rows into bytes, and any
 * run of rows without the others, so pieces can be encoded on several threads or as they arrive. */
#pragma once
#include "formats/mesh/space.h"
#include "io/decimal.h"
#include "mesh/host_mesh.h"

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "the mesh writers copy numbers as they are");

/* What is known of a file before its first row. */
typedef struct {
    int64_t vertex_count, face_count;
    bool has_normals;
    mc_file_space space;
    mc_triple min, max;       /* as the file stores them, if the writer stores bounds */
    const mc_mesh *described; /* for its name and colour; NULL for a stream */
    int color_channels;       /* of each vertex, from its own colour or else the mesh's: 0, 3 or 4 */
    int64_t vertices_before, normals_before; /* in a file that numbers those of several meshes together */
} mc_mesh_outline;

/* Encodes rows `first` to `end` - 1, and gives how many bytes that took. */
typedef size_t (*mc_row_encoder)(const mc_mesh_outline *outline, const mc_host_mesh *mesh, int64_t first,
                                 int64_t end, char *bytes);

enum { MC_MESH_HEADER_SIZE = 2048 };

typedef struct {
    const char *name;
    int64_t most_vertices, most_faces;
    mc_status (*check_size)(
        const mc_mesh_outline *outline); /* may be NULL; the counts are within their limits */
    mc_unit_custom units;
    bool stores_normals, stores_bounds;
    bool needs_faces;    /* without them, the vertices are left out too */
    bool saves_as_scene; /* through its format's write_scene, even one mesh; the rest then serves streams */
    size_t most_row_size;
    size_t face_size; /* set where the counts alone say at which byte each row starts */
    /* Its size must not depend on the counts, as long as there are faces: it may be written last. */
    size_t (*encode_header)(const mc_mesh_outline *outline, char bytes[MC_MESH_HEADER_SIZE]);
    mc_row_encoder encode_vertices; /* NULL if faces carry their own */
    mc_row_encoder encode_faces;
    const char *footer; /* may be NULL */
} mc_mesh_writer;

mc_status mc_outline_start(const mc_mesh_writer *writer, mc_mesh_space own,
                           const mc_mesh_save_options *options, bool has_normals, mc_mesh_outline *outline);
/* Borrows a mesh whose shapes have been checked. */
void mc_outline_describe(const mc_mesh *mesh, mc_mesh_outline *outline);
/* Refuses a mesh with a coordinate of that magnitude, if float32 cannot hold it in the file's unit. */
mc_status mc_outline_check_reach(const mc_mesh_outline *outline, double reach);
/* Refuses what the format cannot hold. */
mc_status mc_outline_count(const mc_mesh_writer *writer, int64_t vertices, int64_t faces,
                           mc_mesh_outline *outline);
/* From bounds in the mesh's own frame and unit. */
void mc_outline_bound(const mc_bounds *bounds, mc_mesh_outline *outline);
/* Where the first row goes. */
size_t mc_header_size(const mc_mesh_writer *writer, mc_mesh_outline outline);

static inline const uint8_t *mc_vertex_color(const mc_mesh_outline *outline, const mc_host_mesh *mesh,
                                             int64_t vertex) {
    return mesh->colors ? mesh->colors + vertex * mesh->color_channels : outline->described->color;
}

/* Each of the following stores something, and gives the next free byte. */

#define MC_PUT(bytes, literal) ((char *)mempcpy(bytes, "" literal, sizeof(literal) - 1))

static inline char *mc_put_triple(char *bytes, mc_triple triple) {
    memcpy(bytes, &triple.x, sizeof(float));
    memcpy(bytes + sizeof(float), &triple.y, sizeof(float));
    memcpy(bytes + 2 * sizeof(float), &triple.z, sizeof(float));
    return bytes + 3 * sizeof(float);
}

enum { MC_LONGEST_TRIPLE = 3 * (MC_LONGEST_FLOAT + 1) };

/* As text, parted by spaces and followed by `ending`. */
static inline char *mc_print_triple(char *text, mc_triple triple, char ending) {
    text = MC_PUT(mc_print_float(text, triple.x), " ");
    text = MC_PUT(mc_print_float(text, triple.y), " ");
    text = mc_print_float(text, triple.z);
    *text = ending;
    return text + 1;
}

enum { MC_LONGEST_COLOR = 4 * sizeof "255" };

/* The outline's channels, if any, each followed by a space. */
char *mc_print_color(char *text, const mc_mesh_outline *outline, const mc_host_mesh *mesh, int64_t vertex);
/* A line that starts with `lead`, if the mesh has a name or a colour: see notes.h. */
char *mc_print_mesh_note(char *text, const char *lead, const mc_mesh_outline *outline);

/* An mc_row_encoder of lines like "3 0 1 2". */
size_t mc_print_counted_faces(const mc_mesh_outline *outline, const mc_host_mesh *mesh, int64_t first,
                              int64_t end, char *bytes);
