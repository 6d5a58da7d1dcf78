/* Elementwise programs on all threads: in row-major order, in tiles where an input is transposed, or in
 * bricks where an intrinsic prefers those. */
#include "core/counters.h"
#include "core/memory.h"
#include "core/threads.h"
#include "cpu/array.h"
#include "cpu/bricks.h"
#include "cpu/isa.h"
#include "cpu/runner.h"

enum {
    TASK = 64 * MC_BLOCK,
    SLOW_TASK = 4 * MC_BLOCK, /* for a program with many steps, or an intrinsic, which may be a search */
    MANY_STEPS = 4096,
    TILE_ROWS = 128,
    TILE_COLUMNS = 256,
    TILE_PITCH = TILE_COLUMNS + 16, /* so that a column spreads over the cache's sets */
    TILE_BYTES = sizeof(mc_element) * TILE_ROWS * TILE_PITCH,
    ROWS_AHEAD = 2,
    MOST_TILES_IN_A_TASK = 8, /* each starts the fetching of the next */
    ENOUGH_TASKS = 128,
    MOST_TILED_INPUTS = 4
};

typedef struct {
    const mc_program *program;
    char *data;
    mc_walk walk;
    int64_t size;
    int64_t task_size; /* in elements, or in tiles */
    bool streams;
    int tile_axis;
    mc_shape tiles; /* how many lie along each axis */
} map_request;

static void run_block(const map_request *request, mc_runner *runner, int64_t start, int count) {
    int64_t left;
    char *to = request->data + mc_walk_offset(&request->walk, start, &left) * request->walk.size;
    bool contiguous = mc_walk_stride(&request->walk) == 1 && left >= count;
    const void *results = mc_run(runner, start, count, contiguous && !request->streams ? to : NULL);
    if (contiguous && request->streams)
        mc_cpu->move->stream(to, results, (size_t)count * request->walk.size);
    else if (results != to)
        mc_walk_store(&request->walk, request->data, start, count, results);
}

static mc_status run_rows(void *context, mc_tasks *tasks) {
    const map_request *request = context;
    mc_runner *runner = mc_runner_open(request->program, request->size);
    if (!runner) return MC_ERR_MEMORY;
    int block = mc_runner_block(runner);
    for (int64_t task; mc_next_task(tasks, &task);) {
        int64_t end = MC_MIN(request->size, (task + 1) * request->task_size);
        for (int64_t start = task * request->task_size; start < end; start += block)
            run_block(request, runner, start, (int)MC_MIN(block, end - start));
    }
    mc_cpu->move->fence();
    mc_record_free(runner);
    return MC_OK;
}

static int64_t offset_of(const int64_t *index, const int64_t *strides, int ndim) {
    int64_t offset = 0;
    for (int axis = 0; axis < ndim; axis++)
        offset += index[axis] * strides[axis];
    return offset;
}

static void run_tile(const map_request *request, mc_runner *runner, int64_t tile, const int *turned,
                     int turned_count, char *scratch) {
    const mc_program *program = request->program;
    int ndim = program->shape.ndim, last = ndim - 1;
    int64_t corner[MC_MAX_AXES] = {0};
    for (int axis = last; axis >= 0; tile /= request->tiles.extent[axis--])
        corner[axis] = tile % request->tiles.extent[axis] *
                       (axis == last                 ? TILE_COLUMNS
                        : axis == request->tile_axis ? TILE_ROWS
                                                     : 1);
    int rows = (int)MC_MIN(TILE_ROWS, program->shape.extent[request->tile_axis] - corner[request->tile_axis]);
    int columns = (int)MC_MIN(TILE_COLUMNS, program->shape.extent[last] - corner[last]);

    for (int64_t n = 0; n < turned_count; n++) {
        const mc_program_input *input = &program->inputs[turned[n]];
        int size = mc_dtypes[input->dtype].size;
        const char *from =
            (const char *)input->data + (input->offset + offset_of(corner, input->strides, ndim)) * size;
        mc_cpu->move->by_size[size].transpose(scratch + n * TILE_BYTES, TILE_PITCH, from,
                                              input->strides[last], rows, columns);
    }
    mc_layout positions = mc_layout_dense(&program->shape, &mc_row_major);
    int64_t start = offset_of(corner, positions.strides, ndim);
    for (int64_t row = 0; row < rows; row++) {
        for (int64_t n = 0; n < turned_count; n++) {
            int size = mc_dtypes[program->inputs[turned[n]].dtype].size;
            char *elements = scratch + n * TILE_BYTES + row * TILE_PITCH * size;
            mc_pad_lanes(elements, size, columns);
            mc_runner_supply(runner, turned[n], elements);
        }
        int64_t pitch = positions.strides[request->tile_axis];
        if (row + ROWS_AHEAD < rows) mc_runner_prefetch(runner, start + (row + ROWS_AHEAD) * pitch, columns);
        run_block(request, runner, start + row * pitch, columns);
    }
}

