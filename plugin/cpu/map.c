/* Elementwise programs on all threads: in row-major order, or in tiles where an input is transposed. */
#include "core/counters.h"
#include "core/memory.h"
#include "core/threads.h"
#include "cpu/array.h"
#include "cpu/isa.h"
#include "cpu/runner.h"

enum {
    TASK = 64 * MC_BLOCK,
    TILE_ROWS = 128,
    TILE_COLUMNS = 256,
    TILE_PITCH = TILE_COLUMNS + 16, /* so that a column spreads over the cache's sets */
    TILE_BYTES = sizeof(mc_element) * TILE_ROWS * TILE_PITCH,
    ROWS_AHEAD = 4,
    MOST_TILED_INPUTS = 4
};

typedef struct {
    const mc_program *program;
    char *data;
    mc_walk walk;
    int64_t size;
    bool streams;
    int tile_axis;
    mc_shape tiles; /* how many lie along each axis */
} map_job;

static void run_block(const map_job *job, mc_runner *runner, int64_t start, int count) {
    int64_t left;
    char *to = job->data + mc_walk_offset(&job->walk, start, &left) * job->walk.size;
    bool contiguous = mc_walk_stride(&job->walk) == 1 && left >= count;
    const void *results = mc_run(runner, start, count, contiguous && !job->streams ? to : NULL);
    if (contiguous && job->streams)
        mc_cpu->move->stream(to, results, (size_t)count * job->walk.size);
    else if (results != to)
        mc_walk_store(&job->walk, job->data, start, count, results);
}

static mc_status run_rows(void *context, mc_tasks *tasks) {
    const map_job *job = context;
    mc_runner *runner = mc_runner_open(job->program, job->size);
    if (!runner) return MC_ERR_MEMORY;
    for (int64_t task; mc_next_task(tasks, &task);) {
        int64_t end = MC_MIN(job->size, (task + 1) * TASK);
        for (int64_t start = task * TASK; start < end; start += MC_BLOCK)
            run_block(job, runner, start, (int)MC_MIN(MC_BLOCK, end - start));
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

static void run_tile(const map_job *job, mc_runner *runner, int64_t tile, const int *turned, int turned_count,
                     char *scratch) {
    const mc_program *program = job->program;
    int ndim = program->shape.ndim, last = ndim - 1;
    int64_t corner[MC_MAX_AXES] = {0};
    for (int axis = last; axis >= 0; tile /= job->tiles.extent[axis--])
        corner[axis] = tile % job->tiles.extent[axis] *
                       (axis == last             ? TILE_COLUMNS
                        : axis == job->tile_axis ? TILE_ROWS
                                                 : 1);
    int rows = (int)MC_MIN(TILE_ROWS, program->shape.extent[job->tile_axis] - corner[job->tile_axis]);
    int columns = (int)MC_MIN(TILE_COLUMNS, program->shape.extent[last] - corner[last]);

    for (int64_t n = 0; n < turned_count; n++) {
        const mc_input *input = &program->inputs[turned[n]];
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
        int64_t pitch = positions.strides[job->tile_axis];
        if (row + ROWS_AHEAD < rows) mc_runner_prefetch(runner, start + (row + ROWS_AHEAD) * pitch, columns);
        run_block(job, runner, start + row * pitch, columns);
    }
}

static mc_status run_tiles(void *context, mc_tasks *tasks) {
    const map_job *job = context;
    const mc_program *program = job->program;
    int turned[MOST_TILED_INPUTS], turned_count = 0;
    for (int n = 0; n < program->input_count && turned_count < MOST_TILED_INPUTS; n++)
        if (mc_input_is_transposed(program, &program->inputs[n], job->tile_axis)) turned[turned_count++] = n;

    mc_runner *runner = mc_runner_open(program, job->size);
    char *scratch = runner ? mc_record_allocate((size_t)turned_count * TILE_BYTES) : NULL;
    for (int64_t tile; scratch && mc_next_task(tasks, &tile);)
        run_tile(job, runner, tile, turned, turned_count, scratch);
    mc_cpu->move->fence();
    mc_status status = scratch ? MC_OK : MC_ERR_MEMORY;
    mc_record_free(scratch);
    mc_record_free(runner);
    return status;
}

mc_status mc_cpu_map(mc_program *program, mc_target *target) {
    mc_count_launch();
    mc_program_merge_axes(program, target);
    map_job job = {program, target->data, .size = mc_shape_size(&program->shape)};
    mc_walk_start(&job.walk, &program->shape, target->strides, mc_dtypes[mc_program_dtype(program)].size);
    job.streams = job.size * job.walk.size >= MC_STREAM_BYTES;
    job.tile_axis = job.size > TASK ? mc_program_tile_axis(program) : -1;
    if (job.tile_axis < 0) return mc_parallel(mc_ceil_div(job.size, TASK), run_rows, &job);

    int last = program->shape.ndim - 1;
    job.tiles = program->shape;
    job.tiles.extent[last] = mc_ceil_div(job.tiles.extent[last], TILE_COLUMNS);
    job.tiles.extent[job.tile_axis] = mc_ceil_div(job.tiles.extent[job.tile_axis], TILE_ROWS);
    return mc_parallel(mc_shape_size(&job.tiles), run_tiles, &job);
}
