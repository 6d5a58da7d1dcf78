#pragma once
#include "formats/mesh/formats.h"

extern const mc_mesh_writer mc_obj_writer;

mc_status mc_read_obj(const mc_mesh_source *source, mc_mesh_file *file);
mc_status mc_write_obj_scene(const mc_scene_output *scene, mc_output *output);
