#pragma once
#include "formats/mesh/reader.h"
#include "formats/mesh/writer.h"

extern const mc_mesh_writer mc_stl_writer, mc_text_stl_writer;
