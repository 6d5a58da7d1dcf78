/* The lengths of offsets between samples, along the axes of a mask's bit rows. */
#pragma once
#include "array/array.h"

typedef struct {
    double step;          /* the shortest, in the world; it is the unit of all else here */
    double dots[3][3];    /* of the axes' steps; 0 where two meet at a right angle */
    double per_unit[3];   /* the most steps along each axis that an offset of length 1 can take */
    double shear_degrees; /* how far the worst angle is from a right one, or 0 if none is sheared */
} mc_metric;

/* Checks the mask and its affine. */
mc_status mc_metric_of(const mc_array *mask, const mc_affine *affine, mc_metric *metric);
/* The same, but it refuses a sheared affine. */
mc_status mc_square_metric_of(const mc_array *mask, const mc_affine *affine, mc_metric *metric);
