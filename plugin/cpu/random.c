#include "core/counters.h"
#include "core/threads.h"
#include "cpu/array.h"
#include "cpu/isa.h"

enum { TASK_ELEMENTS = 1 << 15 };

typedef struct {
    mc_draw_loop loop;
    mc_distribution from;
    void *data;
    int64_t count;
} drawing;

static mc_status draw_tasks(void *context, mc_tasks *tasks) {
    const drawing *request = context;
    for (int64_t task; mc_next_task(tasks, &task);) {
        int64_t first = task * TASK_ELEMENTS;
        request->loop(request->from, request->data, first,
                      (int)MC_MIN(TASK_ELEMENTS, request->count - first));
    }
    return MC_OK;
}

mc_status mc_cpu_random(mc_device device, mc_draw draw, mc_distribution from, void *data, int64_t count) {
    (void)device;
    mc_count_launch();
    drawing request = {mc_cpu->random->draw[draw], from, data, count};
    return mc_parallel(mc_ceil_div(count, TASK_ELEMENTS), draw_tasks, &request);
}
