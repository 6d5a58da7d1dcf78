#include "array/fuse.h"

enum {
    MUCH_SMALLER = 8,            /* a value read this many times over is computed once, beforehand */
    LEAST_WORTH_A_PASS = 4096,   /* elements whose work equals the fixed cost of a launch */
    SHARE_FOR_SMALL_INPUTS = 32, /* such values together stay near this fraction of the size */
    NEGLIGIBLE = 1024,
    MOST_RECOMPUTATIONS = 3,
    STEPS_PER_OPERAND = 3 /* load, bitcast, cast */
};

/* A value, seen along the program's axes. */
typedef struct {
    mc_operand operand;
    int step; /* that holds it in the value's own type */
} visit;

/* An expression whose operands are being flattened. */
typedef struct {
    mc_operand self, operands[MC_MAX_OPERANDS];
    int done, args[MC_MAX_OPERANDS];
} frame;

typedef struct {
    const mc_fusion *fusion;
    int64_t size, small_inputs;
    mc_program *program;
    visit *visits;
    frame *frames;
    mc_intrinsic_use *uses;
    int visit_count, depth, openings_left;
    mc_value *first;
} flattening;

/* Writes `number` in the mixed radix of `shape`, with its sign on every digit. */
static void to_digits(const mc_shape *shape, int64_t number, int64_t *digits) {
    for (int axis = shape->ndim - 1; axis > 0; axis--) {
        digits[axis] = number % shape->extent[axis];
        number /= shape->extent[axis];
    }
    digits[0] = number;
}

/* Re-expresses the operands of the expression that `self` looks at along the program's axes. That fails
 * where the view runs from one row of the expression into the next and an operand does not. */
static bool look_through(const mc_shape *axes, const mc_operand *self, mc_operand *operands) {
    const mc_expression *expression = self->value->expression;
    mc_shape shape = expression->shape;
    int64_t own[MC_MAX_OPERANDS][MC_MAX_AXES], *lists[MC_MAX_OPERANDS];
    for (int n = 0; n < expression->arity; n++) {
        operands[n] = expression->operands[n];
        lists[n] = memcpy(own[n], operands[n].strides, sizeof own[n]);
        memset(operands[n].strides, 0, sizeof operands[n].strides);
    }
    mc_merge_axes(&shape, lists, expression->arity);

    int64_t digits[MC_MAX_AXES], lowest[MC_MAX_AXES], highest[MC_MAX_AXES];
    to_digits(&shape, self->offset, digits);
    for (int k = 0; k < shape.ndim; k++) {
        lowest[k] = highest[k] = digits[k];
        for (int n = 0; n < expression->arity; n++)
            operands[n].offset += digits[k] * own[n][k];
    }
    for (int axis = 0; axis < axes->ndim; axis++) {
        if (axes->extent[axis] == 1) continue;
        to_digits(&shape, self->strides[axis], digits);
        for (int k = 0; k < shape.ndim; k++) {
            (digits[k] < 0 ? lowest : highest)[k] += digits[k] * (axes->extent[axis] - 1);
            if (lowest[k] < 0 || highest[k] >= shape.extent[k]) return false;
            for (int n = 0; n < expression->arity; n++)
                operands[n].strides[axis] += digits[k] * own[n][k];
        }
    }
    return true;
}

static int add_step(flattening *f, mc_step step) {
    f->program->steps[f->program->step_count] = step;
    return f->program->step_count++;
}

static int convert(flattening *f, mc_step_kind kind, int step, mc_dtype dtype) {
    mc_dtype from = f->program->steps[step].dtype;
    return from == dtype ? step : add_step(f, (mc_step){kind, dtype, from, .arity = 1, .args = {step}});
}

static int convert_for_use(flattening *f, int step, const mc_operand *operand) {
    return convert(f, MC_STEP_CAST, convert(f, MC_STEP_BITCAST, step, operand->dtype), operand->as);
}

static int add_input(flattening *f, const mc_operand *operand) {
    mc_program *program = f->program;
    mc_program_input *input = &program->inputs[program->input_count];
    const mc_value *value = operand->value;
    *input = (mc_program_input){value ? value->buffer.data : NULL, value ? value->dtype : MC_INT64,
                                operand->offset};
    memcpy(input->strides, operand->strides, sizeof input->strides);
    return add_step(f, (mc_step){operand->kind, input->dtype, .args = {program->input_count++}});
}

