/* From what a reader found to meshes of triangles. */
#pragma once
#include "formats/mesh/reader.h"

/* Adds to `meshes`, which starts empty, a shape and a part for each part of a scene, or else one of each for
 * the whole file. Their triangles are checked, welded and in place, and have no colours of their own. It uses
 * up the shapes of `file`. The caller frees both, also on failure. */
mc_status mc_finish_meshes(const mc_mesh_source *source, mc_mesh_file *file, mc_mesh_file *meshes);
