#include "core/devices.h"
#include "cuda/device.h"
#include "cuda/network.h"

enum { SHORT_ACTIVATION = 4 /* steps */, LANE_INPUTS = 16 /* that a vector of each lane covers */ };

/* A narrow network's kernels repeat each program for every register. */
enum { NARROW_WIDTH = 64, NARROW_ROWS = 64, NARROW_STEPS = 24, FEWEST_WEIGHTS = 1024 };

/* Whether warps can keep their rows in registers, and gain from the tensor cores. See fragments.cuh. */
static bool is_narrow(const mc_network_request *request) {
    if (request->dtype != MC_FLOAT32 || request->widest > NARROW_WIDTH ||
        mc_cuda_target_of(request->device).architecture != MC_FAST_TENSOR_ARCHITECTURE)
        return false;
    int64_t most_weights = 0;
    for (int n = 0; n < request->count; n++) {
        const mc_network_layer *layer = &request->layers[n];
        if (MC_MAX(layer->activation.step_count, layer->slope.step_count) > NARROW_STEPS ||
            layer->activation.intrinsic_count + layer->slope.intrinsic_count > 0)
            return false;
        most_weights = MC_MAX(most_weights, layer->inputs * layer->outputs);
    }
    return most_weights >= FEWEST_WEIGHTS;
}

mc_status mc_gpu_network_open(mc_network_request *request, int most_layers, mc_gpu_network *net) {
    *net = (mc_gpu_network){request, mc_dtypes[request->dtype].size,
                            .kinds = mc_record_allocate(request->count * sizeof(mc_source_text))};
    if (!net->kinds) return MC_ERR_MEMORY;
    memset(net->kinds, 0, request->count * sizeof(mc_source_text));
    MC_TRY(mc_cuda_open(request->device));
    if (request->count > most_layers || !is_narrow(request)) return MC_OK;
    net->is_narrow = net->in_shared = true;
    net->rows = NARROW_ROWS;
    net->pitch = NARROW_WIDTH;
    return MC_OK;
}

void mc_gpu_network_close(mc_gpu_network *net) {
    mc_source_free(&net->headers);
    for (int kind = 0; kind < net->kind_count; kind++)
        mc_source_free(&net->kinds[kind]);
    mc_record_free(net->kinds);
    mc_buffer_free(&net->host_table);
    mc_buffer_free(&net->table);
    mc_buffer_free(&net->parameters);
    mc_buffer_free(&net->scratch);
}

void mc_set_tile_rows(mc_gpu_network *net, int rows) {
    net->rows = rows;
    net->pitch = rows + MC_VECTOR_BYTES / net->size; /* spreads a row's features over the banks */
}

/* Each thread gets the smallest share with which one pass covers the outputs. */
void mc_write_share(const mc_gpu_network *net, int64_t outputs, mc_source_text *source) {
    int own_rows = MC_THREAD_ROW_BYTES / net->size, own_outputs = MC_THREAD_OUTPUTS;
    int pass = MC_NETWORK_THREADS / (net->rows / own_rows) * own_outputs;
    for (; pass / 2 >= outputs && own_rows > 1; pass /= 2)
        *(own_outputs > 1 ? &own_outputs : &own_rows) /= 2;
    mc_source_add(source,
                  "static constexpr count_t OUTPUTS = %lld;\n"
                  "static constexpr int THREAD_ROWS = %d, THREAD_OUTPUTS = %d;\n",
                  (long long)outputs, own_rows, own_outputs);
}

/* Finds the kind with this source, or adds it. */
static mc_status find_kind(mc_gpu_network *net, mc_source_text *source, int64_t *kind) {
    const char *wanted = NULL, *known = NULL;
    MC_TRY(mc_source_read(source, &wanted));
    for (*kind = 0; *kind < net->kind_count; ++*kind) {
        MC_TRY(mc_source_read(&net->kinds[*kind], &known));
        if (strcmp(known, wanted) == 0) return MC_OK;
    }
    mc_source_add(&net->kinds[net->kind_count++], "%s", wanted);
    return MC_OK;
}

