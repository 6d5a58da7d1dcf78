/* The thread pool. It starts on first need, and again in a forked child. */
#pragma once
#include "core/status.h"

typedef struct mc_tasks mc_tasks;

/* Runs once on each thread that takes part: set up scratch, loop on mc_next_task, clean up. */
typedef mc_status (*mc_worker)(void *context, mc_tasks *tasks);

/* Shares tasks 0 to count - 1 among the threads, the caller among them, and gives the first failure.
 * While the pool is busy, as in a nested call, the caller does all the work itself. */
mc_status mc_parallel(int64_t count, mc_worker worker, void *context);

/* False when no task is left, or another worker has failed. */
bool mc_next_task(mc_tasks *tasks, int64_t *index);
