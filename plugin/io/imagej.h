/* What ImageJ keeps in a TIFF's description: lines of key=value. */
#pragma once
#include "core/status.h"

typedef struct {
    bool present;
    int64_t images, channels, slices, frames; /* 0 where not given */
    double depth;                             /* of a slice; 1 by default */
    double origin[3];                         /* the sample offset that lies at 0 in the world */
    const char *unit;                         /* of x; static, and empty if it is no known length */
    double to_unit[3];                        /* converts each axis' own unit to that */
} mc_imagej;

/* Any other description gives the defaults. */
mc_status mc_imagej_parse(const char *description, mc_imagej *found);