static int remember(flattening *f, const mc_operand *operand, int step) {
    f->visits[f->visit_count++] = (visit){*operand, step};
    return step;
}

/* The step that already holds this view of the value, or -1. `seen` tells of any view of it. */
static int recall(const flattening *f, const mc_operand *operand, bool *seen) {
    for (int n = f->visit_count - 1; n >= 0; n--) {
        const mc_operand *earlier = &f->visits[n].operand;
        if (earlier->value != operand->value) continue;
        *seen = true;
        if (earlier->offset == operand->offset &&
            !memcmp(earlier->strides, operand->strides, (size_t)f->program->shape.ndim * sizeof(int64_t)))
            return f->visits[n].step;
    }
    return -1;
}

static bool is_overused(const mc_value *value) {
    if (value->expression->recomputed < MOST_RECOMPUTATIONS * MC_MAX(value->count, LEAST_WORTH_A_PASS))
        return false;
    mc_device_info info; /* a field too large to store stays lazy for good */
    return mc_device_describe(value->device, &info) == MC_OK &&
           value->count * mc_dtypes[value->dtype].size <= info.memory_bytes / 8;
}

static bool is_better_stored(const flattening *f, const mc_value *value, bool seen) {
    const mc_expression *expression = value->expression;
    const mc_value *only = expression->op == MC_NO_OP ? expression->operands[0].value : NULL;
    if (expression->op == MC_NO_OP && !only) return false; /* a constant costs less than a load */
    if (f->fusion->counts_reuse && is_overused(value)) return true;
    if (expression->op == MC_NO_OP) return false;
    if (seen && value->count / 4 <= f->size) return true; /* a stencil would multiply the work */
    bool affordable =
        f->small_inputs <= f->size / SHARE_FOR_SMALL_INPUTS || value->count <= f->size / NEGLIGIBLE;
    return f->size >= LEAST_WORTH_A_PASS && value->count <= f->size / MUCH_SMALLER && affordable;
}

static void store_first(flattening *f, mc_value *value) {
    for (const mc_value *listed = f->first; listed; listed = listed->next)
        if (listed == value) return;
    value->next = f->first;
    f->first = mc_value_retain(value);
}

/* Gives the step that holds the operand, or opens a frame for its expression and gives -1. */
static int enter(flattening *f, const mc_operand *operand, bool must_open) {
    if (operand->kind == MC_STEP_CONSTANT)
        return add_step(f, (mc_step){MC_STEP_CONSTANT, operand->dtype, .constant = operand->constant});
    if (operand->kind == MC_STEP_INDEX) return add_input(f, operand);

    bool seen = false;
    int step = recall(f, operand, &seen);
    if (step >= 0) return step;
    if (operand->value->expression) {
        frame *top = &f->frames[f->depth];
        if (f->openings_left > 0 && (must_open || !is_better_stored(f, operand->value, seen)) &&
            look_through(&f->program->shape, operand, top->operands)) {
            top->self = *operand;
            top->done = 0;
            f->depth++;
            f->openings_left--;
            return -1;
        }
        store_first(f, operand->value);
    }
    if (operand->value->count <= f->size / MUCH_SMALLER) f->small_inputs += operand->value->count;
    return remember(f, operand, add_input(f, operand));
}

static const mc_intrinsic_use *bind(flattening *f, const mc_lookup *lookup) {
    mc_intrinsic_use *use = &f->uses[f->program->intrinsic_count++];
    *use = lookup->use;
    for (int n = 0; n < lookup->array_count; n++) {
        mc_value_note_read(lookup->values[n]);
        use->context[n] = (uintptr_t)lookup->values[n]->buffer.data + (uint64_t)lookup->byte_offsets[n];
    }
    return use;
}

static int leave(flattening *f) {
    const frame *top = &f->frames[--f->depth];
    const mc_value *value = top->self.value;
    const mc_expression *expression = value->expression;
    int step = top->args[0];
    if (expression->op != MC_NO_OP) {
        mc_step apply = {MC_STEP_APPLY, expression->result, expression->operands[expression->arity - 1].as,
                         expression->op, expression->arity};
        memcpy(apply.args, top->args, (size_t)apply.arity * sizeof *apply.args);
        if (expression->lookup) {
            apply.kind = MC_STEP_INTRINSIC;
            apply.use = bind(f, expression->lookup);
        }
        step = add_step(f, apply);
    }
    return remember(f, &top->self, convert(f, MC_STEP_CAST, step, value->dtype));
}

