#include "surface/pruning/judge.h"

#include "core/threads.h"
#include "kernels/common/core/hashes.h"
#include "kernels/cpu/surface/octets.h"
#include "ordering/primitives.h"
#include "surface/geometry.h"
#include "surface/pruning/pruning_devices.h"

enum {
    MOST_NOTE_BYTES = 512 << 20,
    LEAST_NOTE_BYTES = 2 << 20,
    SAMPLES_PER_NOTE_BYTE = 2, /* between those two */
    MOST_GPU_WORKERS = 1 << 17,
    WORKERS_PER_THREAD = 2,
    /* A GPU's thread follows a tape far more slowly than a core does, so the host takes a few long ones. */
    HOST_BOXES_PER_THREAD = 512,
    SHORTEST_HOST_TAPE = 1024,
    MOST_HOST_INPUTS = 16,
    MOST_HOST_ELEMENTS = 1 << 14, /* of each */
    SHARE_ENTRIES = 1 << 20       /* that a worker on the CPU bounds between two chances to be interrupted */
};

mc_status mc_plan_formula(mc_scratch *scratch, mc_scratch *host, const mc_array *field, const mc_order *order,
                          mc_reuse reuse, mc_formula *formula) {
    MC_TRY(mc_plan_array(field, order, mc_working_dtype(field->view->dtype), reuse, &formula->program));
    const mc_tape *tape = &formula->tape;
    MC_TRY(mc_tape_of_program(host, &formula->program, &formula->tape));
    mc_judging *judging = &formula->judging;
    for (int axis = 0; axis < 3; axis++)
        judging->grid.extent[axis] = (int32_t)formula->program.shape.extent[axis];
    MC_TRY(mc_scratch_upload(scratch, tape->entries, tape->length, sizeof *tape->entries, &judging->tapes));
    MC_TRY(
        mc_scratch_upload(scratch, tape->inputs, tape->input_count, sizeof *tape->inputs, &judging->inputs));
    return mc_scratch_upload(scratch, tape->calls, tape->call_count, sizeof *tape->calls, &judging->calls);
}

mc_status mc_give_boxes(mc_scratch *scratch, const mc_formula *formula, mc_judging *judging, int64_t count) {
    mc_buffer memory;
    MC_TRY(mc_buffer_allocate_items(count, sizeof(mc_taped_box), &memory));
    mc_taped_box *boxes = memory.data;
    int64_t all = mc_boxes_in_level(&judging->grid, judging->level);
    for (int64_t n = 0; n < count; n++) {
        int64_t place = count == all ? n : (int64_t)(mc_scramble((uint64_t)n + 1) % (uint64_t)all);
        boxes[n] = (mc_taped_box){.length = formula->tape.length};
        for (int axis = 2; axis >= 0; axis--) {
            int32_t along = mc_boxes_along(&judging->grid, judging->level, axis);
            boxes[n].at[axis] = (int32_t)(place % along);
            place /= along;
        }
    }
    judging->splits = false;
    mc_status status = mc_scratch_upload(scratch, boxes, count, sizeof *boxes, &judging->given);
    mc_buffer_free(&memory);
    return status;
}

/* A thread of the CPU takes a run of boxes, and has its notes together. Those of a GPU interleave both. */
static mc_status judge_each_box(mc_scratch *own, const mc_formula *formula, mc_judging *judging, int threads,
                                int64_t longest) {
    bool is_cpu = own->device == MC_CPU;
    int64_t count = judging->end, workers = is_cpu ? threads * WORKERS_PER_THREAD : MOST_GPU_WORKERS;
    int64_t bytes = is_cpu ? MOST_NOTE_BYTES : mc_shape_size(&formula->program.shape) / SAMPLES_PER_NOTE_BYTE;
    bytes = MC_MIN(MC_MAX(bytes, LEAST_NOTE_BYTES), MOST_NOTE_BYTES);
    workers = MC_MIN(MC_MIN(workers, count), bytes / (longest * (int64_t)sizeof(mc_note)) + 1);
    judging->share = mc_ceil_div(count, workers);
    if (is_cpu) judging->share = MC_MIN(judging->share, SHARE_ENTRIES / longest + 1);
    judging->spacing = is_cpu ? judging->share : 1;
    judging->step = judging->notes.stride = is_cpu ? 1 : workers;
    judging->note_spacing = is_cpu ? longest + 2 : 1; /* a cache line apart */
    MC_TAKE(own, workers * (longest + 2), judging->notes.first);
    for (judging->first = 0; judging->first < count; judging->first += workers * judging->share) {
        MC_TRY(mc_check_interrupt());
        MC_TRY(mc_pruning_of(own->device)
                   ->run_bounding(own->device, &formula->tape, &mc_judge_boxes, judging, workers));
    }
    return MC_OK;
}

