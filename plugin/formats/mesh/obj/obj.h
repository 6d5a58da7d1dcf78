#pragma once
#include "formats/mesh/reader.h"
#include "formats/mesh/writer.h"

extern const mc_mesh_writer mc_obj_writer;