static mc_status add_arguments(mc_gpu_network *net, const mc_generated *code) {
    size_t used = net->request->count * sizeof(mc_layer_entry) + net->argument_count * sizeof(uint64_t);
    size_t bytes = code->argument_count * sizeof(uint64_t);
    MC_TRY(mc_buffer_reserve(&net->host_table, used + bytes));
    net->entries = net->host_table.data;
    memcpy((char *)net->host_table.data + used, code->arguments, bytes);
    net->argument_count += code->argument_count;
    return MC_OK;
}

mc_status mc_write_program(mc_gpu_network *net, const mc_program *program, const void *probe,
                           mc_source_text *source, int64_t *arguments, bool *wide) {
    mc_generated code = {.pack = 1, .supplied = probe, .headers = &net->headers, .way = MC_COMPILED};
    MC_TRY(mc_generate(program, &code));
    *arguments = net->argument_count;
    if (wide) *wide = code.wide;
    const char *text = NULL;
    mc_status status = mc_source_read(&code.source, &text);
    if (status == MC_OK) mc_source_add(source, "%s", text);
    if (status == MC_OK) status = add_arguments(net, &code);
    mc_source_free(&code.source);
    mc_record_free(code.arguments);
    return status;
}

static int64_t lane_inputs(const mc_gpu_network *net, int64_t inputs) {
    return net->is_narrow ? mc_ceil_div(inputs, LANE_INPUTS) * LANE_INPUTS : 0;
}

int64_t mc_reserve_parameters(mc_gpu_network *net, int64_t inputs, int64_t outputs) {
    int64_t place = net->parameter_count;
    net->parameter_count +=
        mc_lane_weights_place(inputs, outputs) + lane_inputs(net, inputs) * MC_PADDED_OUTPUTS(outputs);
    return place;
}

mc_status mc_add_layer(mc_gpu_network *net, int n, mc_layer_entry entry, mc_source_text *source) {
    const mc_network_layer *layer = &net->request->layers[n];
    mc_step load = {MC_STEP_LOAD, net->request->dtype};
    mc_program_input sums = {layer->weights, net->request->dtype};
    mc_program identity = {net->request->device, {1, {layer->outputs}}, 1, 1,
                           .steps = &load,       .inputs = &sums};
    bool activates = layer->activation.step_count > 0;
    mc_write_share(net, layer->outputs, source);
    mc_source_add(source, "static constexpr count_t INPUTS = %lld;\nstatic constexpr int IS_SHORT = %d;\n",
                  (long long)layer->inputs, layer->activation.step_count <= SHORT_ACTIVATION);
    entry.parameters = mc_reserve_parameters(net, layer->inputs, layer->outputs);
    mc_status status = mc_write_program(net, activates ? &layer->activation : &identity,
                                        activates ? layer->probe : sums.data, source, &entry.arguments, NULL);
    if (status == MC_OK) status = find_kind(net, source, &entry.kind);
    if (status == MC_OK) net->entries[n] = entry;
    mc_source_free(source);
    return status;
}

mc_status mc_pack_layer(const mc_gpu_network *net, int64_t place, mc_layer_packing packing) {
    packing.packed = (char *)net->parameters.data + place * net->size;
    packing.lane_inputs = lane_inputs(net, packing.inputs);
    mc_source_text preamble = {0};
    mc_source_add(&preamble, "typedef %s real_t;\n", mc_dtypes[net->request->dtype].c_type);
    int64_t blocks = mc_ceil_div(
        (MC_MAX(packing.inputs, packing.lane_inputs) + 1) * MC_PADDED_OUTPUTS(packing.outputs), MC_THREADS);
    return mc_cuda_launch((mc_launch){net->request->device, "network/pack_layer", blocks, MC_THREADS},
                          &preamble, (void *[]){&packing});
}

