/* A picture's file, whose first bytes say which kind it is. */
#pragma once
#include "formats/volume/pictures/picture.h"

typedef struct {
    mc_input input;
    mc_picture picture;
} mc_picture_file;

/* Reads the header. On MC_OK, end by closing the input. */
mc_status mc_picture_open(const char *path, mc_picture_file *file);
/* As the codec does. Refuses a number that the palette lacks. */
mc_status mc_picture_decode(mc_picture_file *file, uint8_t *pixels);

bool mc_palette_is_grey(const mc_palette *palette);
/* Its channels once a palette's numbers have become grey or RGB. */
int mc_shown_channels(const mc_picture *picture);
