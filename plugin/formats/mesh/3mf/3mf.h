/* 3MF (https://3mf.io/specification/): its core, with the colour groups of the materials extension and the
 * several model files of the production extension. */
#pragma once
#include "formats/mesh/scene_output.h"

mc_status mc_read_3mf(const mc_mesh_source *source, mc_mesh_file *file);

/* It has only limits and units, since the rows go into a zip archive. */
extern const mc_mesh_writer mc_3mf_writer;
mc_status mc_write_3mf_scene(const mc_scene_output *scene, mc_output *output);
