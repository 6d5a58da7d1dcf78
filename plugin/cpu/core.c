/* Host memory, and passes on the thread pool. */
#include "core/counters.h"
#include "core/devices.h"
#include "core/free_memory.h"
#include "core/threads.h"
#include "cpu/isa.h"
#include "kernels/common/core/pass.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/sysinfo.h>

enum { ALIGNMENT = 64, HUGE_PAGE = 2 << 20, COPY_TASK = 4 << 20 };

#ifdef __SANITIZE_ADDRESS__
static bool is_mapped(size_t bytes) { return bytes >= (size_t)1 << 30; } /* ASan guards only the heap */
#else
static bool is_mapped(size_t bytes) { return bytes >= HUGE_PAGE; }
#endif

static size_t in_huge_pages(size_t bytes) { return (bytes + HUGE_PAGE - 1) & -(size_t)HUGE_PAGE; }

static mc_status open_cpu(mc_device device) {
    (void)device;
    return mc_isa_select();
}

static int count(void) { return 1; }

static bool is_open(mc_device device) {
    (void)device;
    return mc_cpu != NULL;
}

static mc_status describe(mc_device device, mc_device_info *info) {
    (void)device;
    struct sysinfo system;
    if (sysinfo(&system) != 0) return mc_fail(MC_ERR_DEVICE, "cannot ask the system for its memory size");
    snprintf(info->model, sizeof info->model, "%s", mc_cpu->name);
    int64_t limit = mc_cgroup_limit(), ram = (int64_t)(system.totalram * system.mem_unit);
    info->memory_bytes = MC_MIN(ram, limit) + (int64_t)(system.totalswap * system.mem_unit);
    return MC_OK;
}

static mc_status synchronize(mc_device device) {
    (void)device;
    return MC_OK;
}

/* Large blocks sit on huge pages, which fault 512 times less often and spare the TLB. */
static void *allocate(mc_device device, size_t bytes) {
    (void)device;
    void *small;
    if (!is_mapped(bytes)) return posix_memalign(&small, ALIGNMENT, bytes) == 0 ? small : NULL;

    bytes = in_huge_pages(bytes);
    char *mapped = mmap(NULL, bytes + HUGE_PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (mapped == MAP_FAILED) return NULL;
    size_t before = -(uintptr_t)mapped % HUGE_PAGE;
    if (before) munmap(mapped, before);
    munmap(mapped + before + bytes, HUGE_PAGE - before);
    madvise(mapped + before, bytes, MADV_HUGEPAGE);
    return mapped + before;
}

static void release(mc_device device, void *data, size_t bytes) {
    (void)device;
    if (is_mapped(bytes))
        munmap(data, in_huge_pages(bytes));
    else
        free(data);
}

typedef struct {
    char *to;
    const char *from;
    size_t bytes;
} copy_request;

static mc_status copy_tasks(void *context, mc_tasks *tasks) {
    const copy_request *request = context;
    for (int64_t task; mc_next_task(tasks, &task);) {
        size_t start = (size_t)task * COPY_TASK;
        mc_cpu->move->stream(request->to + start, request->from + start,
                             MC_MIN(COPY_TASK, request->bytes - start));
    }
    mc_cpu->move->fence();
    return MC_OK;
}

static mc_status copy(mc_device device, void *to, const void *from, size_t bytes) {
    (void)device;
    if (bytes >= MC_STREAM_BYTES)
        return mc_parallel(mc_ceil_div((int64_t)bytes, COPY_TASK), copy_tasks,
                           &(copy_request){to, from, bytes});
    memcpy(to, from, bytes);
    return MC_OK;
}

static void clear_range(const void *data, int64_t first, int64_t end) {
    memset((char *)data + first, 0, (size_t)(end - first));
}

static mc_status clear(mc_device device, void *data, size_t bytes) {
    (void)device;
    return mc_share_evenly(clear_range, data, (int64_t)bytes, 1);
}

static mc_status run_pass(mc_device device, const mc_pass *pass, const void *arguments, int64_t indices) {
    (void)device;
    mc_count_launch();
    return mc_share_evenly(mc_isa_has_avx2() ? pass->on_avx2 : pass->on_cpu, arguments, indices,
                           pass->elements);
}

const mc_core_table mc_cpu_core = {
    .count = count,
    .open = open_cpu,
    .is_open = is_open,
    .describe = describe,
    .synchronize = synchronize,
    .allocate = allocate,
    .release = release,
    .copy = copy,
    .clear = clear,
    .run_pass = run_pass,
};
