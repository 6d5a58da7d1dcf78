/* Lua kernels on all threads, each task a range of row-major positions. */
#include "kernel/kernel.h"

#include "core/backend.h"
#include "core/memory.h"
#include "core/threads.h"
#include "cpu/compiler.h"

enum {
    LEAST_WORK = 1 << 16, /* operations that are worth waking a thread for */
    MOST_WORK = 1 << 22,  /* and that end soon enough after an interrupt, or another thread's last task */
    TASKS_PER_THREAD = 8,
    WHOLE_VECTORS = 64
};

typedef void (*entry)(const uint64_t *words, const int64_t *extent, int64_t first, int64_t end,
                      uint64_t *tape);

/* The tasks of one round are those numbered `first`, `first + step`, and so on. */
typedef struct {
    const mc_kernel_job *job;
    int64_t task_size, first, step;
} round_of_tasks;

static mc_status build(mc_device device, const char *source, bool fast, void **code) {
    (void)device;
    return mc_cpu_build(source, "mc_lua_kernel", fast, code);
}

static mc_status run_tasks(void *context, mc_tasks *tasks) {
    const round_of_tasks *r = context;
    const mc_kernel_job *job = r->job;
    mc_buffer tape = {0};
    if (job->tape_words > 0) MC_TRY(mc_buffer_allocate_items(job->tape_words, sizeof(uint64_t), &tape));
    for (int64_t task; mc_next_task(tasks, &task);) {
        int64_t first = (r->first + task * r->step) * r->task_size;
        ((entry)job->kernel->code)(job->words, job->shape->extent, first,
                                   MC_MIN(job->count, first + r->task_size), tape.data);
    }
    mc_buffer_free(&tape);
    return MC_OK;
}

static mc_status launch(const mc_kernel_job *job) {
    int threads;
    MC_TRY(mc_get_threads(&threads));
    int64_t cost = MC_MAX(job->kernel->cost, 1), reach = job->kernel->reach;
    int64_t size = MC_MIN(job->count / ((int64_t)threads * TASKS_PER_THREAD), MOST_WORK / cost);
    size = MC_MAX(size, mc_ceil_div(LEAST_WORK, cost));
    if (size > WHOLE_VECTORS) size -= size % WHOLE_VECTORS;

    /* With a reach, tasks are slabs at least that thick, and neighbours run in different rounds. */
    int64_t plane = job->count / job->shape->extent[0], rounds = reach > 1 ? 2 : 1;
    if (reach > 0) size = plane * MC_MIN(MC_MAX(mc_ceil_div(size, plane), reach), job->shape->extent[0]);
    mc_count_launch();
    for (int64_t first = 0; first < rounds; first++)
        MC_TRY(mc_parallel(mc_ceil_div(mc_ceil_div(job->count, size) - first, rounds), run_tasks,
                           &(round_of_tasks){job, size, first, rounds}));
    return MC_OK;
}

const mc_kernel_passes mc_cpu_kernels = {build, launch};
