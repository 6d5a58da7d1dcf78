/* The folder of a Zarr: paths that stay within it, and the metadata of its groups and arrays. */
#pragma once
#include "formats/volume/common/description.h"
#include "io/json.h"

typedef struct {
    char root[PATH_MAX];
    const char *marker; /* the name of the root's metadata file */
    bool outside_folder;
} mc_zarr_store;

/* Zeroed, it is neither a group nor an array. */
typedef struct {
    int version; /* of Zarr; 0 if there is no such node */
    bool is_array;
    mc_buffer text; /* of `metadata` */
    mc_json *metadata, *separate_attributes;
    const mc_json *attributes;
} mc_zarr_node;

/* The name of the file that makes a folder a group or an array, or NULL. */
const char *mc_zarr_marker(const char *folder);
mc_status mc_zarr_store_open(const char *folder, bool outside_folder, mc_zarr_store *store);

/* A key is a path from the root. `parent` may be empty. */
mc_status mc_zarr_join(const char *parent, const char *name, char key[PATH_MAX]);
/* Gives a key's path, and whether anything is there. Refuses one that leaves the store, and a broken link. */
mc_status mc_zarr_find(const mc_zarr_store *store, const char *key, char path[PATH_MAX], bool *exists);

/* Adds its files to `sources`, unless that is NULL. End with mc_zarr_node_free, also after a failure. */
mc_status mc_zarr_node_read(const mc_zarr_store *store, const char *key, mc_sources *sources,
                            mc_zarr_node *node);
void mc_zarr_node_free(mc_zarr_node *node);

static inline bool mc_zarr_says(const mc_json *value, const char *text) {
    return mc_json_text(value) && strcmp(mc_json_text(value), text) == 0;
}
