/* The CPU's share of mc_array_table. */
#pragma once
#include "array/devices.h"

mc_status mc_cpu_map(mc_program *program, mc_target *target);
mc_status mc_cpu_reduce(const mc_reduce_request *request);
mc_status mc_cpu_random(mc_device device, mc_draw draw, mc_distribution from, void *data, int64_t count);
mc_element mc_cpu_apply_once(int op, const mc_element *operands, const mc_dtype *dtypes, int arity);
void mc_cpu_compute_tiny(const mc_expression *expression, mc_dtype dtype, void *out);
double mc_cpu_sum_short_run(mc_dtype dtype, const void *elements, const void *factor, int count);
