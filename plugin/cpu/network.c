/* Networks on all threads. A tile of rows goes through every layer while it is in the cache. */
#include "cpu/network_tiles.h"

#include "core/counters.h"
#include "core/memory.h"
#include "core/threads.h"
#include "network/devices.h"

enum { ROWS = MC_NETWORK_ROWS };

typedef struct {
    const mc_network_request *request;
    int64_t task_rows;
} network;

typedef struct {
    mc_runner *input, **activations;
    char *tile, *spare;
} workspace;

static void run_tile(const mc_network_request *request, const workspace *own, int64_t row, int count) {
    char *tile = own->tile, *spare = own->spare;
    mc_load_tile(request, own->input, request->layers[0].inputs, row, count, tile);
    for (int n = 0; n < request->count; n++) {
        const mc_network_layer *layer = &request->layers[n];
        char *sums = spare;
        mc_cpu->network->layer[request->dtype](sums, tile, layer->weights, layer->bias, layer->outputs,
                                               layer->inputs);
        if (own->activations[n]) {
            mc_activate_tile(layer, own->activations[n], tile, sums);
        } else {
            spare = tile;
            tile = sums;
        }
    }
    mc_store_tile(request, tile, request->layers[request->count - 1].outputs, row, count);
}

static mc_status run_tiles(void *context, mc_tasks *tasks) {
    const network *net = context;
    const mc_network_request *request = net->request;
    size_t tile_bytes = (size_t)request->widest * ROWS * mc_dtypes[request->dtype].size;
    size_t list_bytes = request->count * sizeof(mc_runner *);
    mc_buffer scratch = {0};
    MC_TRY(mc_buffer_allocate(MC_CPU, 2 * tile_bytes + list_bytes, &scratch));
    char *memory = scratch.data;
    workspace own = {NULL, memset(memory + 2 * tile_bytes, 0, list_bytes), memory, memory + tile_bytes};

    mc_status status = mc_open_tile_runner(&request->input, &own.input);
    for (int n = 0; status == MC_OK && n < request->count; n++)
        status = mc_open_tile_runner(&request->layers[n].activation, &own.activations[n]);
    for (int64_t task; status == MC_OK && mc_next_task(tasks, &task);) {
        int64_t end = MC_MIN(request->rows, (task + 1) * net->task_rows);
        for (int64_t row = task * net->task_rows; row < end; row += ROWS)
            run_tile(request, &own, row, (int)MC_MIN(ROWS, end - row));
    }
    mc_record_free(own.input);
    for (int n = 0; n < request->count; n++)
        mc_record_free(own.activations[n]);
    mc_buffer_free(&scratch);
    return status;
}

static mc_status forward(mc_network_request *request) {
    mc_count_launch();
    network net = {request, mc_prepare_tiles(request)};
    return mc_parallel(mc_ceil_div(request->rows, net.task_rows), run_tiles, &net);
}

const mc_network_table mc_cpu_network = {forward, mc_cpu_network_gradient, INT32_MAX};
