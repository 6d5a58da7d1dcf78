#pragma once
#include "formats/mesh/reader.h"
#include "formats/mesh/writer.h"

extern const mc_mesh_writer mc_ply_writer, mc_text_ply_writer;

mc_status mc_read_ply(const mc_mesh_source *source, mc_mesh_file *file);
