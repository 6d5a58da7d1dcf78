/* Binary glTF 2.0: a chunk of JSON, then one of vertices and indices. The JSON is padded to one size, so the
 * file's length follows from the counts alone. */
#include "formats/mesh/glb.h"

#include <inttypes.h>
#include <stdio.h>

enum { JSON_START = 20, CHUNK_HEADER_SIZE = 8, TRIPLE_SIZE = 12, VERSION = 2 };
enum { JSON_SIZE = MC_MESH_HEADER_SIZE - JSON_START - CHUNK_HEADER_SIZE };
_Static_assert(JSON_SIZE % 4 == 0, "chunks are aligned to four bytes");

static int64_t vertex_size(const mc_mesh_outline *outline) {
    return outline->has_normals ? 2 * TRIPLE_SIZE : TRIPLE_SIZE;
}

static int64_t data_size(const mc_mesh_outline *outline) {
    return outline->vertex_count * vertex_size(outline) + outline->face_count * TRIPLE_SIZE;
}

static mc_status check_size(const mc_mesh_outline *outline) {
    int64_t size = MC_MESH_HEADER_SIZE + data_size(outline);
    if (size <= UINT32_MAX) return MC_OK;
    return mc_fail(MC_ERR_UNSUPPORTED,
                   "GLB holds less than 4 GiB, and the mesh needs %" PRId64 " bytes; simplify it or use PLY",
                   size);
}

typedef struct {
    char text[MC_LONGEST_TRIPLE];
} json_triple;

static json_triple show_triple(double x, double y, double z) {
    json_triple shown;
    char *next = MC_PUT(mc_print_float(shown.text, (float)x), ",");
    next = MC_PUT(mc_print_float(next, (float)y), ",");
    *mc_print_float(next, (float)z) = '\0';
    return shown;
}

/* In glTF +y is up, +z is the front and +x is the model's own left. Both frames get there by a rotation. A
 * matrix lists its columns, and is left out where it would be the identity. */
static int describe_scene(const mc_file_space *space, char *json, size_t size) {
    char matrix[32 + 3 * sizeof(json_triple)] = "";
    double s = space->node_scale, left = space->frame == MC_FRAME_RAS ? -s : s;
    bool stands_up = space->frame != MC_FRAME_NONE;
    if (stands_up || s != 1)
        (void)snprintf(matrix, sizeof matrix, ",\"matrix\":[%s,0,%s,0,%s,0,0,0,0,1]",
                       show_triple(left, 0, 0).text,
                       (stands_up ? show_triple(0, 0, -left) : show_triple(0, s, 0)).text,
                       (stands_up ? show_triple(0, s, 0) : show_triple(0, 0, s)).text);
    return snprintf(json, size, "\"scenes\":[{\"nodes\":[0]}],\"nodes\":[{\"mesh\":0%s}],", matrix);
}

/* glTF's codes: 5125 is uint32, 5126 float32, 34962 a buffer of vertices and 34963 one of indices. Without a
 * material, viewers would draw metal. */
static int describe_mesh(const mc_mesh_outline *outline, char *json, size_t room) {
    char normals[128] = "";
    if (outline->has_normals)
        (void)snprintf(normals, sizeof normals,
                       ",{\"bufferView\":0,\"byteOffset\":%d,\"componentType\":5126,\"type\":\"VEC3\","
                       "\"count\":%" PRId64 "}",
                       TRIPLE_SIZE, outline->vertex_count);
    mc_triple min = outline->min, max = outline->max;
    int64_t vertex_bytes = outline->vertex_count * vertex_size(outline);
    return snprintf(
        json, room,
        "\"meshes\":[{\"primitives\":[{\"indices\":0,\"attributes\":{\"POSITION\":1%s},\"material\":0}]}],"
        "\"materials\":[{\"pbrMetallicRoughness\":{\"metallicFactor\":0},\"doubleSided\":true}],"
        "\"accessors\":[{\"bufferView\":1,\"componentType\":5125,\"type\":\"SCALAR\",\"count\":%" PRId64 "},"
        "{\"bufferView\":0,\"componentType\":5126,\"type\":\"VEC3\",\"count\":%" PRId64 ","
        "\"min\":[%s],\"max\":[%s]}%s],"
        "\"bufferViews\":[{\"buffer\":0,\"byteLength\":%" PRId64 ",\"byteStride\":%" PRId64
        ",\"target\":34962},"
        "{\"buffer\":0,\"byteOffset\":%" PRId64 ",\"byteLength\":%" PRId64 ",\"target\":34963}],"
        "\"buffers\":[{\"byteLength\":%" PRId64 "}]}",
        outline->has_normals ? ",\"NORMAL\":2" : "", 3 * outline->face_count, outline->vertex_count,
        show_triple(min.x, min.y, min.z).text, show_triple(max.x, max.y, max.z).text, normals, vertex_bytes,
        vertex_size(outline), vertex_bytes, outline->face_count * TRIPLE_SIZE, data_size(outline));
}

