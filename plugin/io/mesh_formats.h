/* Mesh files: a header, then the vertices, then the faces. A writer only turns rows into bytes, and any run
 * of rows without the others, so pieces can be encoded on several threads or as they arrive. */
#pragma once
#include "mesh/host_mesh.h"

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "the mesh writers copy numbers as they are");

/* What is known of a file before its first row. */
typedef struct {
    int64_t vertex_count, face_count;
    bool has_normals;
    mc_frame frame; /* of the file */
    bool turned;    /* the mesh is in the other frame, half a turn about z away */
} mc_mesh_outline;

/* Encodes rows `first` to `end` - 1, and gives how many bytes that took. */
typedef size_t (*mc_row_encoder)(const mc_mesh_outline *outline, const mc_host_mesh *mesh, int64_t first,
                                 int64_t end, char *bytes);

enum { MC_MESH_HEADER_SIZE = 512 };

typedef struct {
    const char *extension, *name;
    int64_t most_vertices, most_faces;
    bool stores_normals;
    size_t most_row_size;
    size_t (*encode_header)(const mc_mesh_outline *outline, char bytes[MC_MESH_HEADER_SIZE]);
    mc_row_encoder encode_vertices; /* NULL if faces carry their own */
    mc_row_encoder encode_faces;
} mc_mesh_writer;

extern const mc_mesh_writer mc_ply_writer, mc_stl_writer;

/* The words that 3D Slicer looks for in a header or comment; empty for no frame. */
const char *mc_frame_tag(mc_frame frame);

/* Stores a position or direction in the file's frame, and gives the next free byte. */
static inline char *mc_put_triple(char *bytes, const float triple[3], bool turned) {
    /* Unlike negation, subtraction makes no negative zero. */
    float x = turned ? 0 - triple[0] : triple[0], y = turned ? 0 - triple[1] : triple[1];
    memcpy(bytes, &x, sizeof x);
    memcpy(bytes + sizeof x, &y, sizeof y);
    memcpy(bytes + 2 * sizeof x, &triple[2], sizeof x);
    return bytes + 3 * sizeof x;
}
