#include "array/tape.h"

#include "kernels/common/array/ops.h"

_Static_assert(MC_OP_COUNT * 16 <= MC_FIRST_CAST_FORM && MC_STORED_TYPES <= 16, "forms are distinct");
_Static_assert(sizeof((mc_tape_input){0}.strides) == sizeof((mc_program_input){0}.strides), "any shape fits");

enum { DIVISION_COST = 3, FUNCTION_COST = 10, INTRINSIC_COST = 80, SEARCH_COST = 255, MOST_CODES = 256 };

mc_dtype mc_dtype_of_stored(int type) {
#define AS_DTYPE(ID, ...) MC_##ID,
    static const mc_dtype dtypes[] = {MC_TYPES(AS_DTYPE, )};
    return dtypes[type];
}

int mc_cost_of_step(const mc_step *step) {
    if (step->kind == MC_STEP_INTRINSIC)
        return step->use->intrinsic.prefers_bricks ? SEARCH_COST : INTRINSIC_COST;
    if (step->kind != MC_STEP_APPLY) return step->kind != MC_STEP_CONSTANT;
    int op = step->op;
    if (op == MC_OP_DIV || op == MC_OP_SQRT) return DIVISION_COST;
    bool is_function = op == MC_OP_POW || (op >= MC_OP_MOD && op <= MC_OP_TRUNCDIV) ||
                       (op >= MC_OP_CBRT && op <= MC_OP_SOFTPLUS);
    return is_function ? FUNCTION_COST : 1;
}

typedef struct {
    mc_tape *tape;
    uint32_t *places; /* the entry of each step */
    const mc_intrinsic_use *codes[MOST_CODES];
    int code_count;
} recording;

static uint32_t append(mc_tape *tape, mc_tape_entry entry) {
    entry.home = MC_NO_REGISTER;
    tape->entries[tape->length] = entry;
    return tape->length++;
}

static mc_status find_code(recording *r, const mc_intrinsic_use *use, uint8_t *code) {
    int n = 0;
    while (n < r->code_count && (r->codes[n]->variant != use->variant ||
                                 strcmp(r->codes[n]->intrinsic.name, use->intrinsic.name) != 0))
        n++;
    if (n == MOST_CODES) return mc_fail(MC_ERR_UNSUPPORTED, "the formula makes too many kinds of look-up");
    if (n == r->code_count) r->codes[r->code_count++] = use;
    *code = (uint8_t)n;
    return MC_OK;
}

/* Each wanted result gets an entry at once, whose type comes with its step. */
static mc_status record_call(recording *r, const mc_step *step, uint32_t *place) {
    mc_tape *tape = r->tape;
    const mc_intrinsic_use *use = step->use;
    for (int n = 0; n < step->arity; n++)
        append(tape,
               (mc_tape_entry){MC_ENTRY_OPERAND, (uint8_t)n, .type = MC_STORED_FLOAT64, .arity = n ? 2 : 1,
                               .args = {r->places[step->args[n]], tape->length - 1}});
    mc_tape_entry call = {MC_ENTRY_CALL, .arity = 1, .cost = (uint8_t)mc_cost_of_step(step),
                          .args = {tape->length - 1, tape->call_count}};
    MC_TRY(find_code(r, use, &call.op));
    *place = append(tape, call);
    mc_tape_call *own = &tape->calls[tape->call_count++];
    *own = (mc_tape_call){.variant = use->variant, .intrinsic = &use->intrinsic};
    memcpy(own->context, use->context, sizeof own->context);
    for (int n = 0; n < use->intrinsic.results; n++)
        if (use->wanted >> n & 1)
            append(tape, (mc_tape_entry){MC_ENTRY_RESULT, (uint8_t)n, .arity = 1, .args = {*place}});
    return MC_OK;
}

static bool is_choice(int op) {
    return (op >= MC_OP_MINIMUM && op <= MC_OP_LEAKY_MAX) || op == MC_OP_WHERE || op == MC_OP_RELU;
}

static uint32_t record_step(const recording *r, const mc_step *step) {
    static const uint8_t kinds[] = {[MC_STEP_LOAD] = MC_ENTRY_LOAD,   [MC_STEP_INDEX] = MC_ENTRY_INDEX,
                                    [MC_STEP_CAST] = MC_ENTRY_CAST,   [MC_STEP_BITCAST] = MC_ENTRY_BITCAST,
                                    [MC_STEP_APPLY] = MC_ENTRY_APPLY, [MC_STEP_STORE] = MC_ENTRY_STORE};
    uint8_t type = (uint8_t)mc_stored_type(step->dtype);
    if (step->kind == MC_STEP_CONSTANT) return append(r->tape, mc_constant_entry(type, step->constant));
    if (step->kind == MC_STEP_RESULT) {
        uint32_t place = r->places[step->args[0]] + 1;
        while (r->tape->entries[place].op != step->op)
            place++;
        r->tape->entries[place].type = type;
        return place;
    }
    mc_tape_entry entry = {kinds[step->kind],
                           (uint8_t)step->op,
                           (uint8_t)mc_stored_type(step->from),
                           type,
                           (uint8_t)step->arity,
                           (uint8_t)mc_cost_of_step(step)};
    for (int arg = 0; arg < MC_MAX_OPERANDS; arg++)
        entry.args[arg] = arg < step->arity ? r->places[step->args[arg]] : (uint32_t)step->args[arg];
    r->tape->has_choices |= step->kind == MC_STEP_APPLY && is_choice(step->op);
    return append(r->tape, entry);
}

