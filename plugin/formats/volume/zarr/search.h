#pragma once
#include "formats/volume/zarr/store.h"

/* Replaces the key of a group with that of the only image, or array of three or more axes, below it.
 * Otherwise the error lists them. */
mc_status mc_zarr_search(const mc_zarr_store *store, char key[PATH_MAX]);
