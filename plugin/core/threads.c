#include "core/threads.h"

#include "core/pool.h"
#include "kernels/common/core/base.h"

#include <ctype.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>

enum { MAX_THREADS = 1024, LEAST_TASKS_IN_A_PASS = 4, MOST_ELEMENTS_IN_A_TASK = 1 << 18 };

/* Threads wait for the last task, so each should have many. These may be a fraction of the usual size. */
enum { TASKS_A_THREAD = 32, FINEST_CUT = 16, LEAST_CUT_TASKS = 4, MOST_STRETCHES = 64 };

/* The part of a pass that progress keeps in hand, for passes that nobody expected. */
static const double SPARE_PASS = 0.1, MOST_PROGRESS = 0.99;

struct mc_tasks {
    _Alignas(MC_CACHE_LINE) _Atomic int64_t
        next; /* alone in its cache line, which every task takes from another core */
    _Alignas(MC_CACHE_LINE) int64_t count;
    mc_worker worker;
    void *context;
    bool must_finish;
    mc_watch *watch;
    bool is_pass; /* it counts towards the watch's progress */
    int helpers;  /* that it could use */
    bool shared;  /* it has the pool */
    _Atomic mc_status status;
    char *message; /* of the first failure */
};

static _Atomic int thread_count;

_Static_assert(ATOMIC_BOOL_LOCK_FREE == 2, "a signal handler may touch only lock-free atomics");
static _Atomic bool interrupted;
static _Thread_local int open_writes, open_tasks;
static _Thread_local mc_watch *watch;
static const char INTERRUPTED[] = "interrupted";

void mc_interrupt(void) { interrupted = true; }

void mc_clear_interrupt(void) { interrupted = false; }

void mc_set_watch(mc_watch *own) { watch = own; }

mc_watch *mc_get_watch(void) { return watch; }

static bool is_interrupted(const mc_watch *by) { return by ? by->cancelled : interrupted; }

static double progress_at(const mc_watch *of, int64_t done, int64_t total) {
    double share = 1 / ((double)MC_MAX(of->passes_left, 1) + SPARE_PASS);
    return of->before_pass + (MOST_PROGRESS - of->before_pass) * share * (double)done / (double)total;
}

static void advance(mc_watch *of, int64_t done, int64_t total) {
    double reached = progress_at(of, done, total), shown = of->progress;
    while (reached > shown && !atomic_compare_exchange_weak(&of->progress, &shown, reached)) {
    }
}

void mc_expect_passes(int64_t count, int64_t elements) {
    if (!watch || open_tasks) return;
    watch->passes_left = count;
    watch->least_tasks = elements / MOST_ELEMENTS_IN_A_TASK;
}

void mc_report_progress(int64_t done, int64_t total) {
    if (!watch || open_tasks || total <= 0) return;
    advance(watch, done, total);
    if (done < total) return;
    watch->before_pass = progress_at(watch, total, total);
    watch->passes_left--;
}

void mc_mute_progress(void) { open_tasks++; }

void mc_unmute_progress(void) { open_tasks--; }

mc_status mc_check_interrupt(void) {
    return is_interrupted(watch) && !open_writes ? mc_fail(MC_ERR_CANCELLED, "%s", INTERRUPTED) : MC_OK;
}

mc_status mc_begin_write(void) {
    MC_TRY(mc_check_interrupt());
    open_writes++;
    return MC_OK;
}

void mc_end_write(void) { open_writes--; }

mc_status mc_set_threads(int count) {
    if (count < 1 || count > MAX_THREADS)
        return mc_fail(MC_ERR_ARGUMENT, "the thread count must be from 1 to %d, not %d", MAX_THREADS, count);
    thread_count = count;
    return MC_OK;
}

static mc_status set_default_threads(void) {
    const char *text = getenv("MOONCUBE_THREADS");
    if (!text || !*text) {
        int processors = mc_allowed_processors();
        return mc_set_threads(MC_MIN(processors, MAX_THREADS));
    }
    char *end;
    long count = strtol(text, &end, 10);
    while (isspace((unsigned char)*end))
        end++;
    if (*end || count < 1 || count > MAX_THREADS)
        return mc_fail(MC_ERR_ARGUMENT, "MOONCUBE_THREADS must be a whole number from 1 to %d, not \"%.40s\"",
                       MAX_THREADS, text);
    return mc_set_threads((int)count);
}

mc_status mc_get_threads(int *count) {
    if (!thread_count) MC_TRY(set_default_threads());
    *count = thread_count;
    return MC_OK;
}

static void record_failure(mc_tasks *tasks, mc_status status, const char *message) {
    mc_status none = MC_OK;
    if (atomic_compare_exchange_strong(&tasks->status, &none, status))
        snprintf(tasks->message, MC_MESSAGE_SIZE, "%s", message);
}

bool mc_tasks_stopped(mc_tasks *tasks) {
    if (is_interrupted(tasks->watch) && !tasks->must_finish)
        record_failure(tasks, MC_ERR_CANCELLED, INTERRUPTED);
    return tasks->status != MC_OK;
}

