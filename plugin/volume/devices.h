/* What a back end provides for smoothing and interpolation. `dtype` is the field's, and no request is empty.
 */
#pragma once
#include "core/devices.h"
#include "core/dtype.h"
#include "kernels/common/volume/interpolation.h"
#include "kernels/common/volume/volume.h"

static inline mc_dtype mc_blended_dtype(mc_dtype dtype) { return dtype == MC_FLOAT64 ? dtype : MC_FLOAT32; }

typedef struct {
    /* Along axis 0, then 1, then 2. */
    mc_status (*smooth)(mc_device device, mc_dtype dtype, const mc_smooth_request *request);
    mc_status (*probe)(mc_device device, mc_dtype dtype, bool nearest, const mc_probe_request *request);
    /* On the CPU, vectorised loops for the first result of mc_field_blend and of mc_field_nearest. */
    mc_intrinsic_loop blend_block, pick_block;
} mc_volume_table;
MC_DEVICE_TABLES(volume)
