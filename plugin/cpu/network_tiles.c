#include "cpu/network_tiles.h"

#include "core/memory.h"

enum { ROWS = MC_NETWORK_ROWS, TASK_PRODUCTS = 1 << 22 };

static void run_into(mc_runner *runner, int64_t start, int count, int size, char *to) {
    const void *results = mc_run(runner, start, count, to);
    if (results != to) memcpy(to, results, (size_t)count * size);
}

void mc_load_tile(const mc_network_request *request, mc_runner *runner, int64_t features, int64_t row,
                  int count, char *tile) {
    int size = mc_dtypes[request->dtype].size;
    for (int64_t feature = 0; feature < features; feature++) {
        char *to = tile + feature * ROWS * size;
        run_into(runner, feature * request->rows + row, count, size, to);
        if (count < ROWS) memset(to + (size_t)count * size, 0, (size_t)(ROWS - count) * size);
    }
}

void mc_store_tile(const mc_network_request *request, const char *tile, int64_t features, int64_t row,
                   int count) {
    int size = mc_dtypes[request->dtype].size;
    for (int64_t first = 0; first < features; first += MC_BLOCK)
        mc_cpu->move->by_size[size].transpose((char *)request->out + (row * features + first) * size,
                                              features, tile + first * ROWS * size, ROWS, count,
                                              (int)MC_MIN(MC_BLOCK, features - first));
}

void mc_supply_probe(const mc_network_layer *layer, const mc_program *program, mc_runner *runner,
                     const char *elements) {
    for (int n = 0; n < program->input_count; n++)
        if (program->inputs[n].data == layer->probe) mc_runner_supply(runner, n, elements);
}

void mc_activate_tile(const mc_network_layer *layer, mc_runner *runner, char *to, const char *from) {
    int size = mc_dtypes[mc_program_dtype(&layer->activation)].size;
    int64_t total = layer->outputs * ROWS, block = mc_runner_block(runner);
    for (int64_t start = 0; start < total; start += block) {
        mc_supply_probe(layer, &layer->activation, runner, from + start * size);
        run_into(runner, start, (int)MC_MIN(block, total - start), size, to + start * size);
    }
}

mc_status mc_open_tile_runner(const mc_program *program, mc_runner **runner) {
    if (program->step_count == 0) return MC_OK;
    *runner = mc_runner_open(program, mc_shape_size(&program->shape));
    return *runner ? MC_OK : MC_ERR_MEMORY;
}

int64_t mc_prepare_tiles(mc_network_request *request) {
    int64_t products = 0;
    for (int n = 0; n < request->count; n++) {
        mc_network_layer *layer = &request->layers[n];
        layer->activation.shape = layer->slope.shape = (mc_shape){2, {layer->outputs, ROWS}};
        products += layer->inputs * layer->outputs * ROWS;
    }
    return ROWS * (1 + TASK_PRODUCTS / MC_MAX(products, 1));
}