static mc_status run_workers(mc_scratch *own, const mc_formula *formula, mc_judging *judging, int64_t count,
                             mc_box_tally *tally) {
    int threads = 1;
    MC_TRY(mc_get_threads(&threads));
    uint32_t longest = tally->longest;
    judging->end = count;
    *tally = (mc_box_tally){tally->tape_end, .missing = tally->missing};
    MC_TRY(mc_scratch_upload(own, tally, 1, sizeof *tally, &judging->tally));
    int64_t octet_bytes =
        MC_MIN(threads, mc_ceil_div(count, MC_OCTET)) * longest * (int64_t)sizeof(mc_octet_note);
    if (own->device == MC_CPU && !formula->tape.call_count && octet_bytes <= MOST_NOTE_BYTES)
        MC_TRY(mc_pruning_of(MC_CPU)->judge_octets(judging, longest));
    else
        MC_TRY(judge_each_box(own, formula, judging, threads, longest));
    MC_READ_BACK(own->device, tally, judging->tally, 1);
    return MC_OK;
}

typedef struct {
    int64_t first, count;
} element_range;

static element_range elements_of(const mc_tape_input *input, const mc_box_grid *grid) {
    element_range range = {input->offset, 1};
    for (int axis = 0; axis < 3; axis++) {
        int64_t reach = (grid->extent[axis] - 1) * input->strides[axis];
        range.first += MC_MIN(reach, 0);
        range.count += MC_MAX(reach, -reach);
    }
    return range;
}

/* The contexts of calls point into the device's memory. */
static bool suits_host(const mc_tape *tape, const mc_judging *judging, int64_t count, uint32_t longest) {
    int threads = 1;
    if (longest < SHORTEST_HOST_TAPE || tape->call_count || tape->input_count > MOST_HOST_INPUTS ||
        judging->bounds || mc_get_threads(&threads) != MC_OK)
        return false;
    for (uint32_t n = 0; n < tape->input_count; n++)
        if (tape->inputs[n].data && elements_of(&tape->inputs[n], &judging->grid).count > MOST_HOST_ELEMENTS)
            return false;
    return count <= (int64_t)threads * HOST_BOXES_PER_THREAD;
}

static mc_status bring_inputs(mc_scratch *host, const mc_formula *formula, mc_judging *judging) {
    mc_tape_input *inputs = NULL;
    MC_TAKE(host, formula->tape.input_count, inputs);
    for (uint32_t n = 0; n < formula->tape.input_count; n++) {
        mc_tape_input *input = &inputs[n];
        *input = formula->tape.inputs[n];
        if (!input->data) continue;
        element_range range = elements_of(input, &judging->grid);
        int64_t size = mc_dtypes[mc_dtype_of_stored((int)input->type)].size;
        char *copy = NULL;
        MC_TAKE(host, range.count * size, copy);
        MC_READ_BACK(formula->program.device, copy, (const char *)input->data + range.first * size,
                     range.count * size);
        input->data = copy;
        input->offset -= range.first;
    }
    judging->inputs = inputs;
    judging->stored = (mc_input_ranges){0};
    return MC_OK;
}

