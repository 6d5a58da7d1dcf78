/* The GPU's share of mc_backend. */
#pragma once
#include "core/backend.h"

mc_status mc_cuda_map(mc_program *program, mc_target *target);
mc_status mc_cuda_reduce(const mc_reduce_job *job);
mc_status mc_cuda_small_matrices(mc_small_job *job);
extern const mc_surface_passes mc_cuda_surface;
mc_status mc_cuda_random(mc_device device, mc_draw draw, mc_distribution from, void *data, int64_t count);

/* Queues the zeroing of device memory. */
mc_status mc_cuda_clear(mc_device device, void *data, size_t bytes);
