/* Turns the options of marching cubes into the numbers that its kernels use. */
#pragma once
#include "array/array.h"
#include "common/vertex.h"

typedef struct {
    mc_order order; /* the field's axes as i, j, k */
    mc_geometry geometry;
    bool inverted; /* inside means below the threshold */
    bool mirrored;
} mc_surface_setup;

/* Checks the field and every option. */
mc_status mc_surface_set_up(const mc_array *field, const mc_surface_options *options,
                            mc_surface_setup *setup);
