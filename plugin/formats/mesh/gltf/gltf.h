/* glTF 2.0 (https://registry.khronos.org/glTF/specs/2.0/glTF-2.0.html), as JSON or packed as GLB. */
#pragma once
#include "formats/mesh/scene_output.h"

/* Takes either form. */
mc_status mc_read_gltf(const mc_mesh_source *source, mc_mesh_file *file);

extern const mc_mesh_writer mc_glb_writer;
mc_status mc_write_glb_scene(const mc_scene_output *scene, mc_output *output);
