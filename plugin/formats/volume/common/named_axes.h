/* Which axes of an array in HDF5 or Zarr are in space, and what its attributes say of their steps. */
#pragma once
#include "formats/volume/common/array_notes.h"
#include "formats/volume/common/description.h"

/* Sets the shape, order, affine and unit from a row-major array. Stored axis n becomes axis `axes[n]`. */
mc_status mc_place_array(mc_description *file, const mc_shape *stored, const mc_array_notes *notes,
                         int axes[MC_MAX_AXES]);
