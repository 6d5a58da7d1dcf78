#include "formats/mesh/gltf/document.h"

#include <inttypes.h>
#include <string.h>

/* A member is found by going through them all, perhaps for each of many references to its object. */
enum { MOST_MEMBERS = 256 };

static const struct {
    const char *key, *item;
} names[MC_GLTF_LIST_COUNT] = {
    [MC_GLTF_SCENES] = {"scenes", "scene"},
    [MC_GLTF_NODES] = {"nodes", "node"},
    [MC_GLTF_MESHES] = {"meshes", "mesh"},
    [MC_GLTF_MATERIALS] = {"materials", "material"},
    [MC_GLTF_SKINS] = {"skins", "skin"},
    [MC_GLTF_ACCESSORS] = {"accessors", "accessor"},
    [MC_GLTF_VIEWS] = {"bufferViews", "buffer view"},
    [MC_GLTF_BUFFERS] = {"buffers", "buffer"},
};

mc_status mc_gltf_blame(mc_status status, mc_gltf_list list, int64_t index) {
    if (status != MC_ERR_FORMAT && status != MC_ERR_UNSUPPORTED) return status;
    return mc_fail(status, "%s %" PRId64 ": %s", names[list].item, index, mc_last_error());
}

static bool is_count(double number) { return number >= 0 && number <= 0x1p53 && number == floor(number); }

mc_status mc_gltf_count(const mc_json *object, const char *key, int64_t fallback, int64_t *count) {
    const mc_json *value = mc_json_member(object, key);
    *count = fallback;
    if (!value)
        return fallback == MC_GLTF_REQUIRED ? mc_fail(MC_ERR_FORMAT, "\"%s\" is missing", key) : MC_OK;
    if (!is_count(mc_json_number(value)))
        return mc_fail(MC_ERR_FORMAT, "\"%s\" is not a whole number from 0 to 2^53", key);
    *count = (int64_t)mc_json_number(value);
    return MC_OK;
}

mc_status mc_gltf_numbers(const mc_json *object, const char *key, int count, double *numbers) {
    const mc_json *list = mc_json_member(object, key), *item = mc_json_first(list);
    if (!list) return MC_OK;
    int found = 0;
    for (; found < count && isfinite(mc_json_number(item)); item = mc_json_next(item))
        numbers[found++] = mc_json_number(item);
    if (found == count && !item) return MC_OK;
    return mc_fail(MC_ERR_FORMAT, "\"%s\" is not a list of %d finite numbers", key, count);
}

mc_status mc_gltf_first(const mc_json *object, const char *key, const mc_json **first) {
    const mc_json *list = mc_json_member(object, key);
    *first = mc_json_first(list);
    return !list || mc_json_is_list(list) ? MC_OK : mc_fail(MC_ERR_FORMAT, "\"%s\" is not a list", key);
}

mc_status mc_gltf_index(const mc_gltf *gltf, const mc_json *value, mc_gltf_list list, int64_t *index) {
    double number = mc_json_number(value);
    if (!is_count(number))
        return mc_fail(MC_ERR_FORMAT, "the number of its %s is missing, or not a whole number from 0 up",
                       names[list].item);
    *index = (int64_t)number;
    if (*index < gltf->lists[list].count) return MC_OK;
    return mc_fail(MC_ERR_FORMAT, "it names %s %" PRId64 ", but there are %" PRId64 ", numbered from 0",
                   names[list].item, *index, gltf->lists[list].count);
}

mc_status mc_gltf_link(const mc_gltf *gltf, const mc_json *object, const char *key, mc_gltf_list list,
                       int64_t *index) {
    const mc_json *value = mc_json_member(object, key);
    *index = -1;
    return value ? mc_gltf_index(gltf, value, list, index) : MC_OK;
}

static int64_t word_at(const char *bytes) {
    uint32_t word;
    memcpy(&word, bytes, sizeof word);
    return word;
}

/* The JSON comes first, and then perhaps the buffer. Other chunks mean nothing to us. */
static mc_status split_glb(const mc_mesh_source *source, mc_bytes *json, mc_bytes *buffer) {
    const char *bytes = source->bytes;
    if (source->size < MC_GLB_HEADER_SIZE) return mc_fail(MC_ERR_FORMAT, "it ends within its header");
    int64_t version = word_at(bytes + 4), size = word_at(bytes + 8);
    if (version != MC_GLB_VERSION)
        return mc_fail(MC_ERR_UNSUPPORTED, "it is GLB version %" PRId64 ", and only 2 can be read", version);
    if (size > source->size)
        return mc_fail(MC_ERR_FORMAT,
                       "it is truncated: it has %" PRId64 " bytes, and its header says %" PRId64,
                       source->size, size);
    *json = (mc_bytes){0};
    for (int64_t start = MC_GLB_HEADER_SIZE; size - start >= MC_GLB_CHUNK_HEADER_SIZE && !buffer->data;) {
        const char *kind = bytes + start + 4;
        mc_bytes chunk = {bytes + start + MC_GLB_CHUNK_HEADER_SIZE, word_at(bytes + start)};
        start += MC_GLB_CHUNK_HEADER_SIZE + chunk.size;
        if (start > size) return mc_fail(MC_ERR_FORMAT, "a chunk reaches past the end of the file");
        if (!json->data && memcmp(kind, "JSON", 4) != 0) break;
        if (!json->data) *json = chunk;
        if (memcmp(kind, "BIN", 4) == 0) *buffer = chunk;
    }
    return json->data ? MC_OK : mc_fail(MC_ERR_FORMAT, "it does not start with a chunk of JSON");
}

