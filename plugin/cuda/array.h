/* The GPU's share of mc_array_table. */
#pragma once
#include "array/devices.h"

mc_status mc_cuda_map(mc_program *program, mc_target *target);
mc_status mc_cuda_reduce(const mc_reduce_request *request);
mc_status mc_cuda_random(mc_device device, mc_draw draw, mc_distribution from, void *data, int64_t count);
