/* The loops that take the place of the C library's functions. */
#pragma once
#include "kernels/cpu/core/loops.h"

void MC_FOR_ISA(mc_exp_float32)(void *result, const mc_lanes *args, int count);
void MC_FOR_ISA(mc_tanh_float32)(void *result, const mc_lanes *args, int count);
