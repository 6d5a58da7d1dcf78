/* Turns the options of marching cubes into the numbers that its kernels use. */
#pragma once
#include "array/array.h"
#include "kernels/common/surface/vertex.h"

typedef struct {
    mc_order order; /* the field's axes as i, j, k */
    mc_geometry geometry;
    double reach;  /* no coordinate of a vertex is greater in magnitude */
    bool inverted; /* inside means below the threshold */
    bool mirrored, closed;
    bool has_cells; /* otherwise the mesh is empty */
    mc_surface_method method;
    bool confines_vertices;  /* to their cells, also on a formula's sharp edges */
    int32_t halo, extent[3]; /* of the whole volume, along x, y, z */
    int32_t sample_reach;    /* no sample is read that is further from either side of the surface */
} mc_surface_setup;

mc_status mc_surface_check_field(const mc_array *field);
/* For a field with that order in memory, which need not be at hand. Checks all but the mask's device. */
mc_status mc_surface_set_up_for(const mc_shape *shape, const mc_order *order, mc_dtype dtype,
                                const mc_surface_options *options, mc_surface_setup *setup);
/* Checks the field and every option. */
mc_status mc_surface_set_up(const mc_array *field, const mc_surface_options *options,
                            mc_surface_setup *setup);
