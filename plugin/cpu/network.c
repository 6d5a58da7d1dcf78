/* Networks on all threads. A tile of rows goes through every layer while it is in the cache. */
#include "cpu/network_tiles.h"

#include "core/backend.h"
#include "core/memory.h"
#include "core/threads.h"

enum { ROWS = MC_NETWORK_ROWS, TASK_PRODUCTS = 1 << 22 };

typedef struct {
    const mc_network_job *job;
    int64_t task_rows;
} network;

typedef struct {
    mc_runner *input, **activations;
    char *tile, *spare;
} workspace;

static void run_into(mc_runner *runner, int64_t start, int count, int size, char *to) {
    const void *results = mc_run(runner, start, count, to);
    if (results != to) memcpy(to, results, (size_t)count * size);
}

void mc_load_tile(const mc_network_job *job, mc_runner *runner, int64_t features, int64_t row, int count,
                  char *tile) {
    int size = mc_dtypes[job->dtype].size;
    for (int64_t feature = 0; feature < features; feature++) {
        char *to = tile + feature * ROWS * size;
        run_into(runner, feature * job->rows + row, count, size, to);
        if (count < ROWS) memset(to + (size_t)count * size, 0, (size_t)(ROWS - count) * size);
    }
}

void mc_store_tile(const mc_network_job *job, const char *tile, int64_t features, int64_t row, int count) {
    int size = mc_dtypes[job->dtype].size;
    for (int64_t first = 0; first < features; first += MC_BLOCK)
        mc_cpu->move->by_size[size].transpose((char *)job->out + (row * features + first) * size, features,
                                              tile + first * ROWS * size, ROWS, count,
                                              (int)MC_MIN(MC_BLOCK, features - first));
}

void mc_map_tile(const mc_network_layer *layer, const mc_program *program, mc_runner *runner, char *to,
                 const char *from) {
    int size = mc_dtypes[mc_program_dtype(program)].size;
    int64_t total = layer->outputs * ROWS;
    for (int64_t start = 0; start < total; start += MC_BLOCK) {
        for (int n = 0; n < program->input_count; n++)
            if (program->inputs[n].data == layer->probe) mc_runner_supply(runner, n, from + start * size);
        run_into(runner, start, (int)MC_MIN(MC_BLOCK, total - start), size, to + start * size);
    }
}

mc_status mc_open_tile_runner(const mc_program *program, mc_runner **runner) {
    if (program->step_count == 0) return MC_OK;
    *runner = mc_runner_open(program, mc_shape_size(&program->shape));
    return *runner ? MC_OK : MC_ERR_MEMORY;
}

int64_t mc_prepare_tiles(mc_network_job *job) {
    int64_t products = 0;
    for (int n = 0; n < job->count; n++) {
        mc_network_layer *layer = &job->layers[n];
        layer->activation.shape = layer->slope.shape = (mc_shape){2, {layer->outputs, ROWS}};
        products += layer->inputs * layer->outputs * ROWS;
    }
    return ROWS * (1 + TASK_PRODUCTS / MC_MAX(products, 1));
}

static void run_tile(const mc_network_job *job, const workspace *own, int64_t row, int count) {
    char *tile = own->tile, *spare = own->spare;
    mc_load_tile(job, own->input, job->layers[0].inputs, row, count, tile);
    for (int n = 0; n < job->count; n++) {
        const mc_network_layer *layer = &job->layers[n];
        char *sums = spare;
        mc_cpu->network->layer[job->dtype](sums, tile, layer->weights, layer->bias, layer->outputs,
                                           layer->inputs);
        if (own->activations[n]) {
            mc_map_tile(layer, &layer->activation, own->activations[n], tile, sums);
        } else {
            spare = tile;
            tile = sums;
        }
    }
    mc_store_tile(job, tile, job->layers[job->count - 1].outputs, row, count);
}

static mc_status run_tiles(void *context, mc_tasks *tasks) {
    const network *net = context;
    const mc_network_job *job = net->job;
    size_t tile_bytes = (size_t)job->widest * ROWS * mc_dtypes[job->dtype].size;
    size_t list_bytes = job->count * sizeof(mc_runner *);
    mc_buffer scratch = {0};
    MC_TRY(mc_buffer_allocate(MC_CPU, 2 * tile_bytes + list_bytes, &scratch));
    char *memory = scratch.data;
    workspace own = {NULL, memset(memory + 2 * tile_bytes, 0, list_bytes), memory, memory + tile_bytes};

    mc_status status = mc_open_tile_runner(&job->input, &own.input);
    for (int n = 0; status == MC_OK && n < job->count; n++)
        status = mc_open_tile_runner(&job->layers[n].activation, &own.activations[n]);
    for (int64_t task; status == MC_OK && mc_next_task(tasks, &task);) {
        int64_t end = MC_MIN(job->rows, (task + 1) * net->task_rows);
        for (int64_t row = task * net->task_rows; row < end; row += ROWS)
            run_tile(job, &own, row, (int)MC_MIN(ROWS, end - row));
    }
    mc_record_free(own.input);
    for (int n = 0; n < job->count; n++)
        mc_record_free(own.activations[n]);
    mc_buffer_free(&scratch);
    return status;
}

static mc_status forward(mc_network_job *job) {
    mc_count_launch();
    network net = {job, mc_prepare_tiles(job)};
    return mc_parallel(mc_ceil_div(job->rows, net.task_rows), run_tiles, &net);
}

const mc_network_passes mc_cpu_network = {forward, mc_cpu_network_gradient, INT32_MAX};
