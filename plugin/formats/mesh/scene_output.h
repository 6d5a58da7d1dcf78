/* Meshes that are ready to be written into one file. */
#pragma once
#include "formats/mesh/formats.h"

typedef struct {
    mc_host_mesh mesh;       /* checked, and finite */
    mc_mesh_outline outline; /* whose space.stored takes this mesh into the file's frame and unit */
    const char *name;        /* any bytes; never NULL, but perhaps empty */
    uint8_t color[4];
    int color_channels; /* of `color`: 0 for none, 3 or 4 */
} mc_scene_part;

struct mc_scene_output {
    mc_file_space space;
    const mc_scene_part *parts;
    int64_t count;
};

/* A part's vertices and then its faces, as `writer` encodes them. */
mc_status mc_write_part_rows(const mc_mesh_writer *writer, const mc_mesh_outline *outline,
                             const mc_host_mesh *mesh, mc_output *output);
