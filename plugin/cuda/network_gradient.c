/* A network's gradient on a GPU. Each block sums over its own tiles; then the blocks' totals are added in
 * float64. There are no atomics, so every run gives the same bits. */
#include "cuda/device.h"
#include "cuda/network.h"

enum {
    SHARED_BYTES = 48 << 10,
    MOST_BLOCKS = 528, /* as many as an H100 holds at once */
    MOST_NARROW_BLOCKS = MOST_BLOCKS / 2,
    MOST_NARROW_LAYERS = 4, /* whose values fit in the registers */
    INPUT_THREADS = 16
};

typedef struct {
    mc_gpu_network net;
    mc_network_gradient_launch launch;
    mc_source_text source; /* what follows the kinds */
    int64_t blocks;
    mc_buffer totals;
} gradient;

static void choose_tile(mc_gpu_network *net) {
    net->in_shared = true;
    mc_set_tile_rows(net, MC_NETWORK_THREADS);
    while (2 * net->request->widest * net->pitch * net->size > SHARED_BYTES)
        mc_set_tile_rows(net, net->rows / 2);
}

static mc_weight_share share_of(const mc_gpu_network *net, const mc_network_layer *layer) {
    int threads = 1, each = 1, columns = MC_THREAD_OUTPUTS;
    if (net->is_narrow) {
        while (columns < layer->inputs)
            columns *= 2;
        return (mc_weight_share){threads, each, columns};
    }
    while (threads < layer->inputs &&
           (threads < INPUT_THREADS || 2 * layer->outputs * threads <= MC_NETWORK_THREADS))
        threads *= 2;
    int span = threads;
    for (; span < layer->inputs && each * net->size < MC_VECTOR_BYTES; span *= 2)
        each *= 2;
    return (mc_weight_share){threads, each, (int)mc_ceil_div(layer->inputs, span) * span};
}

/* Gives the place of `count` more elements, if they are wanted. Each place is aligned for vectors. */
static int64_t reserve(int64_t *used, bool is_wanted, int64_t count) {
    if (!is_wanted) return -1;
    int64_t place = *used;
    *used += MC_PADDED_OUTPUTS(count);
    return place;
}

static void write_next(const mc_network_request *request, int next, mc_source_text *source) {
    mc_source_add(source, "static constexpr int NEXT_OUTPUTS = %d;\n",
                  next < request->count ? (int)request->layers[next].outputs : 0);
}

static mc_status add_layer(gradient *g, int n) {
    mc_gpu_network *net = &g->net;
    const mc_network_layer *layer = &net->request->layers[n];
    mc_weight_share share = share_of(net, layer);
    bool keeps_inputs = n >= net->request->lowest && n < net->request->count - 1;
    bool has_slope = layer->slope.step_count > 0;
    mc_layer_entry entry = {0};
    entry.transposed = mc_reserve_parameters(net, layer->outputs, layer->inputs);
    if (!net->is_narrow) {
        entry.inputs_kept = reserve(&g->launch.scratch_count, keeps_inputs, layer->inputs * net->pitch);
        entry.sums_kept =
            reserve(&g->launch.scratch_count, mc_slope_takes_sums(layer), layer->outputs * net->pitch);
    }
    entry.weight_totals =
        reserve(&g->launch.total_count, layer->weights_gradient, layer->outputs * share.columns);
    entry.bias_totals = reserve(&g->launch.total_count, layer->bias_gradient, layer->outputs);

    mc_source_text source = {0};
    write_next(net->request, n + 1, &source);
    mc_source_add(&source,
                  "static constexpr int INPUT_THREADS = %d, THREAD_INPUTS = %d, COLUMNS = %d;\n"
                  "static constexpr bool HAS_SLOPE = %d, SLOPE_TAKES_SUMS = %d;\nstruct slope {\n",
                  share.threads, share.each, share.columns, has_slope, mc_slope_takes_sums(layer));
    mc_status status = MC_OK;
    if (has_slope)
        status = mc_write_program(net, &layer->slope, layer->probe, &source, &entry.slope_arguments, NULL);
    mc_source_add(&source, "};\n");
    if (status == MC_OK) return mc_add_layer(net, n, entry, &source);
    mc_source_free(&source);
    return status;
}

/* The programs of the network's two ends. */
static mc_status write_ends(gradient *g) {
    mc_network_request *request = g->net.request;
    mc_source_add(&g->source, "constexpr bool WANTS_INPUT = %d;\nstruct entrance {\n", request->out != NULL);
    mc_write_share(&g->net, request->layers[0].inputs, &g->source);
    write_next(request, 0, &g->source);
    mc_source_add(&g->source, "};\nstruct incoming {\n");
    mc_program_merge_axes(&request->incoming, NULL);
    int64_t first_argument = 0;
    bool wide = false;
    MC_TRY(mc_write_program(&g->net, &request->incoming, NULL, &g->source, &first_argument, &wide));
    mc_source_add(&g->source, "};\n");
    g->launch.incoming = mc_grid_of(&request->incoming.shape, 1, wide);
    return MC_OK;
}

