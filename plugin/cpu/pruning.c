/* Computes bricks, each by its own tape, through the loops that arrays use. */
#include "core/counters.h"
#include "core/threads.h"
#include "cpu/isa.h"
#include "surface/pruning/pruning_devices.h"

enum {
    TASK_BRICKS = 16,
    SIDE = MC_BRICK_SIDE,
    PLANE = SIDE * SIDE,
    ALIGNMENT = 64,
    /* The extra line keeps blocks from falling on the same cache sets. */
    BLOCK_BYTES = MC_BRICK_SAMPLES * sizeof(mc_element) + ALIGNMENT
};

typedef struct {
    mc_dtype dtype;
    const mc_tape *tape;
    const mc_brick_sampling *request;
} sampling;

/* One thread's state. */
typedef struct {
    const mc_tape *tape;
    char *blocks;  /* one for each result of a call, and then one for each register */
    int *advances; /* of the registers */
    int64_t at[3][SIDE];
    mc_intrinsic_block call;
} sampler;

static char *block_of(const sampler *s, int home) {
    return s->blocks + (size_t)(MC_INTRINSIC_RESULTS + home) * BLOCK_BYTES;
}

/* Rows and planes that repeat are copied. */
MC_INLINE void load_sized(const sampler *s, const mc_tape_input *input, char *out, const size_t size) {
    const int64_t *strides = input->strides;
    for (size_t i = 0; i < SIDE; i++) {
        char *plane = out + i * PLANE * size;
        if (i > 0 && !strides[0]) {
            memcpy(plane, out, PLANE * size);
            continue;
        }
        for (size_t j = 0; j < SIDE; j++) {
            char *row = plane + j * SIDE * size;
            const char *from =
                (const char *)input->data +
                (input->offset + s->at[0][i] * strides[0] + s->at[1][j] * strides[1]) * (int64_t)size;
            if (j > 0 && !strides[1]) {
                memcpy(row, plane, SIDE * size);
            } else if (!strides[2]) {
                mc_element element;
                memcpy(&element, from, size);
                MC_UNROLL
                for (size_t k = 0; k < SIDE; k++)
                    memcpy(row + k * size, &element, size);
            } else {
                for (size_t k = 0; k < SIDE; k++)
                    memcpy(row + k * size, from + s->at[2][k] * strides[2] * (int64_t)size, size);
            }
        }
    }
}

static int load(const sampler *s, const mc_tape_input *input, int size, char *out) {
    if (!input->strides[0] && !input->strides[1] && !input->strides[2]) {
        mc_cpu->move->by_size[size].copy(out, 1, (const char *)input->data + input->offset * size, 0,
                                         MC_LANES);
        return 0;
    }
    switch (size) {
    case 1: load_sized(s, input, out, 1); break;
    case 2: load_sized(s, input, out, 2); break;
    case 4: load_sized(s, input, out, 4); break;
    default: load_sized(s, input, out, 8);
    }
    return MC_LANES;
}

static int count_from(const sampler *s, const mc_tape_input *input, int64_t *out) {
    const int64_t *strides = input->strides;
    int64_t along[SIDE];
    for (int k = 0; k < SIDE; k++)
        along[k] = input->offset + s->at[2][k] * strides[2];
    for (int row = 0; row < PLANE; row++)
        for (int k = 0; k < SIDE; k++)
            *out++ = s->at[0][row / SIDE] * strides[0] + s->at[1][row % SIDE] * strides[1] + along[k];
    return MC_LANES;
}

static int make_call(sampler *s, const mc_tape_entry *entry, const mc_tape_entry *end) {
    const mc_tape_call *call = &s->tape->calls[entry->args[1]];
    const mc_intrinsic *intrinsic = call->intrinsic;
    int advance = 0;
    for (int n = 0; n < intrinsic->operands; n++)
        advance |= s->call.steps[n] * MC_LANES;
    s->call.count = advance ? MC_BRICK_SAMPLES : 1;
    memset(s->call.results, 0, sizeof s->call.results);
    /* Some of its results may have become constants. */
    while (++entry < end && (entry->kind == MC_ENTRY_RESULT || entry->kind == MC_ENTRY_CONSTANT))
        if (entry->kind == MC_ENTRY_RESULT)
            s->call.results[entry->op] = (mc_result *)(s->blocks + (size_t)entry->op * BLOCK_BYTES);
    intrinsic->on_cpu(call->context, (int)call->variant, &s->call);
    return advance;
}

