#include "cpu/bricks.h"

#include "core/memory.h"
#include "core/threads.h"

enum { TASK_BRICKS = 4, LONGEST_SIDE = 32 };

typedef struct {
    const mc_program *program;
    void (*use)(void *context, const mc_brick *brick);
    void *context;
    int64_t extent[3], side[3], bricks[3], brick_count;
} brick_request;

bool mc_suits_bricks(const mc_program *program) {
    if (program->shape.ndim < 2 || program->shape.ndim > 3 || !mc_program_prefers_bricks(program))
        return false;
    for (int axis = 0; axis < program->shape.ndim; axis++)
        if (program->shape.extent[axis] > INT32_MAX) return false;
    for (int n = 0; n < program->step_count; n++)
        if (program->steps[n].kind == MC_STEP_STORE) return false;
    return mc_shape_size(&program->shape) > MC_BLOCK;
}

static mc_brick brick_at(const brick_request *request, int64_t number, int32_t indices[3][MC_BLOCK]) {
    mc_brick brick = {0};
    for (int axis = 2; axis >= 0; number /= request->bricks[axis--]) {
        brick.first[axis] = (int32_t)(number % request->bricks[axis] * request->side[axis]);
        brick.extent[axis] = (int32_t)MC_MIN(request->side[axis], request->extent[axis] - brick.first[axis]);
    }
    for (int32_t i = 0; i < brick.extent[0]; i++)
        for (int32_t j = 0; j < brick.extent[1]; j++)
            for (int32_t k = 0; k < brick.extent[2]; k++, brick.count++) {
                indices[0][brick.count] = brick.first[0] + i;
                indices[1][brick.count] = brick.first[1] + j;
                indices[2][brick.count] = brick.first[2] + k;
            }
    return brick;
}

static mc_status run_tasks(void *context, mc_tasks *tasks) {
    const brick_request *request = context;
    mc_runner *runner = mc_runner_open(request->program, MC_BLOCK);
    if (!runner) return MC_ERR_MEMORY;
    int32_t indices[3][MC_BLOCK];
    for (int64_t task; mc_next_task(tasks, &task);) {
        int64_t end = MC_MIN(request->brick_count, (task + 1) * TASK_BRICKS);
        for (int64_t number = task * TASK_BRICKS; number < end; number++) {
            mc_brick brick = brick_at(request, number, indices);
            brick.results =
                mc_run_at(runner, (const int32_t *[]){indices[0], indices[1], indices[2]}, brick.count);
            request->use(request->context, &brick);
        }
    }
    mc_record_free(runner);
    return MC_OK;
}

mc_status mc_run_bricks(const mc_program *program, void (*use)(void *context, const mc_brick *brick),
                        void *context) {
    brick_request request = {program, use, context, {1, 1, 1}, {1, 1, 1}, .brick_count = 1};
    memcpy(request.extent, program->shape.extent, (size_t)program->shape.ndim * sizeof *request.extent);
    /* The sides double in turn, so that a thin shape gets wide bricks. */
    for (int64_t size = 1, side = 1; side < LONGEST_SIDE; side *= 2)
        for (int axis = 2; axis >= 0; axis--)
            if (size < MC_BLOCK && side < request.extent[axis]) {
                request.side[axis] *= 2;
                size *= 2;
            }
    for (int axis = 0; axis < 3; axis++) {
        request.bricks[axis] = mc_ceil_div(request.extent[axis], request.side[axis]);
        request.brick_count *= request.bricks[axis];
    }
    return mc_parallel(mc_ceil_div(request.brick_count, TASK_BRICKS), run_tasks, &request);
}
