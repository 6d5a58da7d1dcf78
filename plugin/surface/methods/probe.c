#include "surface/methods/probe.h"

#include "array/devices.h"
#include "kernels/common/surface/gather.h"

enum {
    LEAST_CAPACITY = 64,
    LONG_FORMULA = 512, /* steps, from which the CPU shortens it */
    LONG_BATCHES = 4    /* each batch bounds the whole of a long formula once, so there are fewer */
};

/* Gives their number. */
static int varying_places(const mc_program *field, const mc_program_input *input, int places[3]) {
    int count = 0;
    for (int place = 0; place < 3; place++)
        if (input->strides[place] != 0 && field->shape.extent[place] > 1) places[count++] = place;
    return count;
}

static bool is_real(mc_dtype dtype) { return dtype == MC_FLOAT32 || dtype == MC_FLOAT64; }

bool mc_is_formula(const mc_program *field) {
    for (int n = 0; n < field->input_count; n++) {
        int places[3], count = varying_places(field, &field->inputs[n], places);
        if (count == 3 || (count > 0 && !is_real(field->inputs[n].dtype))) return false;
    }
    for (int n = 0; n < field->step_count; n++)
        if (field->steps[n].kind == MC_STEP_BITCAST || field->steps[n].dtype == MC_FLOAT16) return false;
    return is_real(mc_program_dtype(field));
}

static mc_dtype widened(mc_dtype dtype) { return dtype == MC_FLOAT32 ? MC_FLOAT64 : dtype; }

/* Differences of float32 results would be mostly rounding. */
static void widen(mc_step *step) {
    if (step->kind == MC_STEP_CONSTANT && step->dtype == MC_FLOAT32) {
        mc_scalar value = mc_scalar_of_element(&step->constant, MC_FLOAT32);
        step->constant = mc_scalar_to_element(&value, MC_FLOAT64);
    }
    step->dtype = widened(step->dtype);
    step->from = widened(step->from);
}

static mc_status copy_program(mc_workspace *space, const mc_program *field, mc_program *copy) {
    size_t steps = (size_t)field->step_count * sizeof(mc_step), inputs = (size_t)field->input_count;
    mc_buffer memory;
    MC_TRY(mc_buffer_allocate(
        MC_CPU, steps + inputs * sizeof(mc_program_input) + (inputs + 1) * sizeof(int64_t *), &memory));
    MC_TRY(mc_scratch_keep(&space->scratch, &memory));
    *copy = *field;
    copy->memory = NULL;
    copy->steps = memcpy(memory.data, field->steps, steps);
    copy->inputs = (mc_program_input *)(copy->steps + field->step_count);
    copy->stride_lists = (int64_t **)(copy->inputs + inputs);
    return MC_OK;
}

mc_status mc_probe_open(mc_workspace *space, const mc_program *field, bool is_between, int64_t wanted,
                        mc_probe *probe) {
    size_t spot_bytes = sizeof(mc_spot) + ((size_t)field->input_count + 1) * sizeof(mc_element);
    bool shortens = is_between && field->device == MC_CPU && field->step_count >= LONG_FORMULA;
    size_t batch_bytes = mc_workspace_batch_bytes(space) * (shortens && !space->budget ? LONG_BATCHES : 1);
    int64_t fitting = (int64_t)(batch_bytes / spot_bytes);
    int64_t capacity = mc_ceil_div(MC_MAX(MC_MIN(wanted, fitting), 1), LEAST_CAPACITY) * LEAST_CAPACITY;
    *probe = (mc_probe){field, .is_between = is_between, .capacity = capacity};
    MC_TRY(copy_program(space, field, &probe->listed));
    mc_element *lists = NULL;
    MC_TAKE_WORKSPACE(space, capacity, probe->spots);
    MC_TAKE_WORKSPACE(space, capacity * (field->input_count + 1), lists);
    probe->values = lists + capacity * field->input_count;

    for (int n = 0; n < field->input_count; n++) {
        mc_dtype dtype = field->inputs[n].dtype;
        probe->listed.inputs[n] =
            (mc_program_input){lists + capacity * n, is_between ? widened(dtype) : dtype, .strides = {1}};
    }
    for (int n = 0; n < field->step_count; n++) {
        mc_step *step = &probe->listed.steps[n];
        if (step->kind == MC_STEP_INDEX) step->kind = MC_STEP_LOAD;
        if (is_between) widen(step);
    }
    return shortens ? mc_shortened_formula_open(&space->scratch, &probe->listed, &probe->shortened) : MC_OK;
}

static mc_status gather(const mc_probe *probe, int number, int64_t count) {
    const mc_program *field = probe->field;
    const mc_program_input *input = &field->inputs[number];
    mc_input_gathering plain = {input->data, input->offset, .size = mc_dtypes[input->dtype].size,
                                .spots = probe->spots, .out = (void *)probe->listed.inputs[number].data};
    int places[3] = {0, -1, -1}, varying = varying_places(field, input, places);
    for (int n = 0; n < varying; n++)
        plain.strides[places[n]] = input->strides[places[n]];
    memcpy(plain.extent, field->shape.extent, sizeof plain.extent);
    if (!probe->is_between || !is_real(input->dtype))
        return MC_RUN_PASS(field->device, mc_gather_input, count, &plain);
    return MC_RUN_PASS(field->device, mc_blend_input, count,
                       (&(mc_input_blending){plain, places[0], places[1]}));
}

mc_status mc_probe_run(mc_probe *probe, int64_t count) {
    if (count == 0) return MC_OK;
    for (int n = 0; n < probe->field->input_count; n++) {
        MC_TRY(gather(probe, n, count));
        probe->listed.inputs[n].strides[0] = 1;
    }
    probe->listed.shape = (mc_shape){1, {count}};
    if (mc_probe_shortens(probe)) return mc_run_shortened(&probe->listed, &probe->shortened, probe->values);
    return mc_array_of(probe->field->device)->map(&probe->listed, &(mc_target){probe->values, {1}});
}

mc_sampling mc_stored_sampling(const mc_program *field) {
    mc_sampling sampling = {mc_program_stored_data(field), mc_stored_type(mc_program_dtype(field))};
    if (sampling.values) memcpy(sampling.strides, field->inputs->strides, sizeof sampling.strides);
    return sampling;
}

mc_status mc_run_sampling(mc_workspace *space, const mc_program *field, mc_sampling_passes passes,
                          int64_t items) {
    mc_sampling *sampling = passes.sampling;
    *sampling = mc_stored_sampling(field);
    if (sampling->values) return mc_run_pass(field->device, passes.use, passes.arguments, items);
    mc_probe probe;
    MC_TRY(mc_probe_open(space, field, false, items * passes.points, &probe));
    sampling->values = probe.values;
    sampling->spots = probe.spots;
    for (int64_t batch = probe.capacity / passes.points; sampling->first < items; sampling->first += batch) {
        int64_t count = MC_MIN(batch, items - sampling->first);
        MC_TRY(mc_run_pass(field->device, passes.list, passes.arguments, count));
        MC_TRY(mc_probe_run(&probe, count * passes.points));
        MC_TRY(mc_run_pass(field->device, passes.use, passes.arguments, count));
    }
    return MC_OK;
}
