#include "array/program.h"

#include "core/memory.h"

#include <stdlib.h>

enum { SMALLEST_TILED_EXTENT = 8 };

static void assign_registers(mc_program *program, int *spare) {
    mc_step *steps = program->steps;
    for (int n = 0; n < program->step_count; n++)
        for (int arg = 0; arg < steps[n].arity; arg++)
            steps[steps[n].args[arg]].last_use = n;

    int spare_count = 0;
    for (int n = 0; n < program->step_count; n++) {
        if (steps[n].kind == MC_STEP_CONSTANT)
            program->constant_count++;
        else
            steps[n].home = spare_count ? spare[--spare_count] : program->register_count++;
        for (int arg = 0; arg < steps[n].arity; arg++) {
            mc_step *read = &steps[steps[n].args[arg]];
            bool repeated = false;
            for (int earlier = 0; earlier < arg; earlier++)
                repeated |= steps[n].args[earlier] == steps[n].args[arg];
            if (read->last_use == n && read->kind != MC_STEP_CONSTANT && !repeated)
                spare[spare_count++] = read->home;
        }
    }
}

static void *carve(char **memory, const void *items, int count, size_t size) {
    void *carved = *memory;
    if (items && count) memcpy(carved, items, (size_t)count * size);
    *memory += (size_t)count * size;
    return carved;
}

mc_status mc_program_of_draft(const mc_program *draft, const mc_intrinsic_use *uses, mc_program *program) {
    int steps = draft->step_count, inputs = draft->input_count;
    char *memory =
        mc_record_allocate(draft->intrinsic_count * sizeof *uses + steps * (sizeof(mc_step) + sizeof(int)) +
                           (inputs + 1) * (sizeof(mc_program_input) + sizeof(int64_t *)));
    if (!memory) return MC_ERR_MEMORY;
    *program = *draft;
    program->memory = memory;
    program->steps = carve(&memory, draft->steps, steps, sizeof(mc_step));
    program->inputs = carve(&memory, draft->inputs, inputs, sizeof(mc_program_input));
    program->stride_lists = carve(&memory, NULL, inputs + 1, sizeof(int64_t *));
    mc_intrinsic_use *own = carve(&memory, uses, draft->intrinsic_count, sizeof *uses);
    for (int n = 0; draft->intrinsic_count && n < steps; n++)
        if (program->steps[n].kind == MC_STEP_INTRINSIC) program->steps[n].use = own + program->steps[n].op;
    assign_registers(program, carve(&memory, NULL, steps, sizeof(int)));
    return MC_OK;
}

void mc_program_merge_axes(mc_program *program, mc_target *target) {
    int count = 0;
    for (; count < program->input_count; count++)
        program->stride_lists[count] = program->inputs[count].strides;
    if (target) program->stride_lists[count++] = target->strides;
    mc_merge_axes(&program->shape, program->stride_lists, count);
}

bool mc_program_transposes(const mc_program *program, const mc_program_input *input, int axis) {
    return input->data && input->strides[axis] == 1 &&
           llabs(input->strides[program->shape.ndim - 1]) >= SMALLEST_TILED_EXTENT;
}

int mc_program_tile_axis(const mc_program *program) {
    int last = program->shape.ndim - 1;
    if (program->shape.extent[last] < SMALLEST_TILED_EXTENT) return -1;
    for (int axis = 0; axis < last; axis++)
        for (int n = 0; n < program->input_count; n++)
            if (program->shape.extent[axis] >= SMALLEST_TILED_EXTENT &&
                mc_program_transposes(program, &program->inputs[n], axis))
                return axis;
    return -1;
}

bool mc_program_prefers_bricks(const mc_program *program) {
    for (int n = 0; program->intrinsic_count && n < program->step_count; n++)
        if (program->steps[n].kind == MC_STEP_INTRINSIC && program->steps[n].use->intrinsic.prefers_bricks)
            return true;
    return false;
}

const void *mc_program_stored_data(const mc_program *program) {
    if (program->step_count != 1 || program->steps[0].kind != MC_STEP_LOAD) return NULL;
    const mc_program_input *input = program->inputs;
    return (const char *)input->data + input->offset * mc_dtypes[input->dtype].size;
}

const void *mc_program_contiguous_data(const mc_program *program) {
    const void *data = mc_program_stored_data(program);
    if (!data) return NULL;
    mc_layout layout = {program->shape};
    memcpy(layout.strides, program->inputs->strides, sizeof layout.strides);
    return mc_layout_is_row_major(&layout) ? data : NULL;
}

mc_status mc_program_copy(const mc_program *program, mc_program *copy) {
    size_t count = (size_t)program->input_count;
    *copy = *program;
    copy->memory = mc_record_allocate(count * sizeof(mc_program_input) + (count + 1) * sizeof(int64_t *));
    if (!copy->memory) return MC_ERR_MEMORY;
    copy->inputs = memcpy(copy->memory, program->inputs, count * sizeof(mc_program_input));
    copy->stride_lists = (int64_t **)(copy->inputs + count);
    return MC_OK;
}

void mc_program_free(mc_program *program) {
    mc_record_free(program->memory);
    *program = (mc_program){0};
}
