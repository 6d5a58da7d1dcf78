/* Computes bricks, each by its own tape, through the loops that arrays use. */
#include "cpu/brick_samples.h"

#include "core/counters.h"
#include "core/threads.h"
#include "cpu/isa.h"
#include "kernels/common/core/pass.h"

/* A group of lanes is half a plane. A register has the first halves of all planes and then the second, but
 * only one half if they are the same, and only one plane if those are. So what follows some of the
 * coordinates costs only some of the work. */
enum { BY_PLANE = 1, BY_HALF = 2, BY_LANE = 4, BY_SAMPLE = BY_PLANE | BY_HALF | BY_LANE };

enum {
    TASK_BRICKS = 16,
    SIDE = MC_BRICK_SIDE,
    HALF_ROWS = SIDE / 2,
    ALIGNMENT = 64,
    /* The extra line keeps blocks from falling on the same cache sets. */
    BLOCK_BYTES = MC_BRICK_SAMPLES * sizeof(mc_element) + ALIGNMENT
};
_Static_assert((int)MC_LANES == HALF_ROWS * SIDE, "a group is half a plane");

typedef struct {
    mc_dtype dtype;
    const mc_tape *tape;
    const mc_brick_sampling *request;
} sampling;

/* What a register holds. */
typedef struct {
    char *data, *second_half; /* the same if there is one half */
    int varies, advance;
} contents;

/* One thread's state. */
typedef struct {
    const mc_tape *tape;
    char *blocks; /* one for each result of a call, and then one for each register */
    contents *registers;
    mc_dtype dtypes[MC_STORED_TYPES];
    int sizes[MC_STORED_TYPES];
    const mc_loop *loops[MC_STORED_TYPES];
    int64_t at[3][SIDE];
    mc_intrinsic_block call;
} sampler;

static int planes_of(int varies) { return varies & BY_PLANE ? SIDE : 1; }
static int halves_of(int varies) { return varies & BY_HALF ? 2 : 1; }
static int count_of(int varies) { return planes_of(varies) * halves_of(varies) * MC_LANES; }

/* A call takes either one number or all. */
static int variation_of(const sampler *s, const mc_tape_input *input) {
    const int64_t *strides = input->strides;
    int varies =
        (strides[0] ? BY_PLANE : 0) | (strides[1] ? BY_HALF | BY_LANE : 0) | (strides[2] ? BY_LANE : 0);
    return varies && s->tape->call_count ? BY_SAMPLE : varies;
}

MC_INLINE void repeat(char *out, const void *element, const size_t size, const int count) {
    mc_element own = 0;
    memcpy(&own, element, size);
    MC_UNROLL
    for (int n = 0; n < count; n++)
        memcpy(out + n * size, &own, size);
}

MC_INLINE void load_row(const sampler *s, const char *from, int64_t stride, char *out, const size_t size) {
    if (!stride) return repeat(out, from, size, SIDE);
    MC_UNROLL
    for (size_t k = 0; k < SIDE; k++)
        memcpy(out + k * size, from + s->at[2][k] * stride * (int64_t)size, size);
}

MC_INLINE void load(const sampler *s, const mc_tape_input *input, int varies, char *out, const size_t size) {
    const int64_t *strides = input->strides;
    for (int half = 0; half < halves_of(varies); half++)
        for (int i = 0; i < planes_of(varies); i++) {
            int64_t plane = input->offset + s->at[0][i] * strides[0];
            if (!strides[1] && !strides[2]) {
                repeat(out, (const char *)input->data + plane * (int64_t)size, size, MC_LANES);
                out += MC_LANES * size;
                continue;
            }
            for (int j = half * HALF_ROWS; j < (half + 1) * HALF_ROWS; j++, out += SIDE * size)
                load_row(s, (const char *)input->data + (plane + s->at[1][j] * strides[1]) * (int64_t)size,
                         strides[2], out, size);
        }
}

