/* GLB: a chunk of JSON, then one with each part's vertices and indices. The JSON is padded to a least size,
 * so for one mesh with no name or colour the file's length follows from the counts alone. */
#include "formats/mesh/gltf/gltf.h"

#include <inttypes.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>

#include "formats/mesh/gltf/codes.h"
#include "io/escapes.h"

enum { HEADER_SIZE = 1024 };
enum { JSON_START = MC_GLB_HEADER_SIZE + MC_GLB_CHUNK_HEADER_SIZE, TRIPLE_SIZE = 12, COLOR_SIZE = 8 };
enum { LEAST_JSON_SIZE = HEADER_SIZE - JSON_START - MC_GLB_CHUNK_HEADER_SIZE };
_Static_assert(LEAST_JSON_SIZE % 4 == 0, "chunks are aligned to four bytes");
enum { MOST_PART_JSON = 1536, NAME_USES = 3, VERTEX_TARGET = 34962, INDEX_TARGET = 34963 };

/* glTF allows no empty accessor or buffer. */
static bool is_shown(const mc_scene_part *part) { return part->outline.face_count > 0; }

static int64_t vertex_size(const mc_scene_part *part) {
    return TRIPLE_SIZE + (part->outline.has_normals ? TRIPLE_SIZE : 0) + (part->mesh.colors ? COLOR_SIZE : 0);
}

static int64_t data_size(const mc_scene_output *scene) {
    int64_t size = 0;
    for (const mc_scene_part *part = scene->parts; part < scene->parts + scene->count; part++)
        size += part->outline.vertex_count * vertex_size(part) + part->outline.face_count * TRIPLE_SIZE;
    return size;
}

static mc_status check_file_size(int64_t size) {
    if (size <= UINT32_MAX) return MC_OK;
    return mc_fail(MC_ERR_UNSUPPORTED,
                   "GLB holds less than 4 GiB, and the mesh needs %" PRId64 " bytes; simplify it or use PLY",
                   size);
}

/* Its owner has made it long enough. */
typedef struct {
    char *next, *end;
} json_text;

static void add(json_text *json, const char *format, ...) __attribute__((format(printf, 2, 3)));
static void add(json_text *json, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    json->next += vsnprintf(json->next, json->end - json->next, format, arguments);
    va_end(arguments);
}

static void add_numbers(json_text *json, const char *key, const float *numbers, int count) {
    add(json, ",\"%s\":[", key);
    for (int n = 0; n < count; n++) {
        json->next = mc_print_float(json->next, numbers[n]);
        *json->next++ = n + 1 < count ? ',' : ']';
    }
}

/* Ends a part's node, mesh or material. */
static void add_name(json_text *json, const mc_scene_part *part) {
    if (*part->name)
        json->next = MC_PUT(mc_put_json_text(MC_PUT(json->next, ",\"name\":\""), part->name), "\"");
    add(json, "}");
}

/* What comes before a part in the file. */
typedef struct {
    int64_t parts, accessors, bytes;
} part_place;

static void describe_root(json_text *json, const mc_scene_part *part, part_place place) {
    (void)part;
    add(json, "%" PRId64, place.parts);
}

/* A matrix lists its columns, and is left out where it would be the identity. */
static void describe_node(json_text *json, const mc_scene_part *part, part_place place) {
    add(json, "{\"mesh\":%" PRId64, place.parts);
    mc_affine motion = mc_gltf_upright(part->outline.space.frame, part->outline.space.node_scale);
    float columns[16] = {[15] = 1};
    for (int cell = 0; cell < 9; cell++)
        columns[4 * (cell / 3) + cell % 3] = (float)motion.rows[cell % 3][cell / 3];
    if (!mc_affine_is_near(&motion, &MC_IDENTITY, 0)) add_numbers(json, "matrix", columns, 16);
    add_name(json, part);
}

static void describe_mesh(json_text *json, const mc_scene_part *part, part_place place) {
    int64_t accessor = place.accessors + 1;
    add(json, "{\"primitives\":[{\"indices\":%" PRId64 ",\"attributes\":{\"POSITION\":%" PRId64,
        place.accessors, accessor);
    if (part->outline.has_normals) add(json, ",\"NORMAL\":%" PRId64, ++accessor);
    if (part->mesh.colors) add(json, ",\"COLOR_0\":%" PRId64, ++accessor);
    add(json, "},\"material\":%" PRId64 "}]", place.parts);
    add_name(json, part);
}

/* Viewers sort what is blended less well, so only what needs to be is. */
static bool is_translucent(const mc_scene_part *part) {
    const mc_host_mesh *mesh = &part->mesh;
    if (!mesh->colors) return part->color_channels == 4 && part->color[3] < UINT8_MAX;
    for (int64_t vertex = 0; mesh->color_channels == 4 && vertex < mesh->vertex_count; vertex++)
        if (mesh->colors[4 * vertex + 3] < UINT8_MAX) return true;
    return false;
}

