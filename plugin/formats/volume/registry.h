/* Which volume formats there are, and which one a path has. */
#pragma once
#include "formats/volume/common/description.h"

typedef struct {
    const char *name;
    const mc_format *format;
} mc_volume_format_row;

/* A row with no name ends them. */
extern const mc_volume_format_row mc_volume_formats[];

/* It gives mc_load one picture, and mc_load_volume only a folder of them. */
extern const mc_format mc_pictures_format;

/* By extension alone. */
mc_status mc_format_of(const char *path, const mc_format **format);
/* The format that saves a volume, perhaps with labels, under this path. */
mc_status mc_format_to_save(const char *path, bool has_labels, const mc_format **format);
/* The self-contained format of a name such as "nii" or "nii.gz". */
mc_status mc_format_to_decode(const char *name, const mc_format **format);

/* As mc_describe_as, in the format that the options, the extension or the contents give. */
mc_status mc_describe_file(const char *path, const mc_volume_options *options, mc_description *description);
