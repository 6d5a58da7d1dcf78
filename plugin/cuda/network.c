/* Networks on a GPU: one kernel, specialised by the widths and the activations. */
#include "cuda/network.h"
#include "network/devices.h"

enum {
    SHARED_BYTES = MC_NETWORK_THREADS * MC_THREAD_OUTPUTS * MC_THREAD_ROW_BYTES, /* what one pass computes */
    MOST_SCRATCH_BLOCKS = 512,
    MOST_NARROW_LAYERS = 6 /* each has its own code */
};

static void choose_tile(mc_gpu_network *net) {
    int64_t row_bytes = net->request->widest * net->size;
    int fewest = MC_THREAD_ROW_BYTES / net->size;
    net->in_shared = fewest * row_bytes <= SHARED_BYTES;
    int rows = net->in_shared ? MC_NETWORK_THREADS : 4 * fewest;
    while (net->in_shared && rows * row_bytes > SHARED_BYTES)
        rows /= 2;
    mc_set_tile_rows(net, rows);
}

static mc_status run(mc_gpu_network *net) {
    mc_network_request *request = net->request;
    if (!net->is_narrow) choose_tile(net);
    for (int n = 0; n < request->count; n++)
        MC_TRY(mc_add_layer(net, n, (mc_layer_entry){0}, &(mc_source_text){0}));
    MC_TRY(mc_upload_network(net));

    int64_t blocks = MC_MIN(mc_ceil_div(request->rows, net->rows), INT32_MAX);
    if (!net->in_shared) {
        int64_t block_bytes = 2 * request->widest * net->pitch * net->size;
        blocks =
            MC_MIN(MC_MIN(blocks, MOST_SCRATCH_BLOCKS), mc_ceil_div(MC_NETWORK_SCRATCH_BYTES, block_bytes));
        MC_TRY(mc_buffer_allocate(request->device, (size_t)(blocks * block_bytes), &net->scratch));
    }
    mc_generated code = {.pack = 1};
    MC_TRY(mc_write_network(net, &code));
    mc_network_launch shared = mc_network_launch_of(net);
    mc_element_grid grid = mc_grid_of(&request->input.shape, 1, code.wide);
    const char *kernel = net->is_narrow ? "network/narrow_network" : "network/network";
    return mc_launch_generated((mc_launch){request->device, kernel, blocks, MC_NETWORK_THREADS}, &code, &grid,
                               &shared);
}

static mc_status forward(mc_network_request *request) {
    mc_gpu_network net;
    mc_status status = mc_gpu_network_open(request, MOST_NARROW_LAYERS, &net);
    if (status == MC_OK) status = run(&net);
    mc_gpu_network_close(&net);
    return status;
}

const mc_network_table mc_cuda_network = {forward, mc_cuda_network_gradient, MC_WIDEST_GRADIENT};
