#include "cpu/runner.h"

#include "core/memory.h"
#include "cpu/array.h"
#include "cpu/isa.h"

typedef struct {
    mc_lanes value;
    void *home; /* where it is computed; an intrinsic has a block of its own for each result */
    mc_loop loop;
} slot;

typedef struct {
    mc_walk walk;
    const char *data; /* at position zero */
    const void *supplied;
    const char *unfetched, *fetch_end; /* of a later block */
} source;

enum { MOST_FETCHED = 8, LEAST_FETCHED_BYTES = 1 << 20, MANY_LOOPS = 6 };

struct mc_runner {
    const mc_program *program;
    slot *slots;
    source *sources;
    void *spread; /* a block for a uniform result, or for offsets */
    size_t block_bytes;
    int block, loop_count, fetched_count;
    bool fetches_early;            /* two blocks ahead, and none during the caller's loop */
    source *fetched[MOST_FETCHED]; /* the large, contiguous ones */
};

enum { ALIGNMENT = 64, CONSTANT_BYTES = MC_LANES * sizeof(mc_element) };

static mc_loop loop_of(const mc_step *step) {
    static const mc_dtype bits_of_size[] = {
        [1] = MC_UINT8, [2] = MC_UINT16, [4] = MC_UINT32, [8] = MC_UINT64};
    mc_dtype bits = bits_of_size[mc_dtypes[step->dtype].size];
    switch (step->kind) {
    case MC_STEP_CAST: return mc_cpu->move->cast[step->from][step->dtype];
    case MC_STEP_BITCAST: return mc_cpu->move->cast[bits][bits];
    case MC_STEP_APPLY: return mc_cpu->ops->of[mc_working_dtype(step->from)][step->op];
    default: return NULL;
    }
}

static void fill(void *block, const void *element, int size, int count) {
    mc_cpu->move->by_size[size].copy(block, 1, element, 0, count);
}

mc_element mc_cpu_apply_once(int op, const mc_element *operands, const mc_dtype *dtypes, int arity) {
    mc_element groups[MC_MAX_OPERANDS][MC_LANES], results[MC_LANES];
    mc_lanes args[MC_MAX_OPERANDS];
    for (int n = 0; n < arity; n++) {
        fill(groups[n], &operands[n], mc_dtypes[dtypes[n]].size, MC_LANES);
        args[n] = (mc_lanes){groups[n], 0};
    }
    mc_cpu->ops->of[mc_working_dtype(dtypes[arity - 1])][op](results, args, MC_LANES);
    return results[0];
}

static bool is_worth_fetching(const source *from) {
    const mc_walk *walk = &from->walk;
    return from->data && mc_walk_stride(walk) == 1 &&
           mc_reach(&walk->shape, walk->strides) >= LEAST_FETCHED_BYTES / walk->size;
}

static int count_results(const mc_program *program) {
    int count = 0;
    for (int n = 0; program->intrinsic_count && n < program->step_count; n++)
        if (program->steps[n].kind == MC_STEP_INTRINSIC) count += program->steps[n].use->intrinsic.results;
    return count;
}

/* A register holds twice as many elements of half the size. But a few loops would each fetch too much at
 * once. */
static bool suits_long_blocks(const mc_runner *runner) {
    const mc_program *program = runner->program;
    if (program->intrinsic_count || (runner->fetched_count && runner->loop_count < MANY_LOOPS)) return false;
    for (int n = 0; n < program->step_count; n++)
        if (2 * (size_t)mc_dtypes[program->steps[n].dtype].size > sizeof(mc_element)) return false;
    return true;
}

