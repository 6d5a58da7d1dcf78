/* A network's gradient on all threads. A tile of rows goes forward and then back while it is in the cache.
 * Each task has its own totals, in float64, and tasks do not depend on the thread count: so neither does the
 * result. */
#include "core/counters.h"
#include "core/memory.h"
#include "core/threads.h"
#include "cpu/network_tiles.h"

enum {
    ROWS = MC_NETWORK_ROWS,
    LEAST_TASK_ROWS = 4 * ROWS,
    KEPT_AT_ONCE = 12, /* so that their sums are still in L1 when they join the totals */
    FEW_TASKS = 8,
    MOST_TASKS = 64,
    TOTALS_BYTES = 64 << 20
};

/* A weight's gradient is a sum over rows. With one factor's tile turned, so that ROWS features lie along the
 * lanes, the layer loop computes it. The totals keep that form: a tile for each such group of features. */
typedef struct {
    bool turns_inputs, has_tanh_slope;
    int64_t turned, kept;          /* the widths of the two factors */
    int64_t weights, bias;         /* where their totals start */
    int64_t inputs, sums, results; /* where their tiles start, in features */
    int64_t transposed;            /* where those weights start */
} layer_plan;

typedef struct {
    const mc_network_request *request;
    int size; /* of an element */
    int64_t task_rows, tasks;
    int64_t total_count, features; /* of one task's totals, and of all layers' tiles */
    layer_plan *plans;
    mc_buffer totals, transposed;
} network;

typedef struct {
    mc_runner *activation, *slope;
} layer_runners;

typedef struct {
    mc_runner *input, *incoming;
    layer_runners *layers;
    char *tiles, *gradient, *spare, *turned;
    double *totals;
} workspace;

/* Of features. */
typedef struct {
    int64_t first, count;
} span;

static char *tile_at(const network *net, char *tiles, int64_t feature) {
    return tiles + feature * ROWS * net->size;
}

static double element(const network *net, const char *values, int64_t n) {
    return net->size == sizeof(float) ? ((const float *)values)[n] : ((const double *)values)[n];
}

static void set_element(const network *net, void *values, int64_t n, double value) {
    if (net->size == sizeof(float))
        ((float *)values)[n] = (float)value;
    else
        ((double *)values)[n] = value;
}

static int64_t place_of_weight(const layer_plan *plan, int64_t output, int64_t input) {
    int64_t turned = plan->turns_inputs ? input : output, kept = plan->turns_inputs ? output : input;
    return plan->weights + (turned / ROWS * plan->kept + kept) * ROWS + turned % ROWS;
}

/* Leaves out the rows whose gradient is zero, whatever their inputs. */
static void add_with_care(const network *net, const workspace *own, const layer_plan *plan, span across,
                          span down) {
    const char *inputs = tile_at(net, own->tiles, plan->inputs);
    for (int64_t kept = down.first; kept < down.first + down.count; kept++)
        for (int64_t turned = across.first; turned < across.first + across.count; turned++) {
            int64_t input = plan->turns_inputs ? turned : kept, output = plan->turns_inputs ? kept : turned;
            double sum = 0;
            for (int row = 0; row < ROWS; row++) {
                double gradient = element(net, own->gradient, output * ROWS + row);
                if (gradient != 0) sum += gradient * element(net, inputs, input * ROWS + row);
            }
            own->totals[place_of_weight(plan, output, input)] += sum;
        }
}

static void add_weights(const network *net, const workspace *own, const layer_plan *plan) {
    mc_dtype dtype = net->request->dtype;
    char *inputs = tile_at(net, own->tiles, plan->inputs);
    char *turned = plan->turns_inputs ? inputs : own->gradient,
         *kept = plan->turns_inputs ? own->gradient : inputs;
    for (int64_t first = 0; first < plan->turned; first += ROWS) {
        int count = (int)MC_MIN(ROWS, plan->turned - first);
        if (count < ROWS) memset(own->turned, 0, (size_t)ROWS * ROWS * net->size);
        mc_cpu->move->by_size[net->size].transpose(own->turned, ROWS, tile_at(net, turned, first), ROWS, ROWS,
                                                   count);
        for (int64_t done = 0; done < plan->kept; done += KEPT_AT_ONCE) {
            int64_t taken = MC_MIN(KEPT_AT_ONCE, plan->kept - done);
            mc_cpu->network->layer[dtype](own->spare, own->turned, tile_at(net, kept, done), NULL, taken,
                                          ROWS);
            double *totals = own->totals + plan->weights + first * plan->kept + done * ROWS;
            if (!mc_cpu->network->add_elements[dtype](totals, own->spare, taken))
                add_with_care(net, own, plan, (span){first, count}, (span){done, taken});
        }
    }
}

