/* A folder of numbered pictures as the slices of a volume. */
#pragma once
#include "formats/volume/common/description.h"

/* Zeroed, it is empty. */
typedef struct {
    mc_buffer names; /* of mc_slice_file */
    int64_t count, width, height;
    int sample_size;
    int channels;    /* enough for every slice */
    int channel;     /* the one that is read */
    bool as_numbers; /* the slices share a palette of colours, whose numbers are the samples */
    bool as_grey;    /* the other channels must add nothing to the first */
} mc_picture_series;

/* The folder is the description's `data_path`. Free `names` also after a failure. */
mc_status mc_describe_pictures(mc_description *file, mc_picture_series *series);
mc_status mc_read_pictures(const mc_description *file, const mc_picture_series *series, int64_t first,
                           int64_t count, void *slices);