mc_status mc_tape_of_program(mc_scratch *host, const mc_program *program, mc_tape *tape) {
    int64_t most = program->step_count + (int64_t)program->intrinsic_count * MC_INTRINSIC_OPERANDS + 1;
    *tape = (mc_tape){.input_count = (uint32_t)program->input_count};
    recording r = {tape};
    MC_TAKE(host, most, tape->entries);
    MC_TAKE(host, program->input_count, tape->inputs);
    MC_TAKE(host, program->intrinsic_count, tape->calls);
    MC_TAKE(host, most, r.places);
    for (int n = 0; n < program->input_count; n++) {
        const mc_program_input *input = &program->inputs[n];
        tape->inputs[n] = (mc_tape_input){input->data, input->offset, .type = mc_stored_type(input->dtype)};
        memcpy(tape->inputs[n].strides, input->strides, sizeof input->strides);
    }
    for (int n = 0; n < program->step_count; n++) {
        const mc_step *step = &program->steps[n];
        if (step->kind == MC_STEP_INTRINSIC)
            MC_TRY(record_call(&r, step, &r.places[n]));
        else
            r.places[n] = record_step(&r, step);
    }
    uint32_t result = r.places[program->step_count - 1];
    uint8_t type = tape->entries[result].type;
    if (result + 1 < tape->length)
        append(tape, (mc_tape_entry){MC_ENTRY_BITCAST, 0, type, type, 1, .args = {result}});
    tape->registers = mc_give_registers(tape->entries, tape->length, r.places, 1);
    return MC_OK;
}

static mc_status rebuild(mc_scratch *host, mc_program draft, const mc_tape *tape,
                         const mc_tape_entry *entries, uint32_t length, mc_program *program) {
    static const mc_step_kind kinds[] = {
        [MC_ENTRY_APPLY] = MC_STEP_APPLY,    [MC_ENTRY_CONSTANT] = MC_STEP_CONSTANT,
        [MC_ENTRY_LOAD] = MC_STEP_LOAD,      [MC_ENTRY_INDEX] = MC_STEP_INDEX,
        [MC_ENTRY_CAST] = MC_STEP_CAST,      [MC_ENTRY_BITCAST] = MC_STEP_BITCAST,
        [MC_ENTRY_CALL] = MC_STEP_INTRINSIC, [MC_ENTRY_RESULT] = MC_STEP_RESULT,
        [MC_ENTRY_STORE] = MC_STEP_STORE};
    int *places = NULL;
    mc_intrinsic_use *uses = NULL;
    MC_TAKE(host, length, draft.steps);
    MC_TAKE(host, length, places);
    MC_TAKE(host, tape->call_count, uses);
    mc_step call = {MC_STEP_INTRINSIC};
    for (const mc_tape_entry *entry = entries; entry < entries + length; entry++) {
        if (entry->kind == MC_ENTRY_OPERAND) {
            call.args[entry->op] = places[entry->args[0]];
            continue;
        }
        mc_step step = {kinds[entry->kind], mc_dtype_of_stored(entry->type), mc_dtype_of_stored(entry->from),
                        entry->op, entry->arity};
        for (int arg = 0; arg < MC_MAX_OPERANDS; arg++)
            step.args[arg] = arg < entry->arity ? places[entry->args[arg]] : (int)entry->args[arg];
        if (entry->kind == MC_ENTRY_CONSTANT) step.constant = mc_bits_of_constant(entry);
        if (entry->kind == MC_ENTRY_CALL) {
            const mc_intrinsic_use *use = tape->calls[entry->args[1]].intrinsic; /* its first member */
            step = call;
            step.arity = use->intrinsic.operands;
            step.op = draft.intrinsic_count;
            uses[draft.intrinsic_count++] = *use;
        }
        places[entry - entries] = draft.step_count;
        draft.steps[draft.step_count++] = step;
    }
    return mc_program_of_draft(&draft, uses, program);
}

mc_status mc_program_of_tape(const mc_program *whole, const mc_tape *tape, const mc_tape_entry *entries,
                             uint32_t length, mc_program *program) {
    mc_scratch host = {MC_CPU};
    mc_program draft = {whole->device, whole->shape, .input_count = whole->input_count,
                        .inputs = whole->inputs};
    return mc_scratch_end(&host, rebuild(&host, draft, tape, entries, length, program));
}
