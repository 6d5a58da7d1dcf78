#include "formats/volume/zarr/store.h"

#include <stdio.h>
#include <sys/stat.h>

const char *mc_zarr_marker(const char *folder) {
    static const char *const names[] = {"zarr.json", ".zarray", ".zgroup", NULL};
    char path[PATH_MAX + 16];
    for (const char *const *name = names; *name; name++) {
        snprintf(path, sizeof path, "%s/%s", folder, *name);
        if (lstat(path, &(struct stat){0}) == 0) return *name;
    }
    return NULL;
}

mc_status mc_zarr_store_open(const char *folder, bool outside_folder, mc_zarr_store *store) {
    struct stat about;
    if (stat(folder, &about) != 0) return mc_fail(MC_ERR_IO, "%s", strerror(errno));
    if (!S_ISDIR(about.st_mode))
        return mc_fail(MC_ERR_UNSUPPORTED,
                       "a Zarr is a folder, but this is a file; if it is zipped, unpack it");
    *store = (mc_zarr_store){.marker = mc_zarr_marker(folder), .outside_folder = outside_folder};
    snprintf(store->root, sizeof store->root, "%s", folder);
    if (store->marker) return MC_OK;
    return mc_fail(MC_ERR_FORMAT,
                   "it has no zarr.json, .zarray or .zgroup; a copy may have left out hidden files");
}

mc_status mc_zarr_join(const char *parent, const char *name, char key[PATH_MAX]) {
    if (snprintf(key, PATH_MAX, "%s%s%s", parent, *parent && *name ? "/" : "", name) < PATH_MAX) return MC_OK;
    return mc_fail(MC_ERR_IO, "a path within it is too long");
}

static mc_status check_detour(const mc_zarr_store *store, const char *path) {
    char marker[PATH_MAX];
    MC_TRY(mc_zarr_join(store->root, store->marker, marker));
    MC_TRY(mc_check_within_folder(marker, path, store->outside_folder));
    if (stat(path, &(struct stat){0}) == 0) return MC_OK;
    return mc_fail(MC_ERR_IO, "the link \"%.512s\" cannot be followed: %s", path, strerror(errno));
}

/* Only a link or ".." can lead out, and looking for those is much faster than resolving each path. */
mc_status mc_zarr_find(const mc_zarr_store *store, const char *key, char path[PATH_MAX], bool *exists) {
    MC_TRY(mc_zarr_join(store->root, key, path));
    *exists = true;
    for (char *name = path + strlen(store->root); *name && *exists;) {
        char *end = strchrnul(++name, '/'), ending = *end;
        *end = '\0';
        struct stat about;
        *exists = lstat(path, &about) == 0;
        if (!*exists && errno != ENOENT) return mc_fail(MC_ERR_IO, "\"%.512s\": %s", path, strerror(errno));
        if (*exists && (S_ISLNK(about.st_mode) || strcmp(name, "..") == 0)) MC_TRY(check_detour(store, path));
        *end = ending;
        name = end;
    }
    return MC_OK;
}

/* Leaves `*json` NULL if there is no such file. */
static mc_status read_json(const mc_zarr_store *store, const char *node, const char *name,
                           mc_sources *sources, mc_buffer *text, mc_json **json) {
    char key[PATH_MAX], path[PATH_MAX];
    bool exists;
    MC_TRY(mc_zarr_join(node, name, key));
    MC_TRY(mc_zarr_find(store, key, path, &exists));
    if (!exists) return MC_OK;
    if (sources) MC_TRY(mc_add_source(sources, path));
    mc_input input;
    if (mc_input_open(path, MC_RAW, &input) != MC_OK)
        return mc_fail(MC_ERR_IO, "%.512s: %s", key, mc_last_error());
    int64_t size;
    mc_status status = mc_input_read_all(&input, MC_LONGEST_JSON, key, text, &size);
    mc_input_close(&input);
    MC_TRY(status);
    mc_json_blank_non_finite(text->data);
    return mc_json_parse(text->data, size, MC_LONGEST_JSON, key, json);
}

mc_status mc_zarr_node_read(const mc_zarr_store *store, const char *key, mc_sources *sources,
                            mc_zarr_node *node) {
    *node = (mc_zarr_node){.version = 3};
    MC_TRY(read_json(store, key, "zarr.json", sources, &node->text, &node->metadata));
    if (node->metadata) {
        node->is_array = mc_zarr_says(mc_json_member(node->metadata, "node_type"), "array");
        node->attributes = mc_json_member(node->metadata, "attributes");
    } else {
        MC_TRY(read_json(store, key, ".zarray", sources, &node->text, &node->metadata));
        node->is_array = node->metadata;
        if (!node->is_array) MC_TRY(read_json(store, key, ".zgroup", sources, &node->text, &node->metadata));
        node->version = node->metadata ? 2 : 0;
        if (!node->version) return MC_OK;
        mc_buffer text = {0};
        mc_status status = read_json(store, key, ".zattrs", sources, &text, &node->separate_attributes);
        mc_buffer_free(&text);
        MC_TRY(status);
        node->attributes = node->separate_attributes;
    }
    if (mc_json_number(mc_json_member(node->metadata, "zarr_format")) == node->version) return MC_OK;
    return mc_fail(MC_ERR_FORMAT, "the zarr_format of \"/%.512s\" is not %d", key, node->version);
}

void mc_zarr_node_free(mc_zarr_node *node) {
    mc_buffer_free(&node->text);
    mc_json_free(node->metadata);
    mc_json_free(node->separate_attributes);
    *node = (mc_zarr_node){0};
}