static bool starts_with(const char *text, const char *start) {
    return strncmp(text, start, strlen(start)) == 0;
}

/* Those of materials, textures and lights cannot move a vertex. */
static bool can_read_with(const char *extension) {
    static const char *const families[] = {"KHR_materials_", "KHR_texture_", "EXT_texture_", "KHR_lights_"};
    for (size_t n = 0; n < sizeof families / sizeof *families; n++)
        if (starts_with(extension, families[n])) return true;
    return strcmp(extension, "KHR_mesh_quantization") == 0 ||
           strcmp(extension, "EXT_mesh_gpu_instancing") == 0;
}

static mc_status check_support(const mc_json *root) {
    const mc_json *asset = mc_json_member(root, "asset"), *required;
    const char *version = mc_json_text(mc_json_member(asset, "version")),
               *least = mc_json_text(mc_json_member(asset, "minVersion"));
    if (!version) return mc_fail(MC_ERR_FORMAT, "it is not glTF: it states no asset.version");
    if (least ? strcmp(least, "2.0") != 0 : !starts_with(version, "2."))
        return mc_fail(MC_ERR_UNSUPPORTED, "it is glTF %.16s, and only 2.0 can be read",
                       least ? least : version);
    MC_TRY(mc_gltf_first(root, "extensionsRequired", &required));
    for (; required; required = mc_json_next(required)) {
        const char *name = mc_json_text(required);
        if (!name || !can_read_with(name))
            return mc_fail(
                MC_ERR_UNSUPPORTED,
                "it requires the extension \"%.64s\", which is not supported; export it without that",
                name ? name : "");
    }
    return MC_OK;
}

/* Extras are never looked into, and extensions only once. The parser has bounded the depth. */
static mc_status check_members(const mc_json *value) { /* NOLINT(misc-no-recursion) */
    for (const mc_json *item = mc_json_first(value); item; item = mc_json_next(item))
        MC_TRY(check_members(item));
    int count = 0;
    for (const mc_json *member = mc_json_first_member(value); member; member = mc_json_next(member)) {
        const char *key = mc_json_key(member);
        if (++count > MOST_MEMBERS)
            return mc_fail(MC_ERR_UNSUPPORTED, "an object in it has more than %d members", MOST_MEMBERS);
        if (strcmp(key, "extras") != 0 && strcmp(key, "extensions") != 0) MC_TRY(check_members(member));
    }
    return MC_OK;
}

static mc_status index_list(mc_gltf *gltf, mc_gltf_list list) {
    const mc_json *item, **items;
    MC_TRY(mc_gltf_first(gltf->root, names[list].key, &item));
    int64_t count = mc_json_count_from(item);
    MC_TRY(mc_scratch_take(&gltf->scratch, count, sizeof(void *), false, (void *)&items));
    for (int64_t n = 0; n < count; n++, item = mc_json_next(item)) {
        if (!mc_json_is_object(item))
            return mc_gltf_blame(mc_fail(MC_ERR_FORMAT, "it is no object"), list, n);
        items[n] = item;
    }
    gltf->lists[list].items = items;
    gltf->lists[list].count = count;
    return MC_OK;
}

mc_status mc_gltf_open(mc_gltf *gltf) {
    const mc_mesh_source *source = gltf->source;
    mc_bytes json = {source->bytes, source->size};
    bool is_packed = source->size >= 4 && memcmp(source->bytes, "glTF", 4) == 0;
    if (is_packed) MC_TRY(split_glb(source, &json, &gltf->chunk));
    MC_TRY(mc_json_parse(json.data, json.size, INT32_MAX,
                         is_packed ? "its first chunk" : "it is not GLB, and it", &gltf->root));
    MC_TRY(check_support(gltf->root));
    MC_TRY(check_members(gltf->root));
    for (mc_gltf_list list = 0; list < MC_GLTF_LIST_COUNT; list++)
        MC_TRY(index_list(gltf, list));
    return MC_OK;
}
