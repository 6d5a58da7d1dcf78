/* The CPU's part in pruning. */
#include "core/counters.h"
#include "core/threads.h"
#include "cpu/brick_samples.h"
#include "cpu/isa.h"
#include "kernels/cpu/surface/octets.h"
#include "surface/pruning/pruning_devices.h"

enum { TASK_ENTRIES = 1 << 13 };

typedef struct {
    const mc_judging *judging;
    uint32_t longest;
    int64_t task_boxes;
} octet_request;

static mc_status judge_tasks(void *context, mc_tasks *tasks) {
    const octet_request *work = context;
    mc_buffer memory = {0};
    mc_box_tally own = {0};
    for (int64_t task; mc_next_task(tasks, &task);) {
        if (!memory.data) MC_TRY(mc_buffer_allocate_items(work->longest, sizeof(mc_octet_note), &memory));
        int64_t end = mc_run_end(task, work->task_boxes, work->judging->end);
        for (int64_t first = task * work->task_boxes; first < end; first += MC_OCTET)
            mc_cpu->octet->judge(work->judging, first, memory.data, &own);
    }
    mc_add_to_tally(work->judging, own);
    mc_buffer_free(&memory);
    return MC_OK;
}

static mc_status judge_octets(const mc_judging *judging, uint32_t longest) {
    mc_count_launch();
    octet_request work = {judging, longest, mc_ceil_div(TASK_ENTRIES, longest) * MC_OCTET};
    return mc_parallel(mc_ceil_div(judging->end, work.task_boxes), judge_tasks, &work);
}

static mc_status run_bounding(mc_device device, const mc_tape *tape, const mc_pass *pass,
                              const void *arguments, int64_t count) {
    (void)tape;
    return mc_run_pass(device, pass, arguments, count);
}

const mc_pruning_table mc_cpu_pruning = {run_bounding, mc_compute_bricks, judge_octets};