/* Gives the advance of its register. */
static int run_entry(sampler *s, const mc_tape_entry *tape, const mc_tape_entry *entry,
                     const mc_tape_entry *end) {
    mc_lanes args[MC_MAX_OPERANDS] = {0};
    int advance = 0;
    for (int arg = 0; arg < entry->arity; arg++) {
        int home = tape[entry->args[arg]].home;
        args[arg].data = block_of(s, home);
        advance |= args[arg].advance = s->advances[home];
    }
    char *out = block_of(s, entry->home);
    mc_dtype from = mc_dtype_of_stored(entry->from), dtype = mc_dtype_of_stored(entry->type);
    int count = advance ? MC_BRICK_SAMPLES : MC_LANES, size = mc_dtypes[dtype].size;
    switch (entry->kind) {
    case MC_ENTRY_APPLY: mc_cpu->ops->of[mc_working_dtype(from)][entry->op](out, args, count); break;
    case MC_ENTRY_CAST: mc_cpu->move->cast[from][dtype](out, args, count); break;
    case MC_ENTRY_BITCAST: memcpy(out, block_of(s, tape[entry->args[0]].home), (size_t)count * size); break;
    case MC_ENTRY_CONSTANT:
        mc_cpu->move->by_size[size].copy(out, 1, &(mc_element){mc_bits_of_constant(entry)}, 0, MC_LANES);
        break;
    case MC_ENTRY_LOAD: return load(s, &s->tape->inputs[entry->args[0]], size, out);
    case MC_ENTRY_INDEX: return count_from(s, &s->tape->inputs[entry->args[0]], (int64_t *)out);
    case MC_ENTRY_OPERAND:
        s->call.operands[entry->op] = args[0].data;
        s->call.steps[entry->op] = args[0].advance != 0;
        break;
    case MC_ENTRY_CALL: return make_call(s, entry, end);
    default:
        mc_cpu->move->by_size[sizeof(mc_result)].copy(out, 1, s->call.results[entry->op], advance != 0,
                                                      count);
    }
    return advance;
}

static void sample_brick(sampler *s, const sampling *work, int64_t number) {
    const mc_brick_sampling *request = work->request;
    const mc_taped_box *brick = &request->bricks[number];
    for (int axis = 0; axis < 3; axis++)
        for (int n = 0; n < SIDE; n++)
            s->at[axis][n] = mc_nearest_in_grid(&request->grid, axis, (int64_t)brick->at[axis] * SIDE + n);
    const mc_tape_entry *tape = request->tapes + brick->first, *end = tape + brick->length;
    for (const mc_tape_entry *entry = tape; entry < end; entry++)
        s->advances[entry->home] = run_entry(s, tape, entry, end);

    int size = mc_dtypes[work->dtype].size;
    char *samples = (char *)request->samples + number * MC_BRICK_SAMPLES * size;
    mc_cpu->move->by_size[size].copy(samples, 1, block_of(s, end[-1].home), s->advances[end[-1].home] != 0,
                                     MC_BRICK_SAMPLES);
    uint64_t *numbers = request->numbers + number * SIDE;
    if (mc_cpu->sample->classify[work->dtype](samples, MC_BRICK_SAMPLES, request->threshold, 0,
                                              request->above + number * SIDE)) {
        mc_element lowest = mc_scalar_to_element(&(mc_scalar){MC_FLOAT64, .f = -INFINITY}, work->dtype);
        mc_cpu->sample->classify[work->dtype](samples, MC_BRICK_SAMPLES, lowest, 0, numbers);
        __atomic_store_n(request->saw_nan, 1, __ATOMIC_RELAXED);
    } else {
        memset(numbers, 0xff, SIDE * sizeof *numbers);
    }
}

static mc_status sample_tasks(void *context, mc_tasks *tasks) {
    const sampling *work = context;
    size_t registers = work->tape->registers, bytes = (MC_INTRINSIC_RESULTS + registers) * BLOCK_BYTES;
    char *memory = mc_record_allocate(ALIGNMENT + bytes + registers * sizeof(int));
    if (!memory) return MC_ERR_MEMORY;
    sampler s = {work->tape, memory + -(uintptr_t)memory % ALIGNMENT};
    s.advances = (int *)(s.blocks + bytes);
    for (int64_t task; mc_next_task(tasks, &task);)
        for (int64_t n = task * TASK_BRICKS; n < MC_MIN((task + 1) * TASK_BRICKS, work->request->count); n++)
            sample_brick(&s, work, n);
    mc_record_free(memory);
    return MC_OK;
}

static mc_status sample_bricks(const mc_program *formula, const mc_tape *tape,
                               const mc_brick_sampling *request) {
    mc_count_launch();
    return mc_parallel(mc_ceil_div(request->count, TASK_BRICKS), sample_tasks,
                       &(sampling){mc_program_dtype(formula), tape, request});
}

static mc_status run_bounding(mc_device device, const mc_tape *tape, const mc_pass *pass,
                              const void *arguments, int64_t count) {
    (void)tape;
    return mc_run_pass(device, pass, arguments, count);
}

const mc_pruning_table mc_cpu_pruning = {run_bounding, sample_bricks};
