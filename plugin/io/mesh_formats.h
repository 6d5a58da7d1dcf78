/* Mesh files: a header, then the vertices, then the faces. A writer only turns rows into bytes, and any run
 * of rows without the others, so pieces can be encoded on several threads or as they arrive. */
#pragma once
#include "io/decimal.h"
#include "mesh/host_mesh.h"

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "the mesh writers copy numbers as they are");

/* What is known of a file before its first row. */
typedef struct {
    int64_t vertex_count, face_count;
    bool has_normals;
    mc_frame frame;       /* of the file */
    bool turned;          /* the mesh is in the other frame, half a turn about z away */
    float min[3], max[3]; /* in the file's frame, if the writer stores bounds */
} mc_mesh_outline;

/* Encodes rows `first` to `end` - 1, and gives how many bytes that took. */
typedef size_t (*mc_row_encoder)(const mc_mesh_outline *outline, const mc_host_mesh *mesh, int64_t first,
                                 int64_t end, char *bytes);

enum { MC_MESH_HEADER_SIZE = 1024 };

typedef struct {
    const char *name;
    int64_t most_vertices, most_faces;
    mc_status (*check_size)(
        const mc_mesh_outline *outline); /* may be NULL; the counts are within their limits */
    bool stores_normals, stores_bounds;
    bool needs_faces; /* without them, the vertices are left out too */
    size_t most_row_size;
    size_t face_size; /* set where the counts alone say at which byte each row starts */
    /* Its size must not depend on the counts, as long as there are faces: it may be written last. */
    size_t (*encode_header)(const mc_mesh_outline *outline, char bytes[MC_MESH_HEADER_SIZE]);
    mc_row_encoder encode_vertices; /* NULL if faces carry their own */
    mc_row_encoder encode_faces;
    const char *footer; /* may be NULL */
} mc_mesh_writer;

extern const mc_mesh_writer mc_ply_writer, mc_text_ply_writer, mc_stl_writer, mc_text_stl_writer,
    mc_obj_writer, mc_glb_writer;

/* By the path's extension. */
mc_status mc_mesh_writer_for(const char *path, bool ascii, const mc_mesh_writer **writer);

/* For a mesh in the frame `own`. A `wanted` of MC_FRAME_NONE keeps that. */
mc_status mc_outline_start(const mc_mesh_writer *writer, mc_frame own, mc_frame wanted, bool has_normals,
                           mc_mesh_outline *outline);
/* Refuses what the format cannot hold. */
mc_status mc_outline_count(const mc_mesh_writer *writer, int64_t vertices, int64_t faces,
                           mc_mesh_outline *outline);
/* From bounds in the mesh's own frame. */
void mc_outline_bound(const mc_bounds *bounds, mc_mesh_outline *outline);
/* Where the first row goes. */
size_t mc_header_size(const mc_mesh_writer *writer, mc_mesh_outline outline);

/* Names this library, and the frame in the words that 3D Slicer looks for in a header or comment. */
const char *mc_mesh_title(mc_frame frame);

/* Each of the following stores something, and gives the next free byte. */

#define MC_PUT(bytes, literal) ((char *)mempcpy(bytes, "" literal, sizeof(literal) - 1))

/* Unlike negation, subtraction makes no negative zero. */
static inline float mc_turn(float x_or_y, bool turned) { return turned ? 0 - x_or_y : x_or_y; }

/* A position or direction in the file's frame. */
static inline char *mc_put_triple(char *bytes, const float triple[3], bool turned) {
    float x = mc_turn(triple[0], turned), y = mc_turn(triple[1], turned);
    memcpy(bytes, &x, sizeof x);
    memcpy(bytes + sizeof x, &y, sizeof y);
    memcpy(bytes + 2 * sizeof x, &triple[2], sizeof x);
    return bytes + 3 * sizeof x;
}

enum { MC_LONGEST_TRIPLE = 3 * (MC_LONGEST_FLOAT + 1) };

/* Likewise as text, parted by spaces and followed by `ending`. */
static inline char *mc_print_triple(char *text, const float triple[3], bool turned, char ending) {
    text = MC_PUT(mc_print_float(text, mc_turn(triple[0], turned)), " ");
    text = MC_PUT(mc_print_float(text, mc_turn(triple[1], turned)), " ");
    text = mc_print_float(text, triple[2]);
    *text = ending;
    return text + 1;
}
