/* What NPZ shares with NPY. */
#pragma once
#include "formats/volume/common/description.h"

mc_status mc_npy_read_header(mc_input *input, mc_description *file);
/* Of more than three axes, drops those of length 1, and puts those in space first. */
void mc_npy_find_space(mc_description *file);

/* The bytes of an NPY file. Start it zeroed, and end it by releasing `holder`, also after a failure. */
typedef struct {
    char header[sizeof(mc_shape_text) + 192];
    size_t header_size, data_size;
    const void *data;
    mc_array holder;
} mc_npy_bytes;
mc_status mc_npy_encode(const mc_array *a, mc_npy_bytes *bytes);
