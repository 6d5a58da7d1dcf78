#include "cuda/generate.h"

#include "array/op_table.h"
#include "core/memory.h"
#include "cuda/interpret.h"
#include "jit/embedded.h"

_Static_assert((int)MC_GRID_AXES == (int)MC_MAX_AXES, "a grid holds any shape");

enum {
    LONG_PROGRAM = 256, /* steps; unrolling more takes seconds to compile */
    MOST_COMPILED_STEPS = 4096,
    MOST_COMPILED_INTRINSICS = 48,             /* each is long to compile */
    MOST_ARGUMENTS = 3900,                     /* a kernel's parameters are limited to 32764 bytes */
    NARROW_INDEX_LIMIT = INT32_MAX - (1 << 20) /* a block may run past the end */
};

int mc_best_pack(const mc_program *program, int result_size) {
    if (program->intrinsic_count) return 1; /* each copy of one is long to compile */
    int last = program->shape.ndim - 1, widest = result_size;
    for (int n = 0; n < program->input_count; n++)
        if (program->inputs[n].strides[last] != 0)
            widest = MC_MAX(widest, mc_dtypes[program->inputs[n].dtype].size);
    int pack = MC_MIN(MC_PACK_BYTES / widest, mc_is_short(program)                  ? MC_PACK_BYTES
                                              : program->step_count <= LONG_PROGRAM ? 4
                                                                                    : 1);
    while (pack > 1 && last > 0 && program->shape.extent[last] % pack != 0)
        pack /= 2;
    return pack;
}

bool mc_packs_are_aligned(const mc_shape *shape, const int64_t *strides, const void *data, int size,
                          int pack) {
    for (int axis = 0; axis < shape->ndim - 1; axis++)
        if (strides[axis] % pack != 0) return false;
    return strides[shape->ndim - 1] == 1 && (uintptr_t)data % ((size_t)size * pack) == 0;
}

bool mc_needs_wide_index(const mc_shape *shape, const int64_t *strides) {
    return MC_MAX(mc_reach(shape, strides), mc_shape_size(shape)) > NARROW_INDEX_LIMIT;
}

mc_element_grid mc_grid_of(const mc_shape *shape, int64_t last_unit, bool wide) {
    mc_element_grid grid = {1};
    for (int axis = 0; axis < shape->ndim; axis++) {
        grid.extent[axis] = mc_ceil_div(shape->extent[axis], axis == shape->ndim - 1 ? last_unit : 1);
        grid.multiplier[axis] = mc_reciprocal((uint64_t)grid.extent[axis], wide ? 64 : 32, &grid.shift[axis]);
        grid.count *= grid.extent[axis];
    }
    return grid;
}

typedef struct {
    const mc_program *program;
    mc_generated *code;
    mc_source_text body;
} writer;

static int add_argument(writer *w, uint64_t bits) {
    w->code->arguments[w->code->argument_count] = bits;
    return w->code->argument_count++;
}

static bool is_output(const mc_program *program, int input) {
    for (int n = 0; n < program->step_count; n++)
        if (program->steps[n].kind == MC_STEP_STORE && program->steps[n].args[1] == input) return true;
    return false;
}

/* A pack has one element, or else the output is row-major and rows divide into packs unless there is only
 * one: so every pack is aligned. */
static void write_output(writer *w, int number) {
    const mc_program_input *output = &w->program->inputs[number];
    mc_source_add(&w->body, "    store_aligned(out%d, valid, (%s *)a.word[%d] + (0", number,
                  mc_dtypes[output->dtype].c_type, add_argument(w, (uintptr_t)output->data));
    for (int axis = 0; axis < w->program->shape.ndim; axis++)
        mc_source_add(&w->body, " + at[%d] * (index_t)a.word[%d]", axis,
                      add_argument(w, (uint64_t)output->strides[axis]));
    mc_source_add(&w->body, "));\n");
}

