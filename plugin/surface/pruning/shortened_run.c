/* The list is taken as a grid with one long axis, so that pruning's boxes are runs of it. */
#include "surface/pruning/shortened_run.h"

#include "array/devices.h"
#include "core/threads.h"
#include "kernels/common/surface/judge_boxes.h"

/* A box of a level holds 8 << level spots. */
enum {
    LEAF_LEVEL = 7,
    TASK_LEVEL = 11,
    LEVELS_DOWN = 2,
    DEPTH = (TASK_LEVEL - LEAF_LEVEL) / LEVELS_DOWN + 1
};

typedef struct {
    const mc_program *program;
    const mc_tape *tape;
    double *values;
    mc_tape_entry *entries; /* right for the whole list */
    uint32_t length;
} run;

/* Gives the length of `out`, which has space for `length` entries. */
static uint32_t shorten(const run *r, mc_tape_entry *entries, uint32_t length, int level, int64_t box,
                        mc_note *notes, mc_tape_entry *out) {
    mc_judging judging = {{{(int32_t)r->program->shape.extent[0], 1, 1}},
                          level,
                          .inputs = r->tape->inputs,
                          .calls = r->tape->calls,
                          .tapes = entries};
    mc_bound_tape(&judging, &(mc_taped_box){{(int32_t)box}, 0, length}, (mc_notes){notes, 1});
    uint32_t kept = mc_choose_fates(entries, length, (mc_notes){notes, 1}).length;
    mc_write_shortened(entries, length, (mc_notes){notes, 1}, out);
    return kept;
}

static mc_status compute(const run *r, const mc_tape_entry *entries, uint32_t length, int64_t first,
                         int64_t count) {
    mc_program program;
    MC_TRY(mc_program_of_tape(r->program, r->tape, entries, length, &program));
    program.shape.extent[0] = count;
    for (int n = 0; n < program.input_count; n++)
        program.inputs[n].offset += first;
    mc_status status = mc_cpu_array.map(&program, &(mc_target){r->values + first, {1}});
    mc_program_free(&program);
    return status;
}

static mc_status run_task(const run *r, int64_t task, mc_note *notes, mc_tape_entry *space) {
    mc_tape_entry *tapes[DEPTH + 1] = {r->entries};
    uint32_t lengths[DEPTH + 1] = {r->length};
    int64_t leaf = (int64_t)MC_BRICK_SIDE << LEAF_LEVEL, side = (int64_t)MC_BRICK_SIDE << TASK_LEVEL;
    int64_t end = MC_MIN((task + 1) * side, r->program->shape.extent[0]);
    for (int64_t first = task * side; first < end; first += leaf) {
        for (int depth = 0; depth < DEPTH; depth++) {
            int level = TASK_LEVEL - depth * LEVELS_DOWN;
            int64_t spots = (int64_t)MC_BRICK_SIDE << level;
            if (first % spots) continue;
            tapes[depth + 1] = space + (size_t)depth * r->length;
            lengths[depth + 1] =
                shorten(r, tapes[depth], lengths[depth], level, first / spots, notes, tapes[depth + 1]);
        }
        MC_TRY(compute(r, tapes[DEPTH], lengths[DEPTH], first, MC_MIN(leaf, end - first)));
    }
    return MC_OK;
}

static mc_status run_tasks(mc_scratch *host, const run *r, mc_tasks *tasks) {
    mc_note *notes = NULL;
    mc_tape_entry *space = NULL;
    MC_TAKE(host, r->length, notes);
    MC_TAKE(host, (int64_t)r->length * DEPTH, space);
    for (int64_t task; mc_next_task(tasks, &task);)
        MC_TRY(run_task(r, task, notes, space));
    return MC_OK;
}

static mc_status work(void *context, mc_tasks *tasks) {
    mc_scratch host = {MC_CPU};
    return mc_scratch_end(&host, run_tasks(&host, context, tasks));
}

mc_status mc_run_shortened(mc_scratch *host, const mc_program *program, const mc_tape *tape, double *values) {
    run r = {program, tape, values};
    mc_note *notes = NULL;
    MC_TAKE(host, tape->length, notes);
    MC_TAKE(host, tape->length, r.entries);
    int64_t count = program->shape.extent[0];
    int level = 0;
    while ((int64_t)MC_BRICK_SIDE << level < count)
        level++;
    r.length = shorten(&r, tape->entries, tape->length, level, 0, notes, r.entries);
    return mc_parallel(mc_ceil_div(count, (int64_t)MC_BRICK_SIDE << TASK_LEVEL), work, &r);
}