mc_runner *mc_runner_open(const mc_program *program, int64_t longest_run) {
    /* The extra line keeps blocks from falling on the same cache sets. */
    int capacity = mc_padded_lanes((int)MC_MIN(MC_BLOCK, longest_run));
    size_t block_bytes = (size_t)capacity * sizeof(mc_element) + ALIGNMENT;
    size_t records = sizeof(mc_runner) + (size_t)program->step_count * sizeof(slot) +
                     (size_t)program->input_count * sizeof(source);
    size_t blocks = ((size_t)program->register_count + count_results(program) + 1) * block_bytes;
    mc_runner *runner =
        mc_record_allocate(records + ALIGNMENT + blocks + (size_t)program->constant_count * CONSTANT_BYTES);
    if (!runner) return NULL;

    char *registers = (char *)runner + records;
    registers += -(uintptr_t)registers % ALIGNMENT;
    char *constants = registers + blocks, *results = registers + program->register_count * block_bytes;
    *runner = (mc_runner){program, (slot *)(runner + 1), .spread = constants - block_bytes,
                          .block_bytes = block_bytes};
    runner->sources = (source *)(runner->slots + program->step_count);

    for (int n = 0; n < program->step_count; n++) {
        const mc_step *step = &program->steps[n];
        runner->slots[n] =
            (slot){{constants, 0}, registers + (size_t)step->home * block_bytes, loop_of(step)};
        runner->loop_count += step->arity > 0;
        if (step->kind == MC_STEP_INTRINSIC) {
            runner->slots[n].home = results;
            results += step->use->intrinsic.results * block_bytes;
        }
        if (step->kind != MC_STEP_CONSTANT) continue;
        fill(constants, &step->constant, mc_dtypes[step->dtype].size, MC_LANES);
        constants += CONSTANT_BYTES;
    }
    /* An intrinsic is one long step, during which the hardware fetches better by itself. */
    bool fetches = capacity == MC_BLOCK && !program->intrinsic_count;
    for (int n = 0; n < program->input_count; n++) {
        const mc_program_input *input = &program->inputs[n];
        source *from = &runner->sources[n];
        mc_walk_start(&from->walk, &program->shape, input->strides, mc_dtypes[input->dtype].size);
        from->data = input->data ? (const char *)input->data + input->offset * from->walk.size : NULL;
        from->supplied = from->unfetched = from->fetch_end = NULL;
        if (fetches && is_worth_fetching(from) && runner->fetched_count < MOST_FETCHED)
            runner->fetched[runner->fetched_count++] = from;
    }
    runner->block = capacity == MC_BLOCK && suits_long_blocks(runner) ? 2 * MC_BLOCK : MC_BLOCK;
    runner->fetches_early = runner->block == MC_BLOCK && mc_isa_has_avx512(); /* as suits a Xeon */
    return runner;
}

int mc_runner_block(const mc_runner *runner) { return runner->block; }

void mc_runner_prefetch(const mc_runner *runner, int64_t start, int count) {
    for (int n = 0; n < runner->program->input_count; n++) {
        const source *from = &runner->sources[n];
        if (!from->data || mc_walk_stride(&from->walk) != 1) continue;
        int64_t left;
        const char *first = from->data + mc_walk_offset(&from->walk, start, &left) * from->walk.size;
        for (int64_t byte = 0; byte < MC_MIN(left, count) * from->walk.size; byte += ALIGNMENT)
            __builtin_prefetch(first + byte);
    }
}

void mc_runner_supply(mc_runner *runner, int input, const void *elements) {
    runner->sources[input].supplied = elements;
}

mc_lanes mc_pad_lanes(void *block, int size, int count) {
    if (count % MC_LANES)
        fill((char *)block + (size_t)count * size, block, size, mc_padded_lanes(count) - count);
    return (mc_lanes){block, MC_LANES};
}

static mc_lanes load(const source *from, int64_t start, int count, void *block) {
    if (from->supplied) return (mc_lanes){from->supplied, MC_LANES};
    const mc_walk *walk = &from->walk;
    int64_t left;
    const char *first = from->data + mc_walk_offset(walk, start, &left) * walk->size;
    if (mc_walk_stride(walk) == 1 && left >= mc_padded_lanes(count)) return (mc_lanes){first, MC_LANES};
    if (mc_walk_stride(walk) == 0 && left >= count) {
        fill(block, first, walk->size, MC_LANES);
        return (mc_lanes){block, 0};
    }
    mc_walk_load(walk, from->data, start, count, block);
    return mc_pad_lanes(block, walk->size, count);
}

