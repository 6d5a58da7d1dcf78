#pragma once
#include "formats/mesh/reader.h"
#include "formats/mesh/writer.h"

extern const mc_mesh_writer mc_stl_writer, mc_text_stl_writer;

enum {
    MC_STL_TITLE_SIZE = 80,
    MC_STL_ATTRIBUTE_SIZE = 2,
    MC_STL_FACE_SIZE = 12 * sizeof(float) + MC_STL_ATTRIBUTE_SIZE
};

mc_status mc_read_stl(const mc_mesh_source *source, mc_mesh_file *file);
mc_status mc_read_text_stl(const mc_mesh_source *source, mc_mesh_file *file);