/* Leaves on the device all that its own workers would. */
static mc_status run_on_host(mc_scratch *host, const mc_formula *formula, const mc_judging *judging,
                             int64_t count, mc_box_tally *tally) {
    mc_device device = formula->program.device;
    mc_judging own = *judging;
    bool appends = judging->shortened == judging->tapes;
    int64_t capacity = (int64_t)judging->tape_capacity, old_end = MC_MIN((int64_t)tally->tape_end, capacity);
    int64_t given_count = judging->splits ? count / 8 : count, read_end = formula->tape.length;
    mc_taped_box *given = NULL;
    mc_tape_entry *tapes = NULL;
    MC_TRY(bring_inputs(host, formula, &own));
    MC_TAKE(host, given_count, given);
    MC_READ_BACK(device, given, judging->given, given_count);
    for (int64_t n = 0; n < given_count; n++)
        read_end = MC_MAX(read_end, (int64_t)given[n].first + given[n].length);
    MC_TAKE(host, appends ? capacity : read_end, tapes);
    MC_READ_BACK(device, tapes, judging->tapes, read_end);
    own.given = given;
    own.tapes = own.shortened = tapes;
    if (!appends) MC_TAKE(host, capacity, own.shortened);
    MC_TAKE(host, count, own.verdicts);
    MC_TAKE(host, count, own.kept);
    MC_TRY(run_workers(host, formula, &own, count, tally));

    int64_t added = MC_MIN((int64_t)tally->tape_end, capacity) - old_end;
    if (added > 0)
        MC_TRY(mc_copy_bytes(device, judging->shortened + old_end, MC_CPU, own.shortened + old_end,
                             (size_t)added * sizeof *tapes));
    if (tally->kept)
        MC_TRY(mc_copy_bytes(device, judging->kept, MC_CPU, own.kept, tally->kept * sizeof *own.kept));
    return mc_copy_bytes(device, judging->verdicts, MC_CPU, own.verdicts,
                         (size_t)count * sizeof *own.verdicts);
}

mc_status mc_judge(mc_scratch *scratch, const mc_formula *formula, mc_judging *judging, int64_t count,
                   mc_box_tally *tally) {
    MC_TAKE(scratch, count, judging->verdicts);
    MC_TAKE(scratch, count, judging->kept);
    if (count == 0) return MC_OK;
    bool moves = scratch->device != MC_CPU && suits_host(&formula->tape, judging, count, tally->longest);
    mc_scratch own = {moves ? MC_CPU : scratch->device};
    return mc_scratch_end(&own, moves ? run_on_host(&own, formula, judging, count, tally)
                                      : run_workers(&own, formula, judging, count, tally));
}

static mc_status bound_bricks(mc_scratch *scratch, mc_scratch *host, const mc_array *field,
                              mc_formula *formula, mc_array *out) {
    MC_TRY(mc_plan_formula(scratch, host, field, &mc_row_major, MC_WHOLE_FORMULA, formula));
    mc_judging *judging = &formula->judging;
    int64_t count = mc_boxes_in_level(&judging->grid, 0);
    MC_TRY(mc_give_boxes(scratch, formula, judging, count));
    MC_TAKE(scratch, count, judging->bounds);
    MC_TRY(mc_judge(scratch, formula, judging, count, &(mc_box_tally){.longest = formula->tape.length}));
    mc_interval *bounds = NULL;
    double(*rows)[4] = NULL;
    MC_TAKE(host, count, bounds);
    MC_READ_BACK(scratch->device, bounds, judging->bounds, count);
    MC_TRY(mc_new_rows(MC_CPU, count, 4, MC_FLOAT64, out, &rows));
    for (int64_t n = 0; n < count; n++)
        memcpy(
            rows[n],
            (double[]){bounds[n].low, bounds[n].high, bounds[n].may_be_nan, bounds[n].may_be_negative_zero},
            sizeof *rows);
    return MC_OK;
}

mc_status mc_bound_bricks(const mc_array *field, mc_array *out) {
    MC_TRY(mc_surface_check_field(field));
    if (mc_array_size(field) == 0 || mc_array_size(field) > INT32_MAX)
        return mc_fail(MC_ERR_SHAPE, "the field must have from 1 to 2^31 - 1 samples");
    mc_scratch scratch = {field->view->device}, host = {MC_CPU};
    mc_formula formula = {0};
    mc_status status = bound_bricks(&scratch, &host, field, &formula, out);
    mc_program_free(&formula.program);
    return mc_scratch_end(&scratch, mc_scratch_end(&host, status));
}
