/* The CPU's share of mc_ordering_table. */
#pragma once
#include "core/memory.h"
#include "core/threads.h"
#include "ordering/devices.h"

mc_status mc_cpu_sort(mc_device device, mc_dtype dtype, const mc_sort_request *request);
mc_status mc_cpu_distinct(mc_device device, mc_dtype dtype, const mc_distinct_request *request);
mc_status mc_cpu_extremes(mc_device device, mc_dtype dtype, const void *data, int64_t count,
                          mc_extremes *found);
mc_status mc_cpu_tally(mc_device device, mc_dtype dtype, const mc_tally_request *request);
