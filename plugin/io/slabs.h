/* A volume that is read a few planes at a time, so that it is never held whole. */
#pragma once
#include "array/array.h"

typedef struct mc_slabs mc_slabs;
struct mc_slabs {
    mc_shape shape; /* x, y, z */
    mc_dtype dtype;
    mc_order order; /* of the whole volume in memory, had it been loaded; planes lie along its first axis */
    mc_volume_info info;
    int64_t own_bytes; /* the most memory that reading takes, beyond the planes that it is asked for */

    /* Planes `first` to `first + count - 1`, with the samples that the loaded volume has there, as an array
     * with axes x, y, z in that order in memory. It may be lazy or on any device. Each call starts at or
     * after the end of the last, and any one thread may make it. */
    mc_status (*read)(mc_slabs *slabs, int64_t first, int64_t count, mc_array *out);
    void (*close)(mc_slabs *slabs);
};

/* As mc_load_volume would give it, cropped too. MC_ERR_UNSUPPORTED, with the reason, if it cannot be read in
 * order. */
mc_status mc_slabs_open(const char *path, const mc_volume_options *options, mc_slabs **slabs);
/* Of an array, stored or lazy, as it is now. */
mc_status mc_slabs_of_array(const mc_array *a, const mc_volume_info *info, mc_slabs **slabs);
/* What mc_smooth makes of `source`, bit for bit, computed on `device`. Takes over `source`, also on failure.
 */
mc_status mc_slabs_smoothed(mc_slabs *source, const double sigma[3], mc_device device, mc_slabs **slabs);