static int flatten_root(flattening *f, const mc_operand *root) {
    int step = enter(f, root, f->fusion->opens_root);
    while (f->depth > 0) {
        frame *top = &f->frames[f->depth - 1];
        if (step >= 0) {
            top->args[top->done] = convert_for_use(f, step, &top->operands[top->done]);
            top->done++;
        }
        bool complete = top->done == top->self.value->expression->arity;
        step = complete ? leave(f) : enter(f, &top->operands[top->done], false);
    }
    return convert_for_use(f, step, root);
}

static void flatten(flattening *f) {
    const mc_operand *siblings = f->fusion->root + 1;
    mc_program *program = f->program;
    program->input_count = f->fusion->siblings;
    for (int n = 0; n < f->fusion->siblings; n++) {
        program->inputs[n] = (mc_program_input){NULL, siblings[n].as};
        memcpy(program->inputs[n].strides, siblings[n].strides, sizeof siblings[n].strides);
        add_step(f, (mc_step){MC_STEP_STORE, siblings[n].as, .arity = 1,
                              .args = {flatten_root(f, &siblings[n]), n}});
    }
    int step = flatten_root(f, f->fusion->root);
    mc_dtype dtype = program->steps[step].dtype;
    if (step < program->step_count - 1) /* a sibling is made of it */
        add_step(f, (mc_step){MC_STEP_BITCAST, dtype, dtype, .arity = 1, .args = {step}});
}

static void *carve(char **memory, size_t count, size_t size) {
    void *part = *memory;
    *memory += count * size;
    return part;
}

mc_status mc_fuse(const mc_fusion *fusion, mc_program *program, mc_value **first) {
    const mc_expression *root = fusion->root->value->expression;
    size_t nodes = root ? (size_t)root->nodes : 0;
    bool has_lookups = root && root->has_lookups;
    for (int n = 1; n <= fusion->siblings; n++) {
        nodes += (size_t)fusion->root[n].value->expression->nodes + 1;
        has_lookups |= fusion->root[n].value->expression->has_lookups;
    }
    size_t opened = nodes > 1 ? 2 * nodes : nodes; /* some are seen through more than one view */
    size_t operands = opened * MC_MAX_OPERANDS + 1, steps = operands * STEPS_PER_OPERAND + 2 * opened;
    size_t uses = has_lookups ? opened : 0;
    char *memory =
        mc_record_allocate(uses * sizeof(mc_intrinsic_use) + steps * (sizeof(mc_step) + sizeof(int)) +
                           (nodes + 1) * sizeof(frame) +
                           (operands + 1) * (sizeof(mc_program_input) + sizeof(visit) + sizeof(int64_t *)));
    if (!memory) return MC_ERR_MEMORY;

    *program = (mc_program){fusion->device, *fusion->shape, .memory = memory};
    program->steps = carve(&memory, steps, sizeof(mc_step));
    program->inputs = carve(&memory, operands, sizeof(mc_program_input));
    program->stride_lists = carve(&memory, operands + 1, sizeof(int64_t *));
    flattening f = {fusion, mc_shape_size(fusion->shape), 0, program, .openings_left = (int)opened};
    f.visits = carve(&memory, operands, sizeof(visit));
    f.frames = carve(&memory, nodes + 1, sizeof(frame));
    f.uses = carve(&memory, uses, sizeof(mc_intrinsic_use));
    flatten(&f);

    *first = f.first;
    if (f.first) {
        mc_program_free(program);
        return MC_OK;
    }
    mc_program_assign_registers(program, carve(&memory, steps, sizeof(int)));
    for (int n = 0; n < f.visit_count; n++) {
        mc_value *value = f.visits[n].operand.value;
        mc_value_note_read(value);
        if (fusion->counts_reuse && value->expression)
            value->expression->recomputed += MC_MAX(MC_MIN(f.size, value->count), LEAST_WORTH_A_PASS);
    }
    return MC_OK;
}