/* Without a material, viewers would draw metal. Its colour would tint those of the vertices. */
static void describe_material(json_text *json, const mc_scene_part *part, part_place place) {
    (void)place;
    add(json, "{\"pbrMetallicRoughness\":{\"metallicFactor\":0");
    if (part->color_channels && !part->mesh.colors) {
        float factor[4] = {[3] = part->color_channels == 4 ? (float)part->color[3] / UINT8_MAX : 1};
        for (int channel = 0; channel < 3; channel++)
            factor[channel] = (float)mc_linear_of_srgb(part->color[channel]);
        add_numbers(json, "baseColorFactor", factor, 4);
    }
    add(json, "},\"doubleSided\":true%s", is_translucent(part) ? ",\"alphaMode\":\"BLEND\"" : "");
    add_name(json, part);
}

/* Leaves the object open. */
static void start_accessor(json_text *json, int64_t view, int64_t offset, mc_gltf_component component,
                           const char *type, int64_t count) {
    add(json, "{\"bufferView\":%" PRId64, view);
    if (offset) add(json, ",\"byteOffset\":%" PRId64, offset);
    add(json, ",\"componentType\":%d,\"type\":\"%s\",\"count\":%" PRId64, component, type, count);
}

static void describe_accessors(json_text *json, const mc_scene_part *part, part_place place) {
    const mc_mesh_outline *outline = &part->outline;
    int64_t view = 2 * place.parts, count = outline->vertex_count;
    start_accessor(json, view + 1, 0, MC_GLTF_UINT32, "SCALAR", 3 * outline->face_count);
    add(json, "},");
    start_accessor(json, view, 0, MC_GLTF_FLOAT, "VEC3", count);
    add_numbers(json, "min", (float[]){outline->min.x, outline->min.y, outline->min.z}, 3);
    add_numbers(json, "max", (float[]){outline->max.x, outline->max.y, outline->max.z}, 3);
    if (outline->has_normals) {
        add(json, "},");
        start_accessor(json, view, TRIPLE_SIZE, MC_GLTF_FLOAT, "VEC3", count);
    }
    if (part->mesh.colors) {
        add(json, "},");
        start_accessor(json, view, vertex_size(part) - COLOR_SIZE, MC_GLTF_UINT16,
                       part->mesh.color_channels == 4 ? "VEC4" : "VEC3", count);
        add(json, ",\"normalized\":true");
    }
    add(json, "}");
}

static void describe_views(json_text *json, const mc_scene_part *part, part_place place) {
    int64_t vertex_bytes = part->outline.vertex_count * vertex_size(part);
    add(json, "{\"buffer\":0");
    if (place.bytes) add(json, ",\"byteOffset\":%" PRId64, place.bytes);
    add(json, ",\"byteLength\":%" PRId64 ",\"byteStride\":%" PRId64 ",\"target\":%d},", vertex_bytes,
        vertex_size(part), VERTEX_TARGET);
    add(json, "{\"buffer\":0,\"byteOffset\":%" PRId64 ",\"byteLength\":%" PRId64 ",\"target\":%d}",
        place.bytes + vertex_bytes, part->outline.face_count * TRIPLE_SIZE, INDEX_TARGET);
}

static void describe_parts(json_text *json, const mc_scene_output *scene) {
    static const struct {
        const char *start;
        void (*describe)(json_text *json, const mc_scene_part *part, part_place place);
    } lists[] = {{"\"nodes\":[", describe_root},
                 {"]}],\"nodes\":[", describe_node},
                 {"],\"meshes\":[", describe_mesh},
                 {"],\"materials\":[", describe_material},
                 {"],\"accessors\":[", describe_accessors},
                 {"],\"bufferViews\":[", describe_views}};
    for (size_t list = 0; list < sizeof lists / sizeof *lists; list++) {
        add(json, "%s", lists[list].start);
        part_place place = {0};
        for (const mc_scene_part *part = scene->parts; part < scene->parts + scene->count; part++) {
            if (!is_shown(part)) continue;
            if (place.parts) add(json, ",");
            lists[list].describe(json, part, place);
            place.parts++;
            place.accessors += 2 + part->outline.has_normals + (part->mesh.colors != NULL);
            place.bytes += data_size(&(mc_scene_output){.parts = part, .count = 1});
        }
    }
    add(json, "],\"buffers\":[{\"byteLength\":%" PRId64, data_size(scene));
}

static char *put_word(char *bytes, int64_t number) {
    uint32_t word = (uint32_t)number;
    return mempcpy(bytes, &word, sizeof word);
}

