#pragma once
#include "formats/mesh/reader.h"
#include "formats/mesh/writer.h"

extern const mc_mesh_writer mc_off_writer;

mc_status mc_read_off(const mc_mesh_source *source, mc_mesh_file *file);
