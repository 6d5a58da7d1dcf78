/* The CPU's loop for the intrinsic mc_distance_field_at. */
#pragma once
#include "kernels/common/core/intrinsic.h"
#include "kernels/cpu/core/loops.h"

typedef struct {
    mc_intrinsic_loop distance_field;
} mc_field_loops;
MC_DECLARE_FOR_EACH_ISA(mc_field_loops, mc_field_loops);
