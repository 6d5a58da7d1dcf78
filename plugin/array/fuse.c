#include "array/fuse.h"

#include "array/lists.h"
#include "array/loops.h"
#include "kernels/common/array/ops.h"

enum {
    MUCH_SMALLER = 8,            /* a value read this many times over is computed once, beforehand */
    LEAST_WORTH_A_PASS = 4096,   /* elements whose work equals the fixed cost of a launch */
    SHARE_FOR_SMALL_INPUTS = 32, /* such values together stay near this fraction of the size */
    NEGLIGIBLE = 1024,
    MOST_RECOMPUTATIONS = 3,
    SURELY_AFFORDABLE = 8 << 20, /* bytes; asking the device takes longer than storing as many */
    MANY_NODES = 256,
    /* The most that one turn of the walk adds. */
    TURN_STEPS = 8,
    TURN_ROWS = 5
};

/* Tags of the table's rows, beside the offsets that views have. */
static const int64_t ALL_VIEWS = INT64_MIN, IS_LISTED = INT64_MIN + 1;

/* A value, or a call of an intrinsic, seen along the program's axes. */
typedef struct {
    mc_value *value; /* NULL for a call */
    int64_t strides[MC_MAX_AXES];
    int step;    /* that holds it in the value's own type */
    int earlier; /* the visit before it with the same key and offset, from 1 */
} visit;

/* An expression whose operands are being flattened. */
typedef struct {
    mc_operand self;
    int op, arity; /* the expression's, unless the view shows only one side of a join */
    int first;     /* of its operands in the list of those */
    int done, order[MC_MAX_ARITY], args[MC_MAX_ARITY];
} frame;

