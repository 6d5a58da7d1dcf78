#pragma once
#include "surface/devices.h"
#include "surface/geometry.h"

/* Skips the cells of the setup's halo, which needs another count. `memory` starts empty, and is the caller's
 * to free with the lattice. */
mc_status mc_leave_out_halo(const mc_surface_setup *setup, mc_extraction *extraction, mc_buffer *memory);