static void take_part(void *shared);

static void invite_helpers(mc_tasks *tasks) {
    if (!tasks->shared && tasks->helpers > 0)
        mc_pool_invite(tasks->helpers, take_part, tasks, &tasks->shared);
}

bool mc_next_task(mc_tasks *tasks, int64_t *index) {
    if (mc_tasks_stopped(tasks)) return false;
    *index = atomic_fetch_add_explicit(&tasks->next, 1, memory_order_relaxed);
    if (*index >= tasks->count) return false;
    if (tasks->is_pass) advance(tasks->watch, *index, tasks->count);
    /* The pool may have been busy with another thread's work when this began. */
    invite_helpers(tasks);
    return true;
}

static void take_part(void *shared) {
    mc_tasks *tasks = shared;
    mc_watch *before = watch;
    watch = tasks->watch; /* these are for nested calls */
    open_writes += tasks->must_finish;
    open_tasks++;
    mc_status status = tasks->worker(tasks->context, tasks);
    open_tasks--;
    open_writes -= tasks->must_finish;
    watch = before;
    if (status != MC_OK) record_failure(tasks, status, mc_last_error());
}

/* Progress goes by `usual_count`, the number of tasks if none were cut finer. */
static mc_status run_tasks(int64_t count, int64_t usual_count, mc_worker worker, void *context) {
    int threads;
    MC_TRY(mc_get_threads(&threads));
    if (count <= 0) return MC_OK;

    char message[MC_MESSAGE_SIZE];
    mc_tasks tasks = {.count = count,
                      .worker = worker,
                      .context = context,
                      .must_finish = open_writes > 0,
                      .watch = watch,
                      .is_pass = watch && !open_tasks &&
                                 usual_count >= MC_MAX(watch->least_tasks, LEAST_TASKS_IN_A_PASS),
                      .helpers = (int)MC_MIN(count, threads) - 1,
                      .message = message};
    invite_helpers(&tasks);
    take_part(&tasks);
    if (tasks.shared) mc_pool_dismiss();
    if (tasks.is_pass && tasks.status == MC_OK) mc_report_progress(count, count);
    return tasks.status == MC_OK ? MC_OK : mc_fail(tasks.status, "%s", message);
}

mc_status mc_parallel(int64_t count, mc_worker worker, void *context) {
    return run_tasks(count, count, worker, context);
}

typedef struct {
    mc_range_work work;
    const void *context;
    int64_t count, per_task;
} shared_items;

static void do_task(const shared_items *items, int64_t task) {
    items->work(items->context, task * items->per_task, MC_MIN((task + 1) * items->per_task, items->count));
}

static mc_status take_items(void *shared, mc_tasks *tasks) {
    for (int64_t task; mc_next_task(tasks, &task);)
        do_task(shared, task);
    return MC_OK;
}

mc_status mc_share_items(mc_range_work work, const void *context, int64_t count, int64_t elements) {
    shared_items items = {work, context, count, mc_ceil_div(MC_TASK_ELEMENTS, elements)};
    return mc_parallel(mc_ceil_div(count, items.per_task), take_items, &items);
}

/* Threads that work side by side take cache lines from each other, and each clears the fresh page that all
 * have met. So each starts on a stretch of tasks of its own, and only then helps with the next. */
typedef struct {
    shared_items items;
    int stretch_count;
    _Atomic int joined;
    struct {
        _Alignas(MC_CACHE_LINE) _Atomic int64_t next;
        int64_t end;
    } stretches[MOST_STRETCHES];
} stretched_items;

static mc_status take_stretches(void *shared, mc_tasks *tasks) {
    stretched_items *all = shared;
    int own = all->joined++ % all->stretch_count;
    /* There are as many turns as tasks, so some stretch has one left. */
    for (int64_t turn, task; mc_next_task(tasks, &turn); do_task(&all->items, task))
        while ((task = all->stretches[own].next++) >= all->stretches[own].end)
            own = (own + 1) % all->stretch_count;
    return MC_OK;
}

mc_status mc_share_evenly(mc_range_work work, const void *context, int64_t count, int64_t elements) {
    int threads;
    MC_TRY(mc_get_threads(&threads));
    int64_t usual = mc_ceil_div(MC_TASK_ELEMENTS, elements), least = mc_ceil_div(usual, FINEST_CUT);
    if (threads == 1 || count <= LEAST_CUT_TASKS * least)
        return mc_share_items(work, context, count, elements);

    int64_t per_task = MC_MIN(usual, MC_MAX(least, count / TASKS_A_THREAD / threads));
    int64_t tasks = mc_ceil_div(count, per_task);
    stretched_items all = {{work, context, count, per_task}, MC_MIN(threads, MOST_STRETCHES)};
    for (int n = 0; n < all.stretch_count; n++) {
        all.stretches[n].next = tasks * n / all.stretch_count;
        all.stretches[n].end = tasks * (n + 1) / all.stretch_count;
    }
    return run_tasks(tasks, mc_ceil_div(count, usual), take_stretches, &all);
}