typedef struct {
    const mc_fusion *fusion;
    int64_t size, small_inputs;
    bool is_long;
    int64_t nodes, views, opened,
        distinct; /* which bound the work: a value may be opened once for each view */
    MC_LIST(mc_step) steps;
    MC_LIST(mc_program_input) inputs;
    MC_LIST(mc_intrinsic_use) uses; /* until the end, an intrinsic's step has the number of its own as `op` */
    MC_LIST(visit) visits;
    MC_LIST(frame) frames;
    MC_LIST(mc_operand) operands;
    mc_table known;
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

bool mc_look_through(const mc_shape *axes, const mc_operand *self, mc_operand *operands) {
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
    f->steps.items[f->steps.count] = step;
    return f->steps.count++;
}

static int convert(flattening *f, mc_step_kind kind, int step, mc_dtype dtype) {
    mc_dtype from = f->steps.items[step].dtype;
    return from == dtype ? step : add_step(f, (mc_step){kind, dtype, from, .arity = 1, .args = {step}});
}

static int convert_for_use(flattening *f, int step, const mc_operand *operand) {
    return convert(f, MC_STEP_CAST, convert(f, MC_STEP_BITCAST, step, operand->dtype), operand->as);
}

static int add_input(flattening *f, const mc_operand *operand) {
    mc_program_input *input = &f->inputs.items[f->inputs.count];
    const mc_value *value = operand->value;
    *input = (mc_program_input){value ? value->buffer.data : NULL, value ? value->dtype : MC_INT64,
                                operand->offset};
    memcpy(input->strides, operand->strides, sizeof input->strides);
    return add_step(f, (mc_step){operand->kind, input->dtype, .args = {f->inputs.count++}});
}

static void add_visit(flattening *f, const void *key, mc_value *value, const mc_operand *operand, int step) {
    mc_table_row *row = mc_table_at(&f->known, key, operand->offset);
    visit *added = &f->visits.items[f->visits.count++];
    *added = (visit){value, .step = step, .earlier = row->number};
    memcpy(added->strides, operand->strides, sizeof added->strides);
    row->number = f->visits.count;
}

static int remember(flattening *f, const mc_operand *operand, int step) {
    add_visit(f, operand->value, operand->value, operand, step);
    mc_table_at(&f->known, operand->value, ALL_VIEWS)->number++;
    return step;
}

/* The step that already holds the operand's view of a value or a call, or -1. */
static int recall(flattening *f, const void *key, const mc_operand *operand) {
    size_t bytes = (size_t)f->fusion->shape->ndim * sizeof(int64_t);
    for (int n = mc_table_at(&f->known, key, operand->offset)->number; n; n = f->visits.items[n - 1].earlier)
        if (!memcmp(f->visits.items[n - 1].strides, operand->strides, bytes))
            return f->visits.items[n - 1].step;
    return -1;
}

/* Odd, unlike the address of any value. */
static const void *key_of_call(const mc_lookup *lookup) {
    return (const void *)(uintptr_t)(2 * lookup->call + 1); // NOLINT(performance-no-int-to-ptr)
}

static int take_result(flattening *f, const mc_operand *operand, int call) {
    const mc_expression *expression = operand->value->expression;
    f->uses.items[f->steps.items[call].op].wanted |= 1U << expression->lookup->result;
    int step = add_step(f, (mc_step){MC_STEP_RESULT, expression->result, .op = expression->lookup->result,
                                     .arity = 1, .args = {call}});
    return remember(f, operand, convert(f, MC_STEP_CAST, step, operand->value->dtype));
}

/* A field too large to store stays lazy for good. */
static bool may_be_stored(const mc_value *value) {
    int64_t bytes = value->count * mc_dtypes[value->dtype].size;
    mc_device_info info;
    return bytes <= SURELY_AFFORDABLE ||
           (mc_device_describe(value->device, &info) == MC_OK && bytes <= info.memory_bytes / 8);
}

static bool is_overused(const mc_value *value) {
    const mc_expression *expression = value->expression;
    /* Searches at stored points cost far more than keeping their answers. */
    int allowed = expression->has_lookups && expression->retained >= value->count ? 1 : MOST_RECOMPUTATIONS;
    return expression->recomputed >= allowed * MC_MAX(value->count, LEAST_WORTH_A_PASS) &&
           may_be_stored(value);
}

static bool is_line(const mc_value *value) {
    for (int axis = 0; axis < value->expression->shape.ndim; axis++)
        if (value->expression->shape.extent[axis] == value->count) return true;
    return value->count == 1;
}

static bool is_better_stored(const flattening *f, const mc_value *value, int views) {
    const mc_expression *expression = value->expression;
    const mc_value *only = expression->op == MC_NO_OP ? expression->operands[0].value : NULL;
    if (mc_value_is_compact(value)) return false;
    if (expression->op == MC_NO_OP && !only) return false; /* a constant costs less than a load */
    if (f->fusion->counts_reuse && is_overused(value)) return true;
    if (expression->op == MC_NO_OP) return false;
    /* The small parts of a long formula are thousands, and each would take a pass and memory. */
    bool is_small = value->count <= f->size / MUCH_SMALLER, opens = f->fusion->opens_small_parts;
    if (is_small && f->is_long && (opens || expression->nodes < MANY_NODES)) return false;
    /* A stencil would multiply the work, but the components of vectors add up to the value once. */
    if (views > 0 && value->count / 4 <= f->size && value->count / (views + 1) < f->size) return true;
    if (opens && !(f->fusion->stores_lines && is_line(value))) return false;
    bool affordable = f->small_inputs <= f->size / SHARE_FOR_SMALL_INPUTS ||
                      (value->count <= f->size / NEGLIGIBLE && !f->is_long);
    return f->size >= LEAST_WORTH_A_PASS && is_small && affordable;
}

static void store_first(flattening *f, mc_value *value) {
    if (mc_table_at(&f->known, value, IS_LISTED)->number++) return;
    value->next = f->first;
    f->first = mc_value_retain(value);
}

/* A view that keeps to one position along a join, as a vector's component does, needs only that side. */
static void pick_side(const flattening *f, frame *join, mc_operand *operands, int64_t boundary) {
    for (int axis = 0; axis < f->fusion->shape->ndim; axis++)
        if (operands[0].strides[axis] != 0) return;
    operands[0] = operands[operands[0].offset < boundary ? 1 : 2];
    join->op = MC_NO_OP;
    join->arity = 1;
}

static int nodes_of(const mc_operand *operand) {
    return operand->value && operand->value->expression ? operand->value->expression->nodes : 0;
}

/* The longest goes first, so that a chain which leans to the right keeps few values at once. */
static void order_operands(frame *top, const mc_operand *operands) {
    int longest = 0;
    for (int n = 0; n < top->arity; n++) {
        top->order[n] = n;
        if (nodes_of(&operands[n]) > nodes_of(&operands[longest])) longest = n;
    }
    if (nodes_of(&operands[longest]) < MANY_NODES) return;
    top->order[0] = longest;
    top->order[longest] = 0;
}

static bool open_frame(flattening *f, const mc_operand *operand) {
    const mc_expression *expression = operand->value->expression;
    mc_operand *operands = f->operands.items + f->operands.count;
    if (!mc_look_through(f->fusion->shape, operand, operands)) return false;
    frame *top = &f->frames.items[f->frames.count++];
    *top = (frame){*operand, expression->op, expression->arity, f->operands.count};
    if (top->op == MC_JOIN_OP) pick_side(f, top, operands, expression->boundary);
    order_operands(top, operands);
    f->operands.count += top->arity;
    f->opened++;
    return true;
}

/* Gives the step that holds the operand, or opens a frame for its expression and gives -1. */
static int enter(flattening *f, const mc_operand *operand, bool must_open) {
    if (operand->kind == MC_STEP_CONSTANT)
        return add_step(f, (mc_step){MC_STEP_CONSTANT, operand->dtype, .constant = operand->constant});
    if (operand->kind == MC_STEP_INDEX) return add_input(f, operand);

    int step = recall(f, operand->value, operand);
    if (step >= 0) return step;
    const mc_expression *expression = operand->value->expression;
    if (expression) {
        int call = expression->lookup ? recall(f, key_of_call(expression->lookup), operand) : -1;
        if (call >= 0) return take_result(f, operand, call);
        int views = mc_table_at(&f->known, operand->value, ALL_VIEWS)->number;
        f->distinct += views == 0;
        bool fits = f->opened < f->views * MC_MAX(f->nodes, f->distinct);
        if ((must_open || (fits && !is_better_stored(f, operand->value, views))) && open_frame(f, operand))
            return -1;
        /* A compact value stays so. What reads it is stored instead, and has a program of its own for that.
         */
        bool has_reader = f->frames.count > f->fusion->opens_root;
        store_first(f, mc_value_is_compact(operand->value) && has_reader
                           ? f->frames.items[f->frames.count - 1].self.value
                           : operand->value);
    }
    if (operand->value->count <= f->size / MUCH_SMALLER) f->small_inputs += operand->value->count;
    return remember(f, operand, add_input(f, operand));
}

static int bind(flattening *f, const mc_lookup *lookup) {
    mc_intrinsic_use *use = &f->uses.items[f->uses.count];
    *use = lookup->use;
    for (int n = 0; n < lookup->array_count; n++) {
        mc_value_note_read(lookup->values[n]);
        use->context[n] = (uintptr_t)lookup->values[n]->buffer.data + (uint64_t)lookup->byte_offsets[n];
    }
    return f->uses.count++;
}

static int is_before(flattening *f, int position, int64_t boundary) {
    int limit = add_step(f, (mc_step){MC_STEP_CONSTANT, MC_INT64, .constant = (mc_element)boundary});
    return add_step(f, (mc_step){MC_STEP_APPLY, MC_BOOL, MC_INT64, MC_OP_LT, 2, {position, limit}});
}

static int leave(flattening *f) {
    const frame *top = &f->frames.items[--f->frames.count];
    const mc_value *value = top->self.value;
    const mc_expression *expression = value->expression;
    int step = top->args[0];
    f->operands.count = top->first;
    if (top->op != MC_NO_OP) {
        mc_step apply = {MC_STEP_APPLY, expression->result, f->operands.items[top->first + top->arity - 1].as,
                         top->op, top->arity};
        memcpy(apply.args, top->args, (size_t)apply.arity * sizeof *apply.args);
        if (top->op == MC_LOOKUP_OP) {
            apply.kind = MC_STEP_INTRINSIC;
            apply.op = bind(f, expression->lookup);
            int call = add_step(f, apply);
            add_visit(f, key_of_call(expression->lookup), NULL, &top->self, call);
            return take_result(f, &top->self, call);
        }
        if (top->op == MC_JOIN_OP) {
            apply.op = MC_OP_WHERE;
            apply.args[0] = is_before(f, top->args[0], expression->boundary);
        }
        step = add_step(f, apply);
    }
    return remember(f, &top->self, convert(f, MC_STEP_CAST, step, value->dtype));
}

static mc_status reserve_turn(flattening *f) {
    MC_RESERVE(f->steps, TURN_STEPS);
    MC_RESERVE(f->inputs, 1);
    MC_RESERVE(f->visits, 2);
    MC_RESERVE(f->frames, 1);
    MC_RESERVE(f->operands, MC_MAX_ARITY);
    bool calls = f->frames.count > 0 && f->frames.items[f->frames.count - 1].op == MC_LOOKUP_OP;
    MC_RESERVE(f->uses, calls);
    return mc_table_reserve(&f->known, TURN_ROWS);
}

/* It leaves space for a step or two. */
static mc_status flatten_root(flattening *f, const mc_operand *root, int *result) {
    MC_TRY(reserve_turn(f));
    int step = enter(f, root, f->fusion->opens_root);
    while (f->frames.count > 0) {
        MC_TRY(reserve_turn(f));
        frame *top = &f->frames.items[f->frames.count - 1];
        const mc_operand *operands = f->operands.items + top->first;
        if (step >= 0) {
            int finished = top->order[top->done++];
            top->args[finished] = convert_for_use(f, step, &operands[finished]);
        }
        step = top->done == top->arity ? leave(f) : enter(f, &operands[top->order[top->done]], false);
    }
    MC_RESERVE(f->steps, TURN_STEPS);
    *result = convert_for_use(f, step, root);
    return MC_OK;
}

static mc_status flatten(flattening *f) {
    const mc_operand *siblings = f->fusion->root + 1;
    MC_RESERVE(f->inputs, f->fusion->siblings);
    f->inputs.count = f->fusion->siblings;
    int step = 0;
    for (int n = 0; n < f->fusion->siblings; n++) {
        f->inputs.items[n] = (mc_program_input){NULL, siblings[n].as};
        memcpy(f->inputs.items[n].strides, siblings[n].strides, sizeof siblings[n].strides);
        MC_TRY(flatten_root(f, &siblings[n], &step));
        add_step(f, (mc_step){MC_STEP_STORE, siblings[n].as, .arity = 1, .args = {step, n}});
    }
    MC_TRY(flatten_root(f, f->fusion->root, &step));
    mc_dtype dtype = f->steps.items[step].dtype;
    if (step < f->steps.count - 1) /* a sibling is made of it */
        add_step(f, (mc_step){MC_STEP_BITCAST, dtype, dtype, .arity = 1, .args = {step}});
    return MC_OK;
}

static mc_status store_loop_states(flattening *f) {
    for (int n = 0; n < f->visits.count; n++)
        MC_TRY(mc_loops_survey(&f->known, f->visits.items[n].value));
    for (int n = 0; n < f->visits.count; n++) {
        mc_value *value = f->visits.items[n].value;
        bool is_state;
        MC_TRY(mc_loops_judge(&f->known, value, f->size, &is_state));
        for (int root = 0; f->fusion->opens_root && root <= f->fusion->siblings; root++)
            is_state &= value != f->fusion->root[root].value;
        MC_TRY(mc_table_reserve(&f->known, 1));
        if (is_state && may_be_stored(value)) store_first(f, value);
    }
    return MC_OK;
}

static mc_status finish(const flattening *f, mc_program *program) {
    mc_program draft = {f->fusion->device,
                        *f->fusion->shape,
                        f->steps.count,
                        f->inputs.count,
                        .intrinsic_count = f->uses.count,
                        .steps = f->steps.items,
                        .inputs = f->inputs.items};
    MC_TRY(mc_program_of_draft(&draft, f->uses.items, program));
    for (int n = 0; n < f->visits.count; n++) {
        mc_value *value = f->visits.items[n].value;
        if (!value) continue;
        mc_value_note_read(value);
        if (f->fusion->counts_reuse && value->expression && !mc_value_is_compact(value))
            value->expression->recomputed += MC_MAX(MC_MIN(f->size, value->count), LEAST_WORTH_A_PASS);
    }
    return MC_OK;
}

mc_status mc_fuse(const mc_fusion *fusion, mc_program *program, mc_value **first) {
    const mc_expression *root = fusion->root->value->expression;
    flattening f = {fusion, mc_shape_size(fusion->shape), .views = root ? root->components + 1 : 1};
    for (int n = 0; root && n <= fusion->siblings; n++) {
        f.nodes += fusion->root[n].value->expression->nodes + (n > 0);
        f.is_long |= fusion->root[n].value->expression->is_long;
    }
    f.is_long |= fusion->stores_lines && f.nodes > MANY_NODES;
    *program = (mc_program){0};
    mc_status status = flatten(&f);
    if (status == MC_OK && !f.first && fusion->counts_reuse && !f.is_long) status = store_loop_states(&f);
    if (status == MC_OK && !f.first) status = finish(&f, program);
    for (mc_value *listed; status != MC_OK && (listed = f.first);) {
        f.first = listed->next;
        mc_value_release(listed);
    }
    *first = f.first;
    void *lists[] = {f.steps.items,  f.inputs.items, f.uses.items,
                     f.visits.items, f.frames.items, f.operands.items};
    for (size_t n = 0; n < sizeof lists / sizeof *lists; n++)
        mc_record_free(lists[n]);
    mc_table_free(&f.known);
    return status;
}