static char *put_word(char *bytes, int64_t number) {
    uint32_t word = (uint32_t)number;
    return mempcpy(bytes, &word, sizeof word);
}

/* glTF allows no empty accessor or buffer, so a mesh without faces is an empty scene with no second chunk. */
static size_t encode_header(const mc_mesh_outline *outline, char bytes[MC_MESH_HEADER_SIZE]) {
    bool empty = outline->face_count == 0;
    size_t header_size = empty ? JSON_START + JSON_SIZE : MC_MESH_HEADER_SIZE;
    char *next = put_word(MC_PUT(bytes, "glTF"), VERSION);
    next = put_word(next, (int64_t)header_size + data_size(outline));
    char *json = MC_PUT(put_word(next, JSON_SIZE), "JSON");

    int length =
        snprintf(json, JSON_SIZE, "{\"asset\":{\"version\":\"2.0\",\"generator\":\"%s\"},\"scene\":0,%s",
                 outline->space.title, empty ? "\"scenes\":[{}]}" : "");
    if (!empty) length += describe_scene(&outline->space, json + length, JSON_SIZE - length);
    if (!empty) length += describe_mesh(outline, json + length, JSON_SIZE - length);
    memset(json + length, ' ', JSON_SIZE - length);
    memcpy(put_word(json + JSON_SIZE, data_size(outline)), "BIN", sizeof "BIN");
    return header_size;
}

/* glTF allows only normals of unit length. */
static void find_normal(const mc_host_mesh *mesh, int64_t vertex, float normal[3]) {
    mc_vector unit = mc_vector_unit(mc_vector_at(mesh->normals, vertex));
    mc_vector_store(normal, 0, mc_vector_dot(unit, unit) > 0 ? unit : (mc_vector){0, 0, 1});
}

static size_t encode_vertices(const mc_mesh_outline *outline, const mc_host_mesh *mesh, int64_t first,
                              int64_t end, char *bytes) {
    char *next = bytes;
    for (int64_t vertex = first; vertex < end; vertex++) {
        next = mc_put_triple(next, mc_file_position(mesh->vertices + 3 * vertex, outline->space.stored));
        if (!outline->has_normals) continue;
        float normal[3];
        find_normal(mesh, vertex, normal);
        next = mc_put_triple(next, mc_file_direction(normal, outline->space.stored));
    }
    return next - bytes;
}

static size_t encode_faces(const mc_mesh_outline *outline, const mc_host_mesh *mesh, int64_t first,
                           int64_t end, char *bytes) {
    (void)outline;
    const mc_host_mesh local = *mesh; /* which the stores below cannot alias */
    char *next = bytes;
    for (int64_t position = 3 * first; position < 3 * end; position++)
        next = put_word(next, mc_stored_corner(&local, position) - local.index_base);
    return next - bytes;
}

const mc_mesh_writer mc_glb_writer = {
    .name = "GLB",
    .most_vertices = UINT32_MAX,
    .most_faces = UINT32_MAX,
    .check_size = check_size,
    .units = MC_METRES_BY_NODE,
    .stores_normals = true,
    .stores_bounds = true,
    .needs_faces = true,
    .most_row_size = 2 * (size_t)TRIPLE_SIZE,
    .encode_header = encode_header,
    .encode_vertices = encode_vertices,
    .encode_faces = encode_faces,
};
