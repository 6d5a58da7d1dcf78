#pragma once
#include "core/status.h"

/* Has `fill` write a hidden folder beside `path`, which then takes that name at once, or is removed. What is
 * there already must be an empty folder, or a Zarr of one array or image with nothing else in it. A symbolic
 * link is written through. */
mc_status mc_zarr_replace(const char *path, mc_status (*fill)(void *context, const char *folder),
                          void *context);