static mc_status run_tiles(void *context, mc_tasks *tasks) {
    const map_request *request = context;
    const mc_program *program = request->program;
    int turned[MOST_TILED_INPUTS], turned_count = 0;
    for (int n = 0; n < program->input_count && turned_count < MOST_TILED_INPUTS; n++)
        if (mc_program_transposes(program, &program->inputs[n], request->tile_axis))
            turned[turned_count++] = n;

    mc_runner *runner = mc_runner_open(program, request->size);
    char *scratch = runner ? mc_record_allocate((size_t)turned_count * TILE_BYTES) : NULL;
    for (int64_t task; scratch && mc_next_task(tasks, &task);) {
        int64_t end = MC_MIN(mc_shape_size(&request->tiles), (task + 1) * request->task_size);
        for (int64_t tile = task * request->task_size; tile < end && !mc_tasks_stopped(tasks); tile++)
            run_tile(request, runner, tile, turned, turned_count, scratch);
    }
    mc_cpu->move->fence();
    mc_status status = scratch ? MC_OK : MC_ERR_MEMORY;
    mc_record_free(scratch);
    mc_record_free(runner);
    return status;
}

typedef struct {
    const mc_target *target;
    int ndim, size;
} brick_store;

static void store_brick(void *context, const mc_brick *brick) {
    const brick_store *store = context;
    const int64_t *strides = store->target->strides;
    const char *results = brick->results;
    int64_t size = store->size, along = store->ndim == 3 ? strides[2] : 0;
    for (int64_t i = 0; i < brick->extent[0]; i++)
        for (int64_t j = 0; j < brick->extent[1]; j++, results += brick->extent[2] * size) {
            int64_t offset = (brick->first[0] + i) * strides[0] + (brick->first[1] + j) * strides[1] +
                             brick->first[2] * along;
            mc_cpu->move->by_size[size].copy((char *)store->target->data + offset * size, along, results, 1,
                                             brick->extent[2]);
        }
}

mc_status mc_cpu_map(mc_program *program, mc_target *target) {
    mc_count_launch();
    mc_program_merge_axes(program, target);
    if (mc_suits_bricks(program))
        return mc_run_bricks(
            program, store_brick,
            &(brick_store){target, program->shape.ndim, mc_dtypes[mc_program_dtype(program)].size});
    map_request request = {program, target->data, .size = mc_shape_size(&program->shape)};
    mc_walk_start(&request.walk, &program->shape, target->strides, mc_dtypes[mc_program_dtype(program)].size);
    request.streams = request.size * request.walk.size >= MC_STREAM_BYTES;
    request.task_size = program->intrinsic_count || program->step_count > MANY_STEPS ? SLOW_TASK : TASK;
    request.tile_axis = request.size > TASK ? mc_program_tile_axis(program) : -1;
    if (request.tile_axis < 0)
        return mc_parallel(mc_ceil_div(request.size, request.task_size), run_rows, &request);

    int last = program->shape.ndim - 1;
    request.tiles = program->shape;
    request.tiles.extent[last] = mc_ceil_div(request.tiles.extent[last], TILE_COLUMNS);
    request.tiles.extent[request.tile_axis] = mc_ceil_div(request.tiles.extent[request.tile_axis], TILE_ROWS);
    int64_t tiles = mc_shape_size(&request.tiles);
    request.task_size = MC_MIN(mc_ceil_div(tiles, ENOUGH_TASKS), MOST_TILES_IN_A_TASK);
    return mc_parallel(mc_ceil_div(tiles, request.task_size), run_tiles, &request);
}