static mc_status allocate(gradient *g) {
    const mc_network_request *request = g->net.request;
    int64_t scratch_bytes = g->launch.scratch_count * g->net.size,
            total_bytes = g->launch.total_count * g->net.size;
    g->blocks =
        MC_MIN(mc_ceil_div(request->rows, g->net.rows), g->net.is_narrow ? MOST_NARROW_BLOCKS : MOST_BLOCKS);
    g->blocks =
        MC_MIN(g->blocks, mc_ceil_div(MC_NETWORK_SCRATCH_BYTES, MC_MAX(scratch_bytes + total_bytes, 1)));
    if (scratch_bytes > 0)
        MC_TRY(mc_buffer_allocate(request->device, (size_t)(g->blocks * scratch_bytes), &g->net.scratch));
    if (total_bytes == 0) return MC_OK;
    MC_TRY(mc_buffer_allocate(request->device, (size_t)(g->blocks * total_bytes), &g->totals));
    return mc_cuda_clear(request->device, g->totals.data, (size_t)(g->blocks * total_bytes));
}

static mc_status launch(gradient *g) {
    const mc_network_request *request = g->net.request;
    const char *ends = NULL;
    MC_TRY(mc_source_read(&g->source, &ends));
    mc_generated code = {.pack = 1};
    MC_TRY(mc_write_network(&g->net, &code));
    mc_source_add(&code.source, "%s", ends);
    g->launch.net = mc_network_launch_of(&g->net);
    g->launch.totals = g->totals.data;
    g->launch.lowest = request->lowest;
    mc_element_grid grid = mc_grid_of(&request->input.shape, 1, code.wide);
    const char *kernel = g->net.is_narrow ? "network/narrow_gradient" : "network/network_gradient";
    return mc_launch_generated((mc_launch){request->device, kernel, g->blocks, MC_NETWORK_THREADS}, &code,
                               &grid, &g->launch);
}

static mc_status add_totals(const gradient *g, int64_t place, void *out, int64_t inputs, int64_t outputs,
                            mc_weight_share share) {
    if (!out) return MC_OK;
    const mc_network_request *request = g->net.request;
    const char *first = (const char *)g->totals.data + place * g->net.size;
    mc_block_totals totals = {first, out, g->blocks, g->launch.total_count, (int)inputs, (int)outputs, share};
    mc_source_text preamble = {0};
    mc_source_add(&preamble, "typedef %s real_t;\n", mc_dtypes[request->dtype].c_type);
    int64_t blocks = mc_ceil_div(inputs * outputs * MC_WARP, MC_THREADS);
    return mc_cuda_launch((mc_launch){request->device, "network/network_totals", blocks, MC_THREADS},
                          &preamble, (void *[]){&totals});
}

static mc_status run(gradient *g) {
    mc_gpu_network *net = &g->net;
    const mc_network_request *request = net->request;
    if (!net->is_narrow) choose_tile(net);
    MC_TRY(write_ends(g));
    for (int n = 0; n < request->count; n++)
        MC_TRY(add_layer(g, n));
    MC_TRY(mc_upload_network(net));
    for (int n = request->out ? 0 : request->lowest + 1; n < request->count; n++) {
        const mc_network_layer *layer = &request->layers[n];
        mc_layer_packing packing = {layer->weights, NULL,          NULL, layer->outputs,
                                    layer->inputs,  layer->inputs, 1};
        MC_TRY(mc_pack_layer(net, net->entries[n].transposed, packing));
    }
    MC_TRY(allocate(g));
    MC_TRY(launch(g));
    for (int n = request->lowest; n < request->count; n++) {
        const mc_network_layer *layer = &request->layers[n];
        const mc_layer_entry *entry = &net->entries[n];
        MC_TRY(add_totals(g, entry->weight_totals, layer->weights_gradient, layer->inputs, layer->outputs,
                          share_of(net, layer)));
        MC_TRY(add_totals(g, entry->bias_totals, layer->bias_gradient, 1, layer->outputs,
                          (mc_weight_share){1, 1, 1}));
    }
    return MC_OK;
}

mc_status mc_cuda_network_gradient(mc_network_request *request) {
    gradient g = {0};
    mc_status status = mc_gpu_network_open(request, MOST_NARROW_LAYERS, &g.net);
    if (status == MC_OK) status = run(&g);
    mc_gpu_network_close(&g.net);
    mc_source_free(&g.source);
    mc_buffer_free(&g.totals);
    return status;
}