static void count_from(const sampler *s, const mc_tape_input *input, int varies, int64_t *out) {
    const int64_t *strides = input->strides;
    for (int half = 0; half < halves_of(varies); half++)
        for (int i = 0; i < planes_of(varies); i++)
            for (int j = half * HALF_ROWS; j < (half + 1) * HALF_ROWS; j++)
                for (int k = 0; k < SIDE; k++)
                    *out++ = input->offset + s->at[0][i] * strides[0] + s->at[1][j] * strides[1] +
                             s->at[2][k] * strides[2];
}

#define FOR_SIZE(size, function, ...)        \
    switch (size) {                          \
    case 1: function(__VA_ARGS__, 1); break; \
    case 2: function(__VA_ARGS__, 2); break; \
    case 4: function(__VA_ARGS__, 4); break; \
    default: function(__VA_ARGS__, 8);       \
    }

MC_INLINE void fill_group(char *out, mc_element element, const size_t size) {
    repeat(out, &element, size, MC_LANES);
}

static int make_call(sampler *s, const mc_tape_entry *entry, const mc_tape_entry *end) {
    const mc_tape_call *call = &s->tape->calls[entry->args[1]];
    const mc_intrinsic *intrinsic = call->intrinsic;
    int varies = 0;
    for (int n = 0; n < intrinsic->operands; n++)
        varies |= s->call.steps[n] * BY_SAMPLE;
    s->call.count = varies ? MC_BRICK_SAMPLES : 1;
    memset(s->call.results, 0, sizeof s->call.results);
    /* Some of its results may have become constants. */
    while (++entry < end && (entry->kind == MC_ENTRY_RESULT || entry->kind == MC_ENTRY_CONSTANT))
        if (entry->kind == MC_ENTRY_RESULT)
            s->call.results[entry->op] = (mc_result *)(s->blocks + (size_t)entry->op * BLOCK_BYTES);
    intrinsic->on_cpu(call->context, (int)call->variant, &s->call);
    return varies;
}

MC_INLINE int run_loop(const sampler *s, const mc_tape_entry *tape, const mc_tape_entry *entry, mc_loop loop,
                       char *out, int size, const int arity) {
    const contents *operands[MC_MAX_OPERANDS];
    mc_lanes args[MC_MAX_OPERANDS];
    int varies = 0;
    MC_UNROLL
    for (int arg = 0; arg < arity; arg++) {
        operands[arg] = &s->registers[tape[entry->args[arg]].home];
        args[arg] = (mc_lanes){operands[arg]->data, operands[arg]->advance};
        varies |= operands[arg]->varies;
    }
    int count = planes_of(varies) * MC_LANES;
    loop(out, args, count);
    if (!(varies & BY_HALF)) return varies;
    MC_UNROLL
    for (int arg = 0; arg < arity; arg++)
        args[arg].data = operands[arg]->second_half;
    loop(out + (size_t)count * size, args, count);
    return varies;
}

/* Gives how its register varies. */
MC_INLINE int run_entry(sampler *s, const mc_tape_entry *tape, const mc_tape_entry *entry,
                        const mc_tape_entry *end, char *out, int size) {
    if (entry->kind == MC_ENTRY_APPLY) {
        mc_loop loop = s->loops[entry->from][entry->op];
        return entry->arity == 2   ? run_loop(s, tape, entry, loop, out, size, 2)
               : entry->arity == 1 ? run_loop(s, tape, entry, loop, out, size, 1)
                                   : run_loop(s, tape, entry, loop, out, size, 3);
    }
    if (entry->kind == MC_ENTRY_CONSTANT) {
        FOR_SIZE(size, fill_group, out, mc_bits_of_constant(entry))
        return 0;
    }
    if (entry->kind == MC_ENTRY_LOAD || entry->kind == MC_ENTRY_INDEX) {
        const mc_tape_input *input = &s->tape->inputs[entry->args[0]];
        int varies = variation_of(s, input);
        if (entry->kind == MC_ENTRY_INDEX)
            count_from(s, input, varies, (int64_t *)out);
        else
            FOR_SIZE(size, load, s, input, varies, out)
        return varies;
    }
    const contents *first = &s->registers[tape[entry->args[0]].home];
    switch (entry->kind) {
    case MC_ENTRY_CAST:
        return run_loop(s, tape, entry, mc_cpu->move->cast[s->dtypes[entry->from]][s->dtypes[entry->type]],
                        out, size, 1);
    case MC_ENTRY_BITCAST: memcpy(out, first->data, (size_t)count_of(first->varies) * size); break;
    case MC_ENTRY_OPERAND:
        s->call.operands[entry->op] = (const double *)first->data;
        s->call.steps[entry->op] = first->varies != 0;
        break;
    case MC_ENTRY_CALL: return make_call(s, entry, end);
    default:
        mc_cpu->move->by_size[sizeof(mc_result)].copy(out, 1, s->call.results[entry->op], first->varies != 0,
                                                      count_of(first->varies));
    }
    return first->varies;
}

