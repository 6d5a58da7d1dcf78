/* The CPU's share of mc_backend. */
#pragma once
#include "core/backend.h"

/* Output past this size will have left the cache before it is read, so it is written around it. */
enum { MC_STREAM_BYTES = 16 << 20 };

mc_status mc_cpu_map(mc_program *program, mc_target *target);
mc_status mc_cpu_reduce(const mc_reduce_job *job);
mc_status mc_cpu_small_matrices(mc_small_job *job);
extern const mc_surface_passes mc_cpu_surface;
mc_status mc_cpu_random(mc_device device, mc_draw draw, mc_distribution from, void *data, int64_t count);

/* An operation on single elements, with the bits that it gives in an array. */
mc_element mc_cpu_apply_once(int op, const mc_element *operands, const mc_dtype *dtypes, int arity);
