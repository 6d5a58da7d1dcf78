/* Networks on a GPU: one kernel, specialised by the widths and the activations. */
#include "common/network.h"
#include "core/backend.h"
#include "core/memory.h"
#include "cuda/generate.h"

enum {
    VECTOR_BYTES = 16,
    THREAD_ROW_BYTES = 2 * VECTOR_BYTES,
    SHARED_BYTES = MC_NETWORK_THREADS * MC_THREAD_OUTPUTS * THREAD_ROW_BYTES, /* what one pass computes */
    SCRATCH_BYTES = 256 << 20,
    MOST_SCRATCH_BLOCKS = 512,
    SHORT_ACTIVATION = 4 /* steps */
};

typedef struct {
    mc_network_job *job;
    int size; /* of an element */
    int rows, pitch;
    bool in_shared;
    mc_layer_entry *entries;
    mc_text *kinds;
    int kind_count;
    int64_t parameter_count, argument_count;
    mc_buffer host_table; /* the entries, then the activations' arguments */
    mc_buffer table, parameters, scratch;
} network;

static void choose_tile(network *net) {
    int64_t row_bytes = net->job->widest * net->size;
    int fewest = THREAD_ROW_BYTES / net->size;
    net->in_shared = fewest * row_bytes <= SHARED_BYTES;
    net->rows = net->in_shared ? MC_NETWORK_THREADS : 4 * fewest;
    while (net->in_shared && net->rows * row_bytes > SHARED_BYTES)
        net->rows /= 2;
    net->pitch = net->rows + VECTOR_BYTES / net->size; /* spreads a row's features over the banks */
}

/* Each thread gets the smallest share with which one pass covers the layer. */
static void write_shape(const network *net, const mc_network_layer *layer, mc_text *text) {
    int rows = THREAD_ROW_BYTES / net->size, outputs = MC_THREAD_OUTPUTS;
    int pass = MC_NETWORK_THREADS / (net->rows / rows) * outputs;
    for (; pass / 2 >= layer->outputs && rows > 1; pass /= 2)
        *(outputs > 1 ? &outputs : &rows) /= 2;
    mc_text_add(text,
                "static constexpr count_t INPUTS = %lld, OUTPUTS = %lld;\n"
                "static constexpr int THREAD_ROWS = %d, THREAD_OUTPUTS = %d, IS_SHORT = %d;\n",
                (long long)layer->inputs, (long long)layer->outputs, rows, outputs,
                layer->activation.step_count <= SHORT_ACTIVATION);
}

/* Finds the kind with this source, or adds it. */
static mc_status find_kind(network *net, mc_text *source, int64_t *kind) {
    const char *wanted = NULL, *known = NULL;
    MC_TRY(mc_text_read(source, &wanted));
    for (*kind = 0; *kind < net->kind_count; ++*kind) {
        MC_TRY(mc_text_read(&net->kinds[*kind], &known));
        if (strcmp(known, wanted) == 0) return MC_OK;
    }
    mc_text_add(&net->kinds[net->kind_count++], "%s", wanted);
    return MC_OK;
}

static mc_status add_arguments(network *net, const mc_generated *code) {
    size_t used = net->job->count * sizeof(mc_layer_entry) + net->argument_count * sizeof(uint64_t);
    size_t bytes = code->argument_count * sizeof(uint64_t);
    MC_TRY(mc_buffer_reserve(&net->host_table, used + bytes));
    net->entries = net->host_table.data;
    memcpy((char *)net->host_table.data + used, code->arguments, bytes);
    net->argument_count += code->argument_count;
    return MC_OK;
}

static mc_status add_layer(network *net, int n) {
    const mc_network_layer *layer = &net->job->layers[n];
    mc_step load = {MC_STEP_LOAD, net->job->dtype};
    mc_input sums = {layer->weights, net->job->dtype};
    mc_program identity = {net->job->device, {1, {layer->outputs}}, 1, 1, .steps = &load, .inputs = &sums};
    bool activates = layer->activation.step_count > 0;
    mc_generated code = {.pack = 1, .supplied = activates ? layer->probe : sums.data};
    MC_TRY(mc_generate(activates ? &layer->activation : &identity, &code));
    write_shape(net, layer, &code.source);

    mc_layer_entry entry = {0, net->parameter_count, net->argument_count};
    net->parameter_count += (layer->inputs + 1) * MC_PADDED_OUTPUTS(layer->outputs);
    mc_status status = find_kind(net, &code.source, &entry.kind);
    if (status == MC_OK) status = add_arguments(net, &code);
    if (status == MC_OK) net->entries[n] = entry;
    mc_text_free(&code.source);
    mc_record_free(code.arguments);
    return status;
}