/* All that comes before the vertices. A scene with no faces has no second chunk. */
static size_t encode_start(const mc_scene_output *scene, char *bytes, size_t capacity) {
    int64_t data = data_size(scene);
    json_text json = {bytes + JSON_START, bytes + capacity};
    add(&json, "{\"asset\":{\"version\":\"2.0\",\"generator\":\"%s\"},\"scene\":0,\"scenes\":[{",
        scene->space.title);
    if (data) describe_parts(&json, scene);
    add(&json, "}]}");
    int64_t length = json.next - (bytes + JSON_START),
            padded = MC_MAX(mc_ceil_div(length, 4) * 4, LEAST_JSON_SIZE);
    char *end = (char *)memset(json.next, ' ', padded - length) + (padded - length);
    if (data) end = mempcpy(put_word(end, data), "BIN", sizeof "BIN");
    char *next = put_word(put_word(MC_PUT(bytes, "glTF"), MC_GLB_VERSION), end - bytes + data);
    (void)MC_PUT(put_word(next, padded), "JSON");
    return end - bytes;
}

static mc_status check_size(const mc_mesh_outline *outline) {
    mc_scene_part alone = {.outline = *outline};
    return check_file_size(HEADER_SIZE + data_size(&(mc_scene_output){.parts = &alone, .count = 1}));
}

static size_t encode_header(const mc_mesh_outline *outline, char bytes[MC_MESH_HEADER_SIZE]) {
    mc_scene_part alone = {.outline = *outline, .name = ""};
    return encode_start(&(mc_scene_output){outline->space, &alone, 1}, bytes, HEADER_SIZE);
}

/* glTF allows only normals of unit length. */
static void find_normal(const mc_host_mesh *mesh, int64_t vertex, float normal[3]) {
    mc_vector unit = mc_vector_unit(mc_vector_at(mesh->normals, vertex));
    mc_vector_store(normal, 0, mc_vector_dot(unit, unit) > 0 ? unit : (mc_vector){0, 0, 1});
}

/* Eight bits of linear light would merge the dark levels. */
static uint16_t linear_levels[UINT8_MAX + 1];

static void fill_linear_levels(void) {
    for (int level = 0; level <= UINT8_MAX; level++)
        linear_levels[level] = (uint16_t)lrint(UINT16_MAX * mc_linear_of_srgb((uint8_t)level));
}

static char *put_color(char *bytes, const mc_host_mesh *mesh, int64_t vertex) {
    const uint8_t *color = mesh->colors + mesh->color_channels * vertex;
    uint16_t levels[4] = {linear_levels[color[0]], linear_levels[color[1]], linear_levels[color[2]],
                          mesh->color_channels == 4 ? color[3] * (UINT16_MAX / UINT8_MAX) : 0};
    return mempcpy(bytes, levels, COLOR_SIZE);
}

static size_t encode_vertices(const mc_mesh_outline *outline, const mc_host_mesh *mesh, int64_t first,
                              int64_t end, char *bytes) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    if (mesh->colors) pthread_once(&once, fill_linear_levels);
    char *next = bytes;
    for (int64_t vertex = first; vertex < end; vertex++) {
        next = mc_put_triple(next, mc_file_position(mesh->vertices + 3 * vertex, outline->space.stored));
        if (outline->has_normals) {
            float normal[3];
            find_normal(mesh, vertex, normal);
            next = mc_put_triple(next, mc_file_direction(normal, outline->space.stored));
        }
        if (mesh->colors) next = put_color(next, mesh, vertex);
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
    .saves_as_scene = true,
    .most_row_size = 2 * (size_t)TRIPLE_SIZE + COLOR_SIZE,
    .encode_header = encode_header,
    .encode_vertices = encode_vertices,
    .encode_faces = encode_faces,
};

mc_status mc_write_glb_scene(const mc_scene_output *scene, mc_output *output) {
    size_t capacity = HEADER_SIZE;
    for (int64_t n = 0; n < scene->count; n++)
        capacity += MOST_PART_JSON + strlen(scene->parts[n].name) * NAME_USES * MC_LONGEST_ESCAPE;
    mc_buffer start;
    MC_TRY(mc_buffer_allocate(MC_CPU, capacity, &start));
    size_t size = encode_start(scene, start.data, capacity);
    mc_status status = check_file_size((int64_t)size + data_size(scene));
    if (status == MC_OK) status = mc_output_write(output, start.data, size);
    mc_buffer_free(&start);
    for (int64_t n = 0; n < scene->count && status == MC_OK; n++)
        status = mc_write_part_rows(&mc_glb_writer, &scene->parts[n].outline, &scene->parts[n].mesh, output);
    return status;
}
