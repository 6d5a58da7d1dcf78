/* Work that is shared among threads, with its progress and its interruption. */
#pragma once
#include "core/status.h"

typedef struct mc_tasks mc_tasks;

/* Runs once on each thread that takes part: set up scratch, loop on mc_next_task, clean up. */
typedef mc_status (*mc_worker)(void *context, mc_tasks *tasks);

/* Shares tasks 0 to count - 1 among the threads, the caller among them, and gives the first failure.
 * While the pool is busy, as in a nested call, the caller does all the work itself. */
mc_status mc_parallel(int64_t count, mc_worker worker, void *context);

/* About how many elements make a task worth handing to a thread. */
enum { MC_TASK_ELEMENTS = 1 << 16 };

/* Does items `first` to `end` - 1. */
typedef void (*mc_range_work)(const void *context, int64_t first, int64_t end);
/* Shares `count` items, each of about `elements`, among the threads, in ranges of MC_TASK_ELEMENTS. */
mc_status mc_share_items(mc_range_work work, const void *context, int64_t count, int64_t elements);
/* The same for work that may be cut anywhere and done in any order, which keeps many threads busier. */
mc_status mc_share_evenly(mc_range_work work, const void *context, int64_t count, int64_t elements);

/* False when no task is left, or the tasks have stopped. */
bool mc_next_task(mc_tasks *tasks, int64_t *index);

/* Whether a worker has failed or the work is interrupted. If so mc_parallel fails, so a long task may give
 * up. */
bool mc_tasks_stopped(mc_tasks *tasks);

/* Fails once the work is interrupted: a job's by cancelling it, any other by mc_interrupt. For long work that
 * does not go through mc_parallel. */
mc_status mc_check_interrupt(void);

/* Put these around work that overwrites what the user can see, so that it either finishes or does not start.
 * The first fails after mc_interrupt. Once it has succeeded, this thread's work ignores mc_interrupt until
 * the second. Pairs may nest. */
mc_status mc_begin_write(void);
void mc_end_write(void);

/* How other threads follow and stop one job. Start it as zeros. */
typedef struct {
    _Atomic bool cancelled;
    _Atomic double progress; /* below 1, and never falls */
    double before_pass;      /* the progress at the end of the last pass */
    int64_t passes_left, least_tasks;
} mc_watch;

/* Puts this thread's work, and the pool's work for it, under a watch, or with NULL under none. */
void mc_set_watch(mc_watch *own);
mc_watch *mc_get_watch(void);

/* Progress is counted in passes: calls of mc_parallel with more than a few tasks. A job is expected to have
 * one, unless this says how many are left. Given the `elements` that each covers, and not 0, far smaller
 * passes do not count. Outside a job, or inside a task, these two do nothing. */
void mc_expect_passes(int64_t count, int64_t elements);
/* For a pass that does not go through mc_parallel. It ends when `done` reaches `total`. */
void mc_report_progress(int64_t done, int64_t total);

/* Between these two, this thread's passes and reports do not count, for work that knows its progress better.
 */
void mc_mute_progress(void);
void mc_unmute_progress(void);
