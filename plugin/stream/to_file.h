#pragma once
#include "mooncube_private.h"

/* mc_mesh_to_file. Unless `has_rim` is NULL, it also tells what mc_mesh_has_rim would. */
mc_status mc_stream_to_file(const mc_volume_source *source, const mc_stream_options *options,
                            const char *path, mc_mesh_size *size, bool *has_rim);
