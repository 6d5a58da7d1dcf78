/* Lua kernels on all threads, each task a range of row-major positions. */
#include "kernel/devices.h"

#include "core/counters.h"
#include "core/memory.h"
#include "core/threads.h"
#include "cpu/compiler.h"
#include "cpu/isa.h"

enum {
    LEAST_WORK = 1 << 16, /* operations that are worth waking a thread for */
    MOST_WORK = 1 << 22,  /* and that end soon enough after an interrupt, or another thread's last task */
    TASKS_PER_THREAD = 8,
    VECTOR_MULTIPLE = 64
};

typedef bool (*entry)(const uint64_t *words, const int64_t *extent, int64_t first, int64_t end,
                      uint64_t *tape, void (*stream)(void *to, const void *from, size_t bytes));

typedef struct {
    const mc_kernel_request *request;
    int64_t task_size;
} division;

static mc_status build(mc_device device, const char *source, bool fast, void **code) {
    (void)device;
    return mc_cpu_build(source, "mc_lua_kernel", fast, code);
}

/* One tape serves thread after thread. A block needs one for each, and words for what it keeps between its
 * phases, whose number the code gives when it is asked to run no position. */
static int64_t scratch_words(const mc_kernel_request *request) {
    if (request->kernel->block == 0) return request->tape_words;
    uint64_t kept_words = 0;
    ((entry)request->kernel->code)(request->words, request->shape->extent, 0, 0, &kept_words, NULL);
    return (int64_t)kept_words + request->tape_words * request->kernel->block;
}

static mc_status run_tasks(void *context, mc_tasks *tasks) {
    const division *r = context;
    const mc_kernel_request *request = r->request;
    mc_buffer tape = {0};
    int64_t words = scratch_words(request);
    if (words > 0) MC_TRY(mc_buffer_allocate_items(words, sizeof(uint64_t), &tape));
    int size = request->kernel->result_size;
    bool streams = size > 0 && request->count >= MC_STREAM_BYTES / size;
    for (int64_t task; mc_next_task(tasks, &task);) {
        int64_t first = task * r->task_size;
        bool goes_on = ((entry)request->kernel->code)(request->words, request->shape->extent, first,
                                                      MC_MIN(request->count, first + r->task_size), tape.data,
                                                      streams ? mc_cpu->move->stream : NULL);
        if (!goes_on) break; /* tasks are handed out in order */
    }
    if (streams) mc_cpu->move->fence();
    mc_buffer_free(&tape);
    return MC_OK;
}

static mc_status launch(const mc_kernel_request *request) {
    int threads;
    MC_TRY(mc_get_threads(&threads));
    int64_t cost = MC_MAX(request->kernel->cost, 1);
    int64_t size = MC_MIN(request->count / ((int64_t)threads * TASKS_PER_THREAD), MOST_WORK / cost);
    size = MC_MAX(size, mc_ceil_div(LEAST_WORK, cost));
    if (size > VECTOR_MULTIPLE) size -= size % VECTOR_MULTIPLE;
    int block = request->kernel->block;
    if (block > 0) size = mc_ceil_div(size, block) * block;
    mc_count_launch();
    return mc_parallel(mc_ceil_div(request->count, size), run_tasks, &(division){request, size});
}

const mc_kernel_table mc_cpu_kernel = {build, launch};
