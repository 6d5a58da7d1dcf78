/* The thread pool. It starts on first need, and again in a forked child. */
#pragma once
#include "core/status.h"

typedef struct mc_tasks mc_tasks;

/* Runs once on each thread that takes part: set up scratch, loop on mc_next_task, clean up. */
typedef mc_status (*mc_worker)(void *context, mc_tasks *tasks);

/* Shares tasks 0 to count - 1 among the threads, the caller among them, and gives the first failure.
 * While the pool is busy, as in a nested call, the caller does all the work itself. */
mc_status mc_parallel(int64_t count, mc_worker worker, void *context);

/* False when no task is left, or the tasks have stopped. */
bool mc_next_task(mc_tasks *tasks, int64_t *index);

/* Whether a worker has failed or mc_interrupt was called. If so mc_parallel fails, so a long task may give
 * up. */
bool mc_tasks_stopped(mc_tasks *tasks);

/* Fails after mc_interrupt. For long work that does not go through mc_parallel. */
mc_status mc_check_interrupt(void);

/* Put these around work that overwrites what the user can see, so that it either finishes or does not start.
 * The first fails after mc_interrupt. Once it has succeeded, this thread's work ignores mc_interrupt until
 * the second. Pairs may nest. */
mc_status mc_begin_write(void);
void mc_end_write(void);