static mc_lanes call_intrinsic(const mc_runner *runner, int n, int count) {
    const mc_step *step = &runner->program->steps[n];
    const mc_intrinsic_use *use = step->use;
    mc_intrinsic_block block = {0};
    int advance = 0;
    for (int arg = 0; arg < step->arity; arg++) {
        const mc_lanes *value = &runner->slots[step->args[arg]].value;
        block.operands[arg] = value->data;
        block.steps[arg] = value->advance != 0;
        advance |= value->advance;
    }
    block.count = advance ? count : 1;
    char *home = runner->slots[n].home;
    for (int result = 0; result < use->intrinsic.results; result++)
        if (use->wanted >> result & 1)
            block.results[result] = (mc_result *)(home + result * runner->block_bytes);
    use->intrinsic.on_cpu(use->context, use->variant, &block);
    for (int result = 0; result < use->intrinsic.results; result++)
        if (block.results[result]) mc_pad_lanes(block.results[result], sizeof(mc_result), block.count);
    return (mc_lanes){home, advance};
}

static mc_lanes pick_result(const mc_runner *runner, const mc_step *step) {
    const mc_lanes *call = &runner->slots[step->args[0]].value;
    return (mc_lanes){(const char *)call->data + step->op * runner->block_bytes, call->advance};
}

static mc_lanes compute(const mc_runner *runner, int n, int count, void *spare) {
    const mc_step *step = &runner->program->steps[n];
    if (step->kind == MC_STEP_INTRINSIC) return call_intrinsic(runner, n, count);
    if (step->kind == MC_STEP_RESULT) return pick_result(runner, step);
    mc_lanes args[MC_MAX_OPERANDS];
    int advance = 0;
    for (int arg = 0; arg < step->arity; arg++) {
        /* By member, as they were just stored: one wide load would have to wait for both. */
        const mc_lanes *value = &runner->slots[step->args[arg]].value;
        args[arg].data = value->data;
        advance |= args[arg].advance = value->advance;
    }
    void *out = spare && advance ? spare : runner->slots[n].home;
    runner->slots[n].loop(out, args, advance ? mc_padded_lanes(count) : MC_LANES);
    return (mc_lanes){out, advance};
}

static const void *elements_of(const mc_runner *runner, int step, int count) {
    mc_lanes result = runner->slots[step].value;
    if (result.advance) return result.data;
    fill(runner->spread, result.data, mc_dtypes[runner->program->steps[step].dtype].size,
         mc_padded_lanes(count));
    return runner->spread;
}

static const void *result_of(const mc_runner *runner, int count) {
    return elements_of(runner, runner->program->step_count - 1, count);
}

static void store(const mc_runner *runner, const mc_step *step, int64_t start, int count) {
    const source *output = &runner->sources[step->args[1]];
    int64_t size = output->walk.size;
    char *to = (char *)output->data + start * size;
    const void *elements = elements_of(runner, step->args[0], count);
    if (mc_walk_stride(&output->walk) != 1)
        mc_walk_store(&output->walk, (void *)output->data, start, count, elements);
    else if (mc_shape_size(&runner->program->shape) * size >= MC_STREAM_BYTES)
        mc_cpu->move->stream(to, elements, (size_t)(count * size));
    else
        memcpy(to, elements, (size_t)(count * size));
}

static void aim_fetches(mc_runner *runner, int64_t start, int count) {
    for (int n = 0; n < runner->fetched_count; n++) {
        source *from = runner->fetched[n];
        int64_t left, size = from->walk.size, ahead = (int64_t)count * (runner->fetches_early ? 2 : 1);
        const char *first = from->data + mc_walk_offset(&from->walk, start, &left) * size;
        from->unfetched = first + MC_MIN(left, ahead) * size;
        from->fetch_end = first + MC_MIN(left, ahead + count) * size;
    }
}