static mc_status pack_layer(const network *net, int n) {
    const mc_network_layer *layer = &net->job->layers[n];
    char *packed = (char *)net->parameters.data + net->entries[n].parameters * net->size;
    mc_layer_packing packing = {layer->weights, layer->bias, packed, layer->inputs, layer->outputs};
    mc_text preamble = {0};
    mc_text_add(&preamble, "typedef %s real_t;\n", mc_dtypes[net->job->dtype].c_type);
    int64_t blocks = mc_ceil_div((layer->inputs + 1) * MC_PADDED_OUTPUTS(layer->outputs), MC_THREADS);
    return mc_cuda_launch((mc_launch){net->job->device, "pack_layer", blocks, MC_THREADS}, &preamble,
                          (void *[]){&packing});
}

static mc_status upload(network *net) {
    const mc_network_job *job = net->job;
    for (int n = 0; n < job->count; n++)
        MC_TRY(add_layer(net, n));
    size_t bytes = job->count * sizeof(mc_layer_entry) + net->argument_count * sizeof(uint64_t);
    MC_TRY(mc_buffer_allocate(job->device, bytes, &net->table));
    MC_TRY(mc_copy_bytes(job->device, net->table.data, MC_CPU, net->host_table.data, bytes));
    MC_TRY(mc_buffer_allocate(job->device, (size_t)net->parameter_count * net->size, &net->parameters));
    for (int n = 0; n < job->count; n++)
        MC_TRY(pack_layer(net, n));
    return MC_OK;
}

static void write_network(const network *net, mc_text *source) {
    const mc_network_job *job = net->job;
    mc_text_add(source,
                "typedef result_t real_t;\ntypedef int%d_t count_t;\n"
                "constexpr int ROWS = %d, PITCH = %d, IN_SHARED = %d;\n"
                "constexpr count_t WIDEST = %lld, INPUTS = %lld, OUTPUTS = %lld;\n",
                net->in_shared ? 32 : 64, net->rows, net->pitch, net->in_shared, (long long)job->widest,
                (long long)job->layers[0].inputs, (long long)job->layers[job->count - 1].outputs);
    for (int kind = 0; kind < net->kind_count; kind++) {
        const char *text = "";
        source->failed |= mc_text_read(&net->kinds[kind], &text) != MC_OK;
        mc_text_add(source, "struct kind%d {\n%s};\n", kind, source->failed ? "" : text);
    }
    mc_text_add(source, "#define KINDS(X)");
    for (int kind = 0; kind < net->kind_count; kind++)
        mc_text_add(source, " X(%d)", kind);
    mc_text_add(source, "\n");
}

static mc_status launch(network *net) {
    mc_network_job *job = net->job;
    int64_t blocks = MC_MIN(mc_ceil_div(job->rows, net->rows), INT32_MAX);
    if (!net->in_shared) {
        int64_t block_bytes = 2 * job->widest * net->pitch * net->size;
        blocks = MC_MIN(MC_MIN(blocks, MOST_SCRATCH_BLOCKS), mc_ceil_div(SCRATCH_BYTES, block_bytes));
        MC_TRY(mc_buffer_allocate(job->device, (size_t)(blocks * block_bytes), &net->scratch));
    }
    mc_program_merge_axes(&job->input, NULL);
    mc_generated code = {.pack = 1};
    MC_TRY(mc_generate(&job->input, &code));
    write_network(net, &code.source);

    const mc_layer_entry *entries = net->table.data;
    mc_network_launch shared = {entries,
                                net->parameters.data,
                                (const uint64_t *)(entries + job->count),
                                net->scratch.data,
                                job->out,
                                job->rows,
                                job->count};
    mc_grid grid = mc_grid_of(&job->input.shape, 1, code.wide);
    return mc_launch_generated((mc_launch){job->device, "network", blocks, MC_NETWORK_THREADS}, &code, &grid,
                               &shared);
}

mc_status mc_cuda_network(mc_network_job *job) {
    network net = {job, mc_dtypes[job->dtype].size};
    choose_tile(&net);
    net.kinds = mc_record_allocate(job->count * sizeof(mc_text));
    if (!net.kinds) return MC_ERR_MEMORY;
    memset(net.kinds, 0, job->count * sizeof(mc_text));

    mc_status status = upload(&net);
    if (status == MC_OK) status = launch(&net);

    for (int kind = 0; kind < net.kind_count; kind++)
        mc_text_free(&net.kinds[kind]);
    mc_record_free(net.kinds);
    mc_buffer_free(&net.host_table);
    mc_buffer_free(&net.table);
    mc_buffer_free(&net.parameters);
    mc_buffer_free(&net.scratch);
    return status;
}
