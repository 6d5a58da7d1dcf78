#pragma once
#include "formats/mesh/writer.h"

extern const mc_mesh_writer mc_glb_writer;
