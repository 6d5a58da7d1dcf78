#pragma once
#include "core/status.h"

/* What to read: the file at `path` or, if that is NULL, bytes in a `format`. */
typedef struct {
    const char *path, *format;
    const void *bytes;
    int64_t size, max_bytes;
    bool as_scene; /* otherwise the scene has one mesh */
    mc_mesh_load_options options;
} mc_mesh_request;

/* Refuses what can be told without reading. */
mc_status mc_check_mesh_request(const mc_mesh_request *request);
mc_status mc_load_meshes(const mc_mesh_request *request, mc_loaded_scene **scene);

mc_status mc_check_mesh_outputs(const mc_mesh_result *result, const mc_mesh_info *info);

static inline mc_mesh_load_options mc_load_options_or_defaults(const mc_mesh_load_options *options) {
    return options ? *options : (mc_mesh_load_options){0};
}
