/* From a description to a volume. */
#pragma once
#include "formats/volume/common/description.h"

/* mc_load_volume, after the header. A failure may change `info`. */
mc_status mc_load_described(const mc_description *file, mc_array *data, mc_volume_info *info);
/* Puts the path before the message of a failure. */
mc_status mc_reading(const char *path, mc_status status);
/* The place among the file's samples, and the description, of the volume that its options ask for. */
mc_status mc_locate_volume(const mc_description *file, mc_layout *part, mc_volume_info *info);
