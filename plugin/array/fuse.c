#include "array/fuse.h"

#include "kernels/common/array/ops.h"

enum {
    MUCH_SMALLER = 8,            /* a value read this many times over is computed once, beforehand */
    LEAST_WORTH_A_PASS = 4096,   /* elements whose work equals the fixed cost of a launch */
    SHARE_FOR_SMALL_INPUTS = 32, /* such values together stay near this fraction of the size */
    NEGLIGIBLE = 1024,
    MOST_RECOMPUTATIONS = 3,
    STEPS_PER_OPERAND = 3,   /* load, bitcast, cast */
    STEPS_PER_EXPRESSION = 4 /* a join's boundary, comparison and choice; a cast */
};

/* A value, seen along the program's axes. */
typedef struct {
    mc_operand operand;
    int step; /* that holds it in the value's own type */
    int call; /* the step of its intrinsic, or -1 */
} visit;

/* An expression whose operands are being flattened. */
typedef struct {
    mc_operand self, operands[MC_MAX_ARITY];
    int op, arity; /* the expression's, unless the view shows only one side of a join */
    int done, args[MC_MAX_ARITY];
} frame;

typedef struct {
    const mc_fusion *fusion;
    int64_t size, small_inputs;
    mc_program *program;
    visit *visits;
    frame *frames;
    mc_intrinsic_use *uses;
    int visit_count, depth, openings_left, uses_left;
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
    int64_t own[MC_MAX_ARITY][MC_MAX_AXES], *lists[MC_MAX_ARITY];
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

static int remember(flattening *f, const mc_operand *operand, int step, int call) {
    f->visits[f->visit_count++] = (visit){*operand, step, call};
    return step;
}

static bool look_alike(const flattening *f, const mc_operand *a, const mc_operand *b) {
    return a->offset == b->offset &&
           !memcmp(a->strides, b->strides, (size_t)f->program->shape.ndim * sizeof(int64_t));
}

/* The step that already holds this view of the value, or -1. `views` counts the others. */
static int recall(const flattening *f, const mc_operand *operand, int *views) {
    for (int n = f->visit_count - 1; n >= 0; n--) {
        const mc_operand *earlier = &f->visits[n].operand;
        if (earlier->value != operand->value) continue;
        if (look_alike(f, earlier, operand)) return f->visits[n].step;
        ++*views;
    }
    return -1;
}

/* The step that has made the lookup's call for another of its results, or -1. */
static int recall_call(const flattening *f, const mc_operand *operand, const mc_lookup *lookup) {
    for (int n = f->visit_count - 1; n >= 0; n--) {
        const visit *earlier = &f->visits[n];
        if (earlier->call >= 0 && earlier->operand.value->expression->lookup->call == lookup->call &&
            look_alike(f, &earlier->operand, operand))
            return earlier->call;
    }
    return -1;
}

static int take_result(flattening *f, const mc_operand *operand, int call) {
    const mc_expression *expression = operand->value->expression;
    f->program->steps[call].use->wanted |= 1U << expression->lookup->result;
    int step = add_step(f, (mc_step){MC_STEP_RESULT, expression->result, .op = expression->lookup->result,
                                     .arity = 1, .args = {call}});
    return remember(f, operand, convert(f, MC_STEP_CAST, step, operand->value->dtype), call);
}

static bool is_overused(const mc_value *value) {
    const mc_expression *expression = value->expression;
    /* Searches at stored points cost far more than keeping their answers. */
    int allowed = expression->lookups && expression->retained >= value->count ? 1 : MOST_RECOMPUTATIONS;
    if (expression->recomputed < allowed * MC_MAX(value->count, LEAST_WORTH_A_PASS)) return false;
    mc_device_info info; /* a field too large to store stays lazy for good */
    return mc_device_describe(value->device, &info) == MC_OK &&
           value->count * mc_dtypes[value->dtype].size <= info.memory_bytes / 8;
}

static bool is_better_stored(const flattening *f, const mc_value *value, int views) {
    const mc_expression *expression = value->expression;
    const mc_value *only = expression->op == MC_NO_OP ? expression->operands[0].value : NULL;
    if (mc_value_is_compact(value)) return false;
    if (expression->op == MC_NO_OP && !only) return false; /* a constant costs less than a load */
    if (f->fusion->counts_reuse && is_overused(value)) return true;
    if (expression->op == MC_NO_OP) return false;
    /* A stencil would multiply the work, but the components of vectors add up to the value once. */
    if (views > 0 && value->count / 4 <= f->size && value->count / (views + 1) < f->size) return true;
    if (f->fusion->opens_small_parts) return false;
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

/* A view that keeps to one position along a join, as a vector's component does, needs only that side. */
static void pick_side(const flattening *f, frame *join, int64_t boundary) {
    const mc_operand *positions = &join->operands[0];
    for (int axis = 0; axis < f->program->shape.ndim; axis++)
        if (positions->strides[axis] != 0) return;
    join->operands[0] = join->operands[positions->offset < boundary ? 1 : 2];
    join->op = MC_NO_OP;
    join->arity = 1;
}

static bool open_frame(flattening *f, const mc_operand *operand) {
    const mc_expression *expression = operand->value->expression;
    frame *top = &f->frames[f->depth];
    if (!look_through(&f->program->shape, operand, top->operands)) return false;
    top->self = *operand;
    top->op = expression->op;
    top->arity = expression->arity;
    top->done = 0;
    if (top->op == MC_JOIN_OP) pick_side(f, top, expression->boundary);
    f->uses_left -= expression->lookup != NULL;
    f->openings_left--;
    f->depth++;
    return true;
}

/* Gives the step that holds the operand, or opens a frame for its expression and gives -1. */
static int enter(flattening *f, const mc_operand *operand, bool must_open) {
    if (operand->kind == MC_STEP_CONSTANT)
        return add_step(f, (mc_step){MC_STEP_CONSTANT, operand->dtype, .constant = operand->constant});
    if (operand->kind == MC_STEP_INDEX) return add_input(f, operand);

    int views = 0, step = recall(f, operand, &views);
    if (step >= 0) return step;
    const mc_expression *expression = operand->value->expression;
    if (expression) {
        int call = expression->lookup ? recall_call(f, operand, expression->lookup) : -1;
        if (call >= 0) return take_result(f, operand, call);
        bool fits = f->openings_left > 0 && (!expression->lookup || f->uses_left > 0);
        if ((must_open || (fits && !is_better_stored(f, operand->value, views))) && open_frame(f, operand))
            return -1;
        /* A compact value stays so. What reads it is stored instead, and has a program of its own for that.
         */
        bool has_reader = f->depth > f->fusion->opens_root;
        store_first(f, mc_value_is_compact(operand->value) && has_reader ? f->frames[f->depth - 1].self.value
                                                                         : operand->value);
    }
    if (operand->value->count <= f->size / MUCH_SMALLER) f->small_inputs += operand->value->count;
    return remember(f, operand, add_input(f, operand), -1);
}

static mc_intrinsic_use *bind(flattening *f, const mc_lookup *lookup) {
    mc_intrinsic_use *use = &f->uses[f->program->intrinsic_count++];
    *use = lookup->use;
    for (int n = 0; n < lookup->array_count; n++) {
        mc_value_note_read(lookup->values[n]);
        use->context[n] = (uintptr_t)lookup->values[n]->buffer.data + (uint64_t)lookup->byte_offsets[n];
    }
    return use;
}

static int is_before(flattening *f, int position, int64_t boundary) {
    int limit = add_step(f, (mc_step){MC_STEP_CONSTANT, MC_INT64, .constant = (mc_element)boundary});
    return add_step(f, (mc_step){MC_STEP_APPLY, MC_BOOL, MC_INT64, MC_OP_LT, 2, {position, limit}});
}

static int leave(flattening *f) {
    const frame *top = &f->frames[--f->depth];
    const mc_value *value = top->self.value;
    const mc_expression *expression = value->expression;
    int step = top->args[0];
    if (top->op != MC_NO_OP) {
        mc_step apply = {MC_STEP_APPLY, expression->result, top->operands[top->arity - 1].as, top->op,
                         top->arity};
        memcpy(apply.args, top->args, (size_t)apply.arity * sizeof *apply.args);
        if (top->op == MC_LOOKUP_OP) {
            apply.kind = MC_STEP_INTRINSIC;
            apply.use = bind(f, expression->lookup);
            return take_result(f, &top->self, add_step(f, apply));
        }
        if (top->op == MC_JOIN_OP) {
            apply.op = MC_OP_WHERE;
            apply.args[0] = is_before(f, top->args[0], expression->boundary);
        }
        step = add_step(f, apply);
    }
    return remember(f, &top->self, convert(f, MC_STEP_CAST, step, value->dtype), -1);
}

static int flatten_root(flattening *f, const mc_operand *root) {
    int step = enter(f, root, f->fusion->opens_root);
    while (f->depth > 0) {
        frame *top = &f->frames[f->depth - 1];
        if (step >= 0) {
            top->args[top->done] = convert_for_use(f, step, &top->operands[top->done]);
            top->done++;
        }
        bool complete = top->done == top->arity;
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
    size_t lookups = root ? (size_t)root->lookups : 0, views = root ? (size_t)root->components + 1 : 1;
    for (int n = 1; n <= fusion->siblings; n++) {
        nodes += (size_t)fusion->root[n].value->expression->nodes + 1;
        lookups += (size_t)fusion->root[n].value->expression->lookups;
    }
    /* Some are seen through more than one view. A root is opened even when these have run out. */
    size_t openings = nodes > 1 ? views * nodes : nodes, roots = (size_t)fusion->siblings + 1;
    size_t opened = openings + roots - 1, uses = lookups ? lookups * views + roots - 1 : 0;
    size_t operands = opened * MC_MAX_OPERANDS + uses * MC_MAX_ARITY + 1;
    size_t steps = operands * STEPS_PER_OPERAND + opened * STEPS_PER_EXPRESSION;
    char *memory =
        mc_record_allocate(uses * sizeof(mc_intrinsic_use) + steps * (sizeof(mc_step) + sizeof(int)) +
                           (nodes + 1) * sizeof(frame) +
                           (operands + 1) * (sizeof(mc_program_input) + sizeof(visit) + sizeof(int64_t *)));
    if (!memory) return MC_ERR_MEMORY;

    *program = (mc_program){fusion->device, *fusion->shape, .memory = memory};
    program->steps = carve(&memory, steps, sizeof(mc_step));
    program->inputs = carve(&memory, operands, sizeof(mc_program_input));
    program->stride_lists = carve(&memory, operands + 1, sizeof(int64_t *));
    flattening f = {fusion,  mc_shape_size(fusion->shape),   0,
                    program, .openings_left = (int)openings, .uses_left = (int)(lookups * views)};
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
        if (fusion->counts_reuse && value->expression && !mc_value_is_compact(value))
            value->expression->recomputed += MC_MAX(MC_MIN(f.size, value->count), LEAST_WORTH_A_PASS);
    }
    return MC_OK;
}
