/* The CPU's share of mc_ordering_passes. */
#pragma once
#include "core/backend.h"
#include "core/memory.h"
#include "core/threads.h"

/* About how many elements make a task worth handing to a thread. */
enum { MC_TASK_ELEMENTS = 1 << 16 };

/* Does items `first` to `end` - 1 of a job. */
typedef void (*mc_span_work)(const void *job, int64_t first, int64_t end);
/* Shares `count` items, each of about `elements`, among the threads. */
mc_status mc_share_items(mc_span_work work, const void *job, int64_t count, int64_t elements);

mc_status mc_cpu_sort(mc_device device, mc_dtype dtype, const mc_sort_job *job);
mc_status mc_cpu_distinct(mc_device device, mc_dtype dtype, const mc_distinct_job *job);
mc_status mc_cpu_extremes(mc_device device, mc_dtype dtype, const void *data, int64_t count,
                          mc_extremes *found);
mc_status mc_cpu_tally(mc_device device, mc_dtype dtype, const mc_tally_job *job);