static void write_input(writer *w, int number) {
    const mc_program_input *input = &w->program->inputs[number];
    if (is_output(w->program, number)) {
        mc_source_add(&w->body, "    pack<%s, PACK> out%d;\n", mc_dtypes[input->dtype].c_type, number);
        return;
    }
    if (input->data && input->data == w->code->supplied) {
        mc_source_add(&w->body, "    const pack<result_t, 1> in%d = {{supplied}};\n", number);
        return;
    }
    const mc_shape *shape = &w->program->shape;
    const mc_dtype_info *type = &mc_dtypes[input->dtype];
    const char *data = input->data ? (const char *)input->data + input->offset * type->size : NULL;
    int last = shape->ndim - 1;
    bool aligned = data && mc_packs_are_aligned(shape, input->strides, data, type->size, w->code->pack);
    bool uniform = data && input->strides[last] == 0;

    const char *loader = !data     ? "count_from"
                         : aligned ? "load_aligned"
                         : uniform ? "load_uniform"
                                   : "load_strided";
    mc_source_add(&w->body, "    const auto in%d = %s<PACK>((%s%s)a.word[%d] + (0", number, loader,
                  type->c_type, data ? " const *" : "",
                  add_argument(w, data ? (uintptr_t)data : (uint64_t)input->offset));
    int stride = 0;
    for (int axis = 0; axis <= last; axis++) {
        if (axis == last && aligned) {
            mc_source_add(&w->body, " + at[%d]", axis);
        } else if (input->strides[axis] != 0 || (axis == last && !uniform)) {
            stride = add_argument(w, (uint64_t)input->strides[axis]);
            mc_source_add(&w->body, " + at[%d] * (index_t)a.word[%d]", axis, stride);
        }
    }
    if (aligned || uniform)
        mc_source_add(&w->body, aligned ? "), valid);\n" : "));\n");
    else
        mc_source_add(&w->body, "), (index_t)a.word[%d], valid);\n", stride);
}

static void write_operation(mc_source_text *body, const mc_step *step) {
    mc_source_add(body, "[=] { typedef %s T; ", mc_dtypes[step->from].c_type);
    for (int arg = 0; arg < step->arity; arg++)
        mc_source_add(body, "const auto %c = s%d; ", 'a' + arg, step->args[arg]);
    mc_source_add(body, "return (%s)(%s); }();\n", mc_dtypes[step->dtype].c_type,
                  mc_op_source((mc_op)step->op, step->from));
}

static void write_intrinsic(writer *w, int number) {
    const mc_step *step = &w->program->steps[number];
    const mc_intrinsic_use *use = step->use;
    const char *name = use->intrinsic.name;
    int first = w->code->argument_count;
    for (int word = 0; word < use->intrinsic.words; word++)
        add_argument(w, use->context[word]);
    mc_source_text *headers = w->code->headers ? w->code->headers : &w->code->source;
    mc_source_add(headers, "#include \"%s\"\n", mc_embedded_name(use->intrinsic.file));
    mc_source_add(&w->body, "        mc_result s%d[%d];\n        { const double in[] = {", number,
                  use->intrinsic.results);
    for (int arg = 0; arg < step->arity; arg++)
        mc_source_add(&w->body, "s%d, ", step->args[arg]);
    mc_source_add(&w->body, "}; %s((const %s_context *)&a.word[%d], %d, in, s%d); }\n", name, name, first,
                  use->variant, number);
}

static void write_step(writer *w, int number) {
    const mc_step *step = &w->program->steps[number];
    const mc_dtype_info *type = &mc_dtypes[step->dtype];
    mc_source_text *body = &w->body;
    if (step->kind != MC_STEP_INTRINSIC) mc_source_add(body, "        const %s s%d = ", type->c_type, number);
    switch (step->kind) {
    case MC_STEP_LOAD:
    case MC_STEP_INDEX: mc_source_add(body, "in%d.at[lane];\n", step->args[0]); break;
    case MC_STEP_CONSTANT:
        mc_source_add(body, "reinterpret<%s>(a.word[%d]);\n", type->c_type, add_argument(w, step->constant));
        break;
    case MC_STEP_BITCAST: mc_source_add(body, "reinterpret<%s>(s%d);\n", type->c_type, step->args[0]); break;
    case MC_STEP_CAST:
        mc_source_add(body, "MC_CAST(%s, %s, %s, s%d);\n", type->c_type, type->kind_name,
                      mc_dtypes[step->from].kind_name, step->args[0]);
        break;
    case MC_STEP_APPLY: write_operation(body, step); break;
    case MC_STEP_INTRINSIC: write_intrinsic(w, number); break;
    case MC_STEP_RESULT:
        mc_source_add(body, "s%d[%d].%s;\n", step->args[0], step->op,
                      step->dtype == MC_INT64 ? "integer" : "real");
        break;
    case MC_STEP_STORE: mc_source_add(body, "out%d.at[lane] = s%d;\n", step->args[1], step->args[0]); break;
    }
}