/* Only a program's first loops read memory, which would then idle. So every loop asks for a share of a later
 * block, into L2: a whole block at once would wait for the few misses that a core can have open. */
static void fetch_share(mc_runner *runner, int64_t elements) {
    for (int n = 0; n < runner->fetched_count; n++) {
        source *from = runner->fetched[n];
        const char *next = from->unfetched;
        for (int64_t bytes = MC_MIN(elements * from->walk.size, from->fetch_end - next); bytes > 0;
             bytes -= ALIGNMENT, next += ALIGNMENT)
            __builtin_prefetch(next, 0, 2);
        from->unfetched = next;
    }
}

static void run_steps(mc_runner *runner, int steps, int64_t start, int count, void *spare) {
    const mc_program *program = runner->program;
    int share = 0, loops = runner->loop_count - (program->step_count - steps);
    if (runner->fetched_count && loops && count >= MC_BLOCK) {
        aim_fetches(runner, start, count);
        share = (int)mc_ceil_div(count, runner->fetches_early ? loops : loops + 1);
    }
    for (int n = 0; n < steps; n++) {
        const mc_step *step = &program->steps[n];
        slot *own = &runner->slots[n];
        if (step->kind == MC_STEP_STORE) {
            store(runner, step, start, count);
        } else if (step->arity > 0) {
            if (share) fetch_share(runner, share);
            own->value = compute(runner, n, count, n == program->step_count - 1 ? spare : NULL);
        } else if (step->kind == MC_STEP_LOAD) {
            own->value = load(&runner->sources[step->args[0]], start, count, own->home);
        } else if (step->kind == MC_STEP_INDEX) {
            int input = step->args[0];
            mc_walk_offsets(&runner->sources[input].walk, program->inputs[input].offset, start, count,
                            own->home);
            own->value = mc_pad_lanes(own->home, sizeof(int64_t), count);
        }
    }
    if (share) fetch_share(runner, share); /* for the caller's loop, which stores or sums the results */
}

const void *mc_run(mc_runner *runner, int64_t start, int count, void *spare) {
    run_steps(runner, runner->program->step_count, start, count, count % MC_LANES ? NULL : spare);
    return result_of(runner, count);
}

int mc_run_factors(mc_runner *runner, int64_t start, int count, mc_lanes factors[2]) {
    int last = runner->program->step_count - 1;
    const mc_step *step = &runner->program->steps[last];
    bool is_product = step->kind == MC_STEP_APPLY && step->op == MC_OP_MUL;
    run_steps(runner, is_product ? last : last + 1, start, count, NULL);
    for (int n = 0; n <= is_product; n++) {
        const mc_lanes *value = &runner->slots[is_product ? step->args[n] : last].value;
        factors[n].data = value->data;
        factors[n].advance = value->advance;
    }
    return 1 + is_product;
}

const void *mc_run_at(mc_runner *runner, const int32_t *const *indices, int count) {
    const mc_program *program = runner->program;
    for (int n = 0; n < program->step_count; n++) {
        const mc_step *step = &program->steps[n];
        slot *own = &runner->slots[n];
        if (step->arity > 0) {
            own->value = compute(runner, n, count, NULL);
        } else if (step->kind != MC_STEP_CONSTANT) {
            const mc_program_input *input = &program->inputs[step->args[0]];
            int size = mc_dtypes[input->dtype].size;
            int64_t *offsets = input->data ? runner->spread : own->home;
            bool is_near = mc_reach(&program->shape, input->strides) <= INT32_MAX;
            mc_cpu->move->locate(offsets, input->offset, input->strides, indices, is_near, count);
            if (input->data) mc_cpu->move->by_size[size].gather(own->home, input->data, offsets, count);
            own->value = mc_pad_lanes(own->home, size, count);
        }
    }
    return result_of(runner, count);
}
