/* The table of mesh formats, for reading and for writing. */
#pragma once
#include "formats/mesh/reader.h"
#include "formats/mesh/writer.h"
#include "io/output.h"

typedef struct mc_scene_output mc_scene_output;

/* Any of the pointers but the first two may be NULL. */
typedef struct {
    const char *name, *extension;
    mc_mesh_reader read;
    const mc_mesh_writer *writer, *text_writer;
    mc_status (*write_scene)(const mc_scene_output *scene, mc_output *output);
    bool has_companions; /* it may name other files */
} mc_mesh_format;

typedef enum { MC_TO_READ, MC_TO_WRITE, MC_TO_WRITE_SCENE } mc_format_use;

/* NULL past the last. */
const mc_mesh_format *mc_mesh_format_at(int index);
/* By the path's extension. A failure lists the formats that have this use. */
mc_status mc_mesh_format_of(const char *path, mc_format_use use, const mc_mesh_format **format);
/* By the extension without its dot. */
mc_status mc_mesh_format_named(const char *name, mc_format_use use, const mc_mesh_format **format);

mc_status mc_pick_mesh_writer(const mc_mesh_format *format, bool ascii, const mc_mesh_writer **writer);
/* Likewise, by the path's extension, for a mesh that comes piece by piece. */
mc_status mc_mesh_writer_for(const char *path, bool ascii, const mc_mesh_writer **writer);
