#pragma once
#include "formats/mesh/reader.h"

/* Cuts each polygon of n corners into n - 2 triangles that cover it once. The shape has been checked. */
mc_status mc_triangulate_shape(const mc_mesh_source *source, mc_file_shape *shape);