static void write_types(const mc_program *program, mc_generated *code) {
    mc_source_add(
        &code->source,
        "#include \"kernels/cuda/array/program.cuh\"\ntypedef int%d_t index_t;\ntypedef %s result_t;\n"
        "enum { AXES = %d, PACK = %d, RAGGED = %d };\n",
        code->wide ? 64 : 32, mc_dtypes[mc_program_dtype(program)].c_type, program->shape.ndim, code->pack,
        program->shape.extent[program->shape.ndim - 1] % code->pack != 0);
}

mc_status mc_generate(const mc_program *program, mc_generated *code) {
    size_t most = (size_t)program->input_count * (1 + program->shape.ndim) + (size_t)program->constant_count +
                  (size_t)program->intrinsic_count * MC_INTRINSIC_WORDS + 1;
    code->wide |= mc_shape_size(&program->shape) > NARROW_INDEX_LIMIT;
    bool is_long = program->step_count > MOST_COMPILED_STEPS || most > MOST_ARGUMENTS ||
                   program->intrinsic_count > MOST_COMPILED_INTRINSICS;
    if (code->way == MC_INTERPRETED || (code->way == MC_BY_LENGTH && is_long)) {
        write_types(program, code);
        return mc_generate_interpreter(program, code);
    }
    code->arguments = mc_record_allocate(most * sizeof *code->arguments);
    if (!code->arguments) return MC_ERR_MEMORY;

    writer w = {program, code};
    for (int n = 0; n < program->input_count; n++) {
        code->wide |= mc_needs_wide_index(&program->shape, program->inputs[n].strides);
        write_input(&w, n);
    }
    mc_source_add(
        &w.body,
        "    pack<result_t, PACK> out;\n    MC_UNROLL\n    for (int lane = 0; lane < PACK; lane++) {\n");
    for (int n = 0; n < program->step_count; n++)
        write_step(&w, n);
    mc_source_add(&w.body, "        out.at[lane] = s%d;\n    }\n", program->step_count - 1);
    for (int n = 0; n < program->input_count && is_output(program, n); n++)
        write_output(&w, n);
    mc_source_add(&w.body, "    return out;\n");

    const char *body = NULL;
    mc_status status = mc_source_read(&w.body, &body);
    if (code->argument_count > MOST_ARGUMENTS)
        status = mc_fail(MC_ERR_UNSUPPORTED,
                         "the expression has too many inputs for one GPU kernel; eval part of it");
    if (status == MC_OK) {
        write_types(program, code);
        mc_source_add(
            &code->source,
            "struct arguments { uint64_t word[%d]; };\n"
            "MC_INLINE pack<result_t, PACK> evaluate(const arguments &a, const index_t (&at)[AXES], "
            "int valid%s) {\n%s}\n",
            MC_MAX(code->argument_count, 1), code->supplied ? ", result_t supplied" : "", body);
    } else {
        mc_record_free(code->arguments);
    }
    mc_source_free(&w.body);
    return status;
}

mc_status mc_launch_generated(mc_launch launch, mc_generated *code, const void *first, const void *second) {
    void *parameters[] = {code->arguments, (void *)first, (void *)second};
    mc_status status = mc_cuda_launch(launch, &code->source, parameters);
    mc_record_free(code->arguments);
    return mc_scratch_end(&code->scratch, status);
}