static void go_forward(const network *net, const workspace *own) {
    const mc_network_request *request = net->request;
    for (int n = 0; n < request->count; n++) {
        const mc_network_layer *layer = &request->layers[n];
        const layer_plan *plan = &net->plans[n];
        mc_runner *activation = own->layers[n].activation;
        if (!activation && n == request->count - 1) break;
        char *results = tile_at(net, own->tiles, plan->results);
        char *sums = !activation                 ? results
                     : layer->slope_takes_result ? own->spare
                                                 : tile_at(net, own->tiles, plan->sums);
        mc_cpu->network->layer[request->dtype](sums, tile_at(net, own->tiles, plan->inputs), layer->weights,
                                               layer->bias, layer->outputs, layer->inputs);
        if (activation) mc_activate_tile(layer, activation, results, sums);
    }
}

/* From the gradient of the layer's results, in `spare`, to that of its sums. */
static void pass_slope(const network *net, workspace *own, int n) {
    const mc_network_layer *layer = &net->request->layers[n];
    char *gradient = own->spare;
    own->spare = own->gradient;
    own->gradient = gradient;
    mc_runner *slope = own->layers[n].slope;
    if (!slope) return;
    const char *from =
        tile_at(net, own->tiles, layer->slope_takes_result ? net->plans[n].results : net->plans[n].sums);
    if (net->plans[n].has_tanh_slope) {
        mc_cpu->network->pass_tanh[net->request->dtype](gradient, from, layer->outputs);
        return;
    }
    int64_t total = layer->outputs * ROWS, block = mc_runner_block(slope);
    for (int64_t start = 0; start < total; start += block) {
        int count = (int)MC_MIN(block, total - start);
        char *part = gradient + start * net->size;
        mc_supply_probe(layer, &layer->slope, slope, from + start * net->size);
        mc_lanes factors[] = {{part, MC_LANES}, {mc_run(slope, start, count, NULL), MC_LANES}};
        mc_cpu->ops->of[net->request->dtype][MC_OP_MUL_OR_ZERO](part, factors, count);
    }
}

static void run_tile(const network *net, workspace *own, int64_t row, int count) {
    const mc_network_request *request = net->request;
    mc_load_tile(request, own->input, request->layers[0].inputs, row, count, own->tiles);
    go_forward(net, own);
    mc_load_tile(request, own->incoming, request->layers[request->count - 1].outputs, row, count, own->spare);
    for (int n = request->count - 1; n >= request->lowest; n--) {
        const mc_network_layer *layer = &request->layers[n];
        const layer_plan *plan = &net->plans[n];
        pass_slope(net, own, n);
        if (layer->bias_gradient)
            mc_cpu->network->add_rows[request->dtype](own->totals + plan->bias, own->gradient,
                                                      layer->outputs);
        if (layer->weights_gradient) add_weights(net, own, plan);
        if (n == request->lowest && !request->out) return;
        const char *transposed = (const char *)net->transposed.data + plan->transposed * net->size;
        mc_cpu->network->layer[request->dtype](own->spare, own->gradient, transposed, NULL, layer->inputs,
                                               layer->outputs);
    }
    mc_store_tile(request, own->spare, request->layers[0].inputs, row, count);
}

static mc_status open_runners(const mc_network_request *request, workspace *own) {
    MC_TRY(mc_open_tile_runner(&request->input, &own->input));
    MC_TRY(mc_open_tile_runner(&request->incoming, &own->incoming));
    for (int n = 0; n < request->count; n++) {
        MC_TRY(mc_open_tile_runner(&request->layers[n].activation, &own->layers[n].activation));
        MC_TRY(mc_open_tile_runner(&request->layers[n].slope, &own->layers[n].slope));
    }
    return MC_OK;
}

static mc_status run_tiles(void *context, mc_tasks *tasks) {
    const network *net = context;
    const mc_network_request *request = net->request;
    size_t tile_bytes = (size_t)(net->features + 2 * request->widest + ROWS) * ROWS * net->size;
    size_t list_bytes = request->count * sizeof(layer_runners);
    mc_buffer scratch = {0};
    MC_TRY(mc_buffer_allocate(MC_CPU, tile_bytes + list_bytes, &scratch));
    workspace own = {.layers = memset((char *)scratch.data + tile_bytes, 0, list_bytes),
                     .tiles = scratch.data};
    own.gradient = tile_at(net, own.tiles, net->features);
    own.spare = tile_at(net, own.gradient, request->widest);
    own.turned = tile_at(net, own.spare, request->widest);

    mc_status status = open_runners(request, &own);
    for (int64_t task; status == MC_OK && mc_next_task(tasks, &task);) {
        own.totals = (double *)net->totals.data + task * net->total_count;
        memset(own.totals, 0, net->total_count * sizeof(double));
        int64_t end = MC_MIN(request->rows, (task + 1) * net->task_rows);
        for (int64_t row = task * net->task_rows; row < end && !mc_tasks_stopped(tasks); row += ROWS)
            run_tile(net, &own, row, (int)MC_MIN(ROWS, end - row));
    }
    mc_record_free(own.input);
    mc_record_free(own.incoming);
    for (int n = 0; n < request->count; n++) {
        mc_record_free(own.layers[n].activation);
        mc_record_free(own.layers[n].slope);
    }
    mc_buffer_free(&scratch);
    return status;
}

