/* The JSON of a glTF file, whose objects name each other by their places in a few lists. */
#pragma once
#include "core/scratch.h"
#include "formats/mesh/gltf/codes.h"
#include "io/input.h"
#include "io/json.h"

typedef enum {
    MC_GLTF_SCENES,
    MC_GLTF_NODES,
    MC_GLTF_MESHES,
    MC_GLTF_MATERIALS,
    MC_GLTF_SKINS,
    MC_GLTF_ACCESSORS,
    MC_GLTF_VIEWS,
    MC_GLTF_BUFFERS,
    MC_GLTF_LIST_COUNT
} mc_gltf_list;

typedef struct {
    const mc_mesh_source *source;
    mc_mesh_file *file;
    mc_scratch scratch;
    mc_json *root;
    mc_bytes chunk; /* a GLB's own buffer */
    struct {
        const mc_json **items;
        int64_t count;
    } lists[MC_GLTF_LIST_COUNT];

    /* These are filled in on first use. */
    struct mc_gltf_accessor *accessors;
    mc_bytes *buffers;
    mc_buffer files; /* those that buffers were read from */
    int64_t file_count, file_bytes;
    int64_t sparse_rows; /* checked so far; many accessors may name the same ones */
} mc_gltf;

/* Parses the source, and refuses a version or a required extension that cannot be read. The caller frees
 * `root` and ends `scratch`, also on failure. */
mc_status mc_gltf_open(mc_gltf *gltf);

static inline const mc_json *mc_gltf_item(const mc_gltf *gltf, mc_gltf_list list, int64_t index) {
    return gltf->lists[list].items[index];
}

/* Of the files read so far. No byte can hold more than one vertex or triangle. */
static inline int64_t mc_gltf_bytes(const mc_gltf *gltf) { return gltf->source->size + gltf->file_bytes; }

/* Puts the item's name before the message of a failure. */
mc_status mc_gltf_blame(mc_status status, mc_gltf_list list, int64_t index);

/* Each of these reads a member of an object, which may be NULL, and refuses a value of the wrong kind. */

enum { MC_GLTF_REQUIRED = -1 };
/* From 0 to 2^53; `fallback` if it is absent. */
mc_status mc_gltf_count(const mc_json *object, const char *key, int64_t fallback, int64_t *count);
/* Leaves `numbers` alone if it is absent. */
mc_status mc_gltf_numbers(const mc_json *object, const char *key, int count, double *numbers);
/* The first item of a list; NULL if it is empty or absent. */
mc_status mc_gltf_first(const mc_json *object, const char *key, const mc_json **first);
/* A place in a list; -1 if it is absent. */
mc_status mc_gltf_link(const mc_gltf *gltf, const mc_json *object, const char *key, mc_gltf_list list,
                       int64_t *index);
/* Likewise for a value that must be one. */
mc_status mc_gltf_index(const mc_gltf *gltf, const mc_json *value, mc_gltf_list list, int64_t *index);

static inline const mc_json *mc_gltf_extension(const mc_json *object, const char *name) {
    return mc_json_member(mc_json_member(object, "extensions"), name);
}
