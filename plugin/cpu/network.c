/* Networks on all threads. A tile of rows goes through every layer while it is in the cache. */
#include "core/backend.h"
#include "core/memory.h"
#include "core/threads.h"
#include "cpu/isa.h"
#include "cpu/runner.h"

enum { ROWS = MC_NETWORK_ROWS, TASK_PRODUCTS = 1 << 22 };

typedef struct {
    const mc_network_job *job;
    int size; /* of an element */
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

static void load(const network *net, const workspace *own, int64_t row, int count) {
    for (int64_t feature = 0; feature < net->job->layers[0].inputs; feature++) {
        char *to = own->tile + feature * ROWS * net->size;
        run_into(own->input, feature * net->job->rows + row, count, net->size, to);
        if (count < ROWS) memset(to + (size_t)count * net->size, 0, (size_t)(ROWS - count) * net->size);
    }
}

static void activate(const mc_network_layer *layer, mc_runner *runner, int size, char *to, const char *sums) {
    int64_t total = layer->outputs * ROWS;
    for (int64_t start = 0; start < total; start += MC_BLOCK) {
        for (int n = 0; n < layer->activation.input_count; n++)
            if (layer->activation.inputs[n].data == layer->probe)
                mc_runner_supply(runner, n, sums + start * size);
        run_into(runner, start, (int)MC_MIN(MC_BLOCK, total - start), size, to + start * size);
    }
}

static void run_tile(const network *net, const workspace *own, int64_t row, int count) {
    const mc_network_job *job = net->job;
    char *tile = own->tile, *spare = own->spare;
    load(net, own, row, count);
    for (int n = 0; n < job->count; n++) {
        const mc_network_layer *layer = &job->layers[n];
        char *sums = spare;
        mc_cpu->network->layer[job->dtype](sums, tile, layer->weights, layer->bias, layer->outputs,
                                           layer->inputs);
        if (own->activations[n]) {
            activate(layer, own->activations[n], net->size, tile, sums);
        } else {
            spare = tile;
            tile = sums;
        }
    }
    int64_t outputs = job->layers[job->count - 1].outputs;
    for (int64_t first = 0; first < outputs; first += MC_BLOCK)
        mc_cpu->move->by_size[net->size].transpose((char *)job->out + (row * outputs + first) * net->size,
                                                   outputs, tile + first * ROWS * net->size, ROWS, count,
                                                   (int)MC_MIN(MC_BLOCK, outputs - first));
}

static mc_status open_runners(const mc_network_job *job, workspace *own) {
    own->input = mc_runner_open(&job->input, ROWS);
    if (!own->input) return MC_ERR_MEMORY;
    for (int n = 0; n < job->count; n++) {
        if (job->layers[n].activation.step_count == 0) continue;
        own->activations[n] = mc_runner_open(&job->layers[n].activation, job->layers[n].outputs * ROWS);
        if (!own->activations[n]) return MC_ERR_MEMORY;
    }
    return MC_OK;
}

static mc_status run_tiles(void *context, mc_tasks *tasks) {
    const network *net = context;
    const mc_network_job *job = net->job;
    size_t tile_bytes = (size_t)job->widest * ROWS * net->size, list_bytes = job->count * sizeof(mc_runner *);
    mc_buffer scratch = {0};
    MC_TRY(mc_buffer_allocate(MC_CPU, 2 * tile_bytes + list_bytes, &scratch));
    char *memory = scratch.data;
    workspace own = {NULL, memset(memory + 2 * tile_bytes, 0, list_bytes), memory, memory + tile_bytes};

    mc_status status = open_runners(job, &own);
    for (int64_t task; status == MC_OK && mc_next_task(tasks, &task);) {
        int64_t end = MC_MIN(job->rows, (task + 1) * net->task_rows);
        for (int64_t row = task * net->task_rows; row < end; row += ROWS)
            run_tile(net, &own, row, (int)MC_MIN(ROWS, end - row));
    }
    mc_record_free(own.input);
    for (int n = 0; n < job->count; n++)
        mc_record_free(own.activations[n]);
    mc_buffer_free(&scratch);
    return status;
}

mc_status mc_cpu_network(mc_network_job *job) {
    mc_count_launch();
    int64_t products = 0;
    for (int n = 0; n < job->count; n++) {
        mc_network_layer *layer = &job->layers[n];
        layer->activation.shape = (mc_shape){2, {layer->outputs, ROWS}};
        products += layer->inputs * layer->outputs * ROWS;
    }
    network net = {job, mc_dtypes[job->dtype].size, ROWS * (1 + TASK_PRODUCTS / MC_MAX(products, 1))};
    return mc_parallel(mc_ceil_div(job->rows, net.task_rows), run_tiles, &net);
}
