/* Saves a volume as OME-Zarr 0.4, which more programs read than any later version. */
#pragma once
#include "formats/volume/common/plan.h"

mc_status mc_plan_zarr(mc_volume_plan *plan);
mc_status mc_write_zarr(mc_volume_plan *plan, const char *path);
