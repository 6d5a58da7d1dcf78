/* What a back end provides for distance fields. A GPU needs nothing beyond the intrinsic itself. */
#pragma once
#include "core/devices.h"
#include "kernels/common/core/intrinsic.h"

typedef struct {
    mc_intrinsic_loop distance_field; /* for mc_distance_field_at */
} mc_fields_table;
MC_DEVICE_TABLES(fields)
