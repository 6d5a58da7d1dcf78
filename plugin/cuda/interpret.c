#include "cuda/interpret.h"

#include "array/op_table.h"
#include "jit/embedded.h"
#include "ordering/primitives.h"

/* Registers are a thread's local memory, which a GPU sets aside for all its threads at once. */
enum { FEWEST_REGISTERS = 32, MOST_REGISTERS = 4096 };

enum { ENTRIES, LENGTH, INPUTS, CALLS, ARGUMENTS }; /* the struct of interpreter.cuh */

void mc_write_tape_calls(const mc_tape *tape, bool bounded, mc_source_text *source) {
    const mc_tape_call *of_code[UINT8_MAX + 1] = {0};
    for (uint32_t n = 0; n < tape->length; n++) {
        const mc_tape_entry *entry = &tape->entries[n];
        if (entry->kind != MC_ENTRY_CALL || of_code[entry->op]) continue;
        const mc_intrinsic *intrinsic = tape->calls[entry->args[1]].intrinsic;
        if (bounded && !intrinsic->bound) continue;
        of_code[entry->op] = &tape->calls[entry->args[1]];
        mc_source_add(source, "#include \"%s\"\n", mc_embedded_name(intrinsic->file));
    }
    mc_source_add(source, "#define MC_TAPE_CALLS(X)");
    for (int code = 0; code <= UINT8_MAX; code++)
        if (of_code[code])
            mc_source_add(source, " X(%d, %s, %d)", code,
                          ((const mc_intrinsic *)of_code[code]->intrinsic)->name,
                          (int)of_code[code]->variant);
    mc_source_add(source, "\n");
}

static void write_form(const mc_tape_entry *entry, mc_source_text *source) {
    mc_dtype from = mc_dtype_of_stored(entry->from);
    const mc_dtype_info *type = &mc_dtypes[mc_dtype_of_stored(entry->type)];
    mc_source_add(source, "    case %d: { typedef %s T; ", mc_form_of(*entry), mc_dtypes[from].c_type);
    bool selects = entry->kind == MC_ENTRY_APPLY && mc_op_table[entry->op].rule == MC_RULE_SELECT;
    for (int arg = 0; arg < entry->arity; arg++)
        mc_source_add(source, "const auto %c = reinterpret<%s>(x%d); ", 'a' + arg,
                      selects && arg == 0 ? "uint8_t" : "T", arg);
    if (entry->kind == MC_ENTRY_CAST)
        mc_source_add(source, "return word_of<%s>(MC_CAST(%s, %s, %s, a)); }\n", type->c_type, type->c_type,
                      type->kind_name, mc_dtypes[from].kind_name);
    else
        mc_source_add(source, "return word_of((%s)(%s)); }\n", type->c_type, mc_op_source(entry->op, from));
}

static mc_status write_interpreter(mc_scratch *host, const mc_tape *tape, mc_source_text *source) {
    uint32_t *examples = NULL, registers = FEWEST_REGISTERS; /* for each form, an entry, from 1 */
    MC_TAKE_ZEROS(host, MC_FORMS, examples);
    for (uint32_t n = 0; n < tape->length; n++)
        if (tape->entries[n].kind == MC_ENTRY_APPLY || tape->entries[n].kind == MC_ENTRY_CAST)
            examples[mc_form_of(tape->entries[n])] = n + 1;
    mc_write_tape_calls(tape, false, source);
    mc_source_add(source, "MC_INLINE uint64_t compute(int form, uint64_t x0, uint64_t x1, uint64_t x2) {\n"
                          "    switch (form) {\n");
    for (int form = 0; form < MC_FORMS; form++)
        if (examples[form]) write_form(&tape->entries[examples[form] - 1], source);
    while (registers < tape->registers)
        registers *= 2;
    mc_source_add(source,
                  "    default: return 0;\n    }\n}\nenum { REGISTERS = %u };\n"
                  "#include \"kernels/cuda/array/interpreter.cuh\"\n",
                  registers);
    return MC_OK;
}

static mc_status generate(mc_scratch *host, const mc_program *program, mc_generated *code) {
    mc_tape tape;
    if (code->tape)
        tape = *code->tape;
    else
        MC_TRY(mc_tape_of_program(host, program, &tape));
    if (tape.registers > MOST_REGISTERS)
        return mc_fail(MC_ERR_UNSUPPORTED,
                       "the formula keeps more than %d values at once, too many for a GPU: eval a part of it",
                       MOST_REGISTERS);
    MC_TRY(write_interpreter(host, &tape, &code->source));
    uint64_t *words = code->arguments = mc_record_allocate(ARGUMENTS * sizeof *words);
    if (!words) return MC_ERR_MEMORY;
    code->argument_count = ARGUMENTS;
    words[LENGTH] = tape.length;
    MC_TRY(
        mc_scratch_upload(&code->scratch, tape.entries, tape.length, sizeof *tape.entries, &words[ENTRIES]));
    MC_TRY(mc_scratch_upload(&code->scratch, tape.inputs, tape.input_count, sizeof *tape.inputs,
                             &words[INPUTS]));
    return mc_scratch_upload(&code->scratch, tape.calls, tape.call_count, sizeof *tape.calls, &words[CALLS]);
}

mc_status mc_generate_interpreter(const mc_program *program, mc_generated *code) {
    mc_scratch host = {MC_CPU};
    code->scratch = (mc_scratch){program->device};
    mc_status status = mc_scratch_end(&host, generate(&host, program, code));
    if (status == MC_OK) return MC_OK;
    mc_source_free(&code->source);
    mc_record_free(code->arguments);
    return mc_scratch_end(&code->scratch, status);
}