mc_status mc_upload_network(mc_gpu_network *net) {
    const mc_network_request *request = net->request;
    size_t bytes = request->count * sizeof(mc_layer_entry) + net->argument_count * sizeof(uint64_t);
    MC_TRY(mc_buffer_allocate(request->device, bytes, &net->table));
    MC_TRY(mc_copy_bytes(request->device, net->table.data, MC_CPU, net->host_table.data, bytes));
    MC_TRY(mc_buffer_allocate(request->device, (size_t)net->parameter_count * net->size, &net->parameters));
    for (int n = 0; n < request->count; n++) {
        const mc_network_layer *layer = &request->layers[n];
        mc_layer_packing packing = {layer->weights, layer->bias, NULL,         layer->inputs,
                                    layer->outputs, 1,           layer->inputs};
        MC_TRY(mc_pack_layer(net, net->entries[n].parameters, packing));
    }
    return MC_OK;
}

/* A narrow network's kernels have the table of layers in their source. */
static void write_entries(const mc_gpu_network *net, mc_source_text *source) {
    mc_source_add(source, "constexpr int LAYERS = %d, LOWEST = %d;\ntemplate <int N> struct layer;\n",
                  net->request->count, net->request->lowest);
    for (int n = 0; n < net->request->count; n++) {
        const mc_layer_entry *entry = &net->entries[n];
        mc_source_add(source,
                      "template <> struct layer<%d> : kind%d {\n"
                      "static constexpr int PARAMETERS = %d, ARGUMENTS = %d, TRANSPOSED = %d, "
                      "SLOPE_ARGUMENTS = %d, WEIGHT_TOTALS = %d, BIAS_TOTALS = %d;\n};\n",
                      n, (int)entry->kind, (int)entry->parameters, (int)entry->arguments,
                      (int)entry->transposed, (int)entry->slope_arguments, (int)entry->weight_totals,
                      (int)entry->bias_totals);
    }
}

mc_status mc_write_network(mc_gpu_network *net, mc_generated *code) {
    mc_network_request *request = net->request;
    mc_program_merge_axes(&request->input, NULL);
    const char *headers = NULL;
    MC_TRY(mc_source_read(&net->headers, &headers));
    code->way = MC_COMPILED;
    MC_TRY(mc_generate(&request->input, code));
    mc_source_text *source = &code->source;
    mc_source_add(source, "%s", headers);
    mc_source_add(source,
                  "typedef result_t real_t;\ntypedef int%d_t count_t;\n"
                  "constexpr int ROWS = %d, PITCH = %d, IN_SHARED = %d;\n"
                  "constexpr count_t WIDEST = %lld, INPUTS = %lld, OUTPUTS = %lld;\n",
                  net->in_shared ? 32 : 64, net->rows, net->pitch, net->in_shared, (long long)request->widest,
                  (long long)request->layers[0].inputs,
                  (long long)request->layers[request->count - 1].outputs);
    for (int kind = 0; kind < net->kind_count; kind++) {
        const char *text = "";
        source->failed |= mc_source_read(&net->kinds[kind], &text) != MC_OK;
        mc_source_add(source, "struct kind%d {\n%s};\n", kind, source->failed ? "" : text);
    }
    mc_source_add(source, "#define KINDS(X)");
    for (int kind = 0; kind < net->kind_count; kind++)
        mc_source_add(source, " X(%d)", kind);
    mc_source_add(source, "\n");
    if (net->is_narrow) write_entries(net, source);
    return MC_OK;
}

mc_network_launch mc_network_launch_of(const mc_gpu_network *net) {
    const mc_network_request *request = net->request;
    const mc_layer_entry *entries = net->table.data;
    const uint64_t *arguments = (const uint64_t *)(entries + request->count);
    return (mc_network_launch){entries,      net->parameters.data, arguments,     net->scratch.data,
                               request->out, request->rows,        request->count};
}