MC_INLINE void put_in_order(char *samples, const contents *result, const size_t size) {
    size_t group = MC_LANES * size, plane_bytes = result->varies & BY_PLANE ? group : 0;
    for (size_t n = 0; n < MC_BRICK_SAMPLES / MC_LANES; n++)
        memcpy(samples + n * group, (n % 2 ? result->second_half : result->data) + n / 2 * plane_bytes,
               group);
}

static void sample_brick(sampler *s, const sampling *work, int64_t number) {
    const mc_brick_sampling *request = work->request;
    const mc_taped_box *brick = &request->bricks[number];
    for (int axis = 0; axis < 3; axis++)
        for (int n = 0; n < SIDE; n++)
            s->at[axis][n] = mc_nearest_in_grid(&request->grid, axis, (int64_t)brick->at[axis] * SIDE + n);
    const mc_tape_entry *tape = request->tapes + brick->first, *end = tape + brick->length;
    for (uint32_t n = 0; number + 1 < request->count && brick[1].first != brick->first && n < brick[1].length;
         n += 3)
        MC_PREFETCH(request->tapes + brick[1].first + n);
    for (const mc_tape_entry *entry = tape; entry < end; entry++) {
        contents *own = &s->registers[entry->home];
        int size = s->sizes[entry->type], varies = run_entry(s, tape, entry, end, own->data, size);
        own->second_half = own->data + (varies & BY_HALF ? planes_of(varies) * MC_LANES * size : 0);
        own->varies = varies;
        own->advance = varies & BY_PLANE ? MC_LANES : 0;
    }

    int size = mc_dtypes[work->dtype].size;
    char *samples =
        request->samples ? (char *)request->samples + number * MC_BRICK_SAMPLES * size : s->blocks;
    FOR_SIZE(size, put_in_order, samples, &s->registers[end[-1].home])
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
    char *memory = mc_record_allocate(ALIGNMENT + bytes + registers * sizeof(contents));
    if (!memory) return MC_ERR_MEMORY;
    sampler s = {work->tape, memory + -(uintptr_t)memory % ALIGNMENT};
    s.registers = (contents *)(s.blocks + bytes);
    for (size_t n = 0; n < registers; n++)
        s.registers[n] = (contents){s.blocks + (MC_INTRINSIC_RESULTS + n) * BLOCK_BYTES};
    for (int type = 0; type < MC_STORED_TYPES; type++) {
        s.dtypes[type] = mc_dtype_of_stored(type);
        s.loops[type] = mc_cpu->ops->of[mc_working_dtype(s.dtypes[type])];
        s.sizes[type] = mc_dtypes[s.dtypes[type]].size;
    }
    for (int64_t task; mc_next_task(tasks, &task);)
        for (int64_t n = task * TASK_BRICKS; n < MC_MIN((task + 1) * TASK_BRICKS, work->request->count); n++)
            sample_brick(&s, work, n);
    mc_record_free(memory);
    return MC_OK;
}

mc_status mc_compute_bricks(const mc_program *formula, const mc_tape *tape,
                            const mc_brick_sampling *request) {
    mc_count_launch();
    return mc_parallel(mc_ceil_div(request->count, TASK_BRICKS), sample_tasks,
                       &(sampling){mc_program_dtype(formula), tape, request});
}