static int64_t round_up_to_tiles(int64_t count) { return mc_ceil_div(count, ROWS) * ROWS; }

static bool is_operation(const mc_step *step, mc_op op) {
    return step->kind == MC_STEP_APPLY && step->op == (int)op;
}

/* Whether the slope is 1 - y * y of its probe. */
static bool has_tanh_slope(const network *net, const mc_network_layer *layer) {
    if (layer->slope.step_count == 0) return false;
    const mc_step *steps = layer->slope.steps, *last = &steps[layer->slope.step_count - 1];
    if (!is_operation(last, MC_OP_SUB)) return false;
    const mc_step *one = &steps[last->args[0]], *square = &steps[last->args[1]];
    if (!is_operation(square, MC_OP_MUL) || square->args[0] != square->args[1]) return false;
    const mc_step *y = &steps[square->args[0]];
    return one->kind == MC_STEP_CONSTANT && element(net, (const char *)&one->constant, 0) == 1 &&
           y->kind == MC_STEP_LOAD && layer->slope.inputs[y->args[0]].data == layer->probe;
}

/* Gives the number of weights. */
static int64_t plan_layers(network *net) {
    int64_t weight_count = 0;
    net->features = net->request->layers[0].inputs;
    for (int n = 0; n < net->request->count; n++) {
        const mc_network_layer *layer = &net->request->layers[n];
        layer_plan *plan = &net->plans[n];
        plan->turns_inputs = round_up_to_tiles(layer->inputs) * layer->outputs <=
                             round_up_to_tiles(layer->outputs) * layer->inputs;
        plan->has_tanh_slope = has_tanh_slope(net, layer);
        plan->turned = plan->turns_inputs ? layer->inputs : layer->outputs;
        plan->kept = plan->turns_inputs ? layer->outputs : layer->inputs;
        plan->weights = net->total_count;
        plan->bias =
            plan->weights + (layer->weights_gradient ? round_up_to_tiles(plan->turned) * plan->kept : 0);
        net->total_count = plan->bias + round_up_to_tiles(layer->outputs);
        plan->inputs = net->features - layer->inputs;
        plan->sums = net->features;
        plan->results = plan->sums + (mc_slope_takes_sums(layer) ? layer->outputs : 0);
        net->features = plan->results + layer->outputs;
        plan->transposed = weight_count;
        weight_count += layer->inputs * layer->outputs;
    }
    return weight_count;
}

static void deliver(const network *net) {
    double *totals = net->totals.data;
    for (int64_t task = 1; task < net->tasks; task++)
        for (int64_t n = 0; n < net->total_count; n++)
            totals[n] += totals[task * net->total_count + n];
    for (int n = 0; n < net->request->count; n++) {
        const mc_network_layer *layer = &net->request->layers[n];
        for (int64_t output = 0; output < layer->outputs; output++) {
            if (layer->bias_gradient)
                set_element(net, layer->bias_gradient, output, totals[net->plans[n].bias + output]);
            for (int64_t input = 0; layer->weights_gradient && input < layer->inputs; input++)
                set_element(net, layer->weights_gradient, output * layer->inputs + input,
                            totals[place_of_weight(&net->plans[n], output, input)]);
        }
    }
}

static mc_status run(network *net, int64_t least_rows) {
    const mc_network_request *request = net->request;
    MC_TRY(mc_buffer_allocate_items(plan_layers(net), net->size, &net->transposed));
    for (int n = 0; n < request->count; n++) {
        const mc_network_layer *layer = &request->layers[n];
        char *to = (char *)net->transposed.data + net->plans[n].transposed * net->size;
        mc_cpu->move->by_size[net->size].transpose(to, layer->outputs, layer->weights, layer->inputs,
                                                   (int)layer->inputs, (int)layer->outputs);
    }
    int64_t task_bytes = net->total_count * (int64_t)sizeof(double);
    int64_t most_tasks = MC_MIN(MOST_TASKS, MC_MAX(FEW_TASKS, TOTALS_BYTES / MC_MAX(task_bytes, 1)));
    net->task_rows = MC_MAX(least_rows, round_up_to_tiles(mc_ceil_div(request->rows, most_tasks)));
    net->tasks = mc_ceil_div(request->rows, net->task_rows);
    MC_TRY(mc_buffer_allocate_items(net->tasks, task_bytes, &net->totals));
    MC_TRY(mc_parallel(net->tasks, run_tiles, net));
    deliver(net);
    return MC_OK;
}

mc_status mc_cpu_network_gradient(mc_network_request *request) {
    mc_count_launch();
    int64_t least_rows = mc_prepare_tiles(request);
    network net = {request, mc_dtypes[request->dtype].size,
                   .plans = mc_record_allocate(request->count * sizeof(layer_plan))};
    if (!net.plans) return MC_ERR_MEMORY;
    mc_status status = run(&net, MC_MAX(least_rows, LEAST_TASK_ROWS));
    mc_record_free(net.plans);
    mc_buffer_free(&net.totals);
    mc_buffer_free(&net.transposed);
    return status;
}
