/* Smoothing in two steps, so that one set of weights serves a volume slab by slab. */
#pragma once
#include "array/array.h"
#include "volume/devices.h"

typedef struct {
    mc_device device;
    mc_dtype dtype;            /* of the field */
    mc_smooth_request request; /* for the whole volume, without its samples */
    mc_array weights[3];
} mc_smoother;

mc_status mc_sigma_check(const double sigma[3]);
/* For a field that is not empty. Start it zeroed, and release it also after a failure. */
mc_status mc_smoother_plan(const mc_shape *shape, const mc_order *order, mc_dtype dtype, mc_device device,
                           const double sigma[3], mc_smoother *smoother);
void mc_smoother_release(mc_smoother *smoother);
/* Smooths `count` planes from `first` on. `from` points to the first of them, among packed planes that reach
 * as far as the radius or the border on both sides. */
mc_status mc_smooth_planes(const mc_smoother *smoother, int64_t first, int64_t count, const void *from,
                           void *out);
