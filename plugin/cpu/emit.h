/* The last pass of marching cubes, on all threads. */
#pragma once
#include "surface/devices.h"

mc_status mc_emit_on_cpu(mc_extraction *extraction, const mc_emission *request);
