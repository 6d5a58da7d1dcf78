/* A list is cut into leaves, and each thread halves its share of them until the tape is short. */
#include "surface/pruning/shortened_run.h"

#include "array/devices.h"
#include "core/threads.h"
#include "kernels/common/core/pass.h"
#include "kernels/common/surface/boxes.h"

enum {
    LEAF_SPOTS = 1024,
    MOST_HALVINGS = 5,
    TASKS_PER_THREAD = 4,
    SHORT_ENOUGH = 64 /* entries */
};

/* The recent ranges are wider than they had to be by this share, on each side. */
static const double SLACK = 0.125;

typedef struct {
    const mc_program *program;
    const mc_shortened_formula *formula;
    double *values;
    int64_t leaves, task_leaves;
    mc_interval *leaf_ranges; /* of each input in each leaf */
} run;

mc_status mc_shortened_formula_open(mc_scratch *host, const mc_program *program,
                                    mc_shortened_formula *formula) {
    const mc_tape *tape = &formula->tape;
    MC_TRY(mc_tape_of_program(host, program, &formula->tape));
    formula->recent.length = 0;
    MC_TAKE(host, tape->length, formula->recent.entries);
    MC_TAKE(host, tape->input_count, formula->recent_ranges);
    return mc_shortener_open(host, tape, tape->length, &formula->shortener);
}

static mc_interval range_of(const double *values, int64_t count) {
    double low = INFINITY, high = -INFINITY, zero = 0;
#pragma omp simd reduction(min : low) reduction(max : high) reduction(+ : zero)
    for (int64_t n = 0; n < count; n++) {
        low = MC_MIN(values[n], low);
        high = MC_MAX(values[n], high);
        zero += values[n] * 0;
    }
    return zero == 0 ? mc_between(low, high) : mc_anything();
}

static void find_leaf_ranges(const void *context, int64_t first_leaf, int64_t end_leaf) {
    const run *r = context;
    const mc_tape *tape = &r->formula->tape;
    for (int64_t leaf = first_leaf; leaf < end_leaf; leaf++) {
        int32_t first = (int32_t)leaf * LEAF_SPOTS,
                count = (int32_t)MC_MIN(LEAF_SPOTS, r->program->shape.extent[0] - first);
        for (uint32_t n = 0; n < tape->input_count; n++) {
            const mc_tape_input *input = &tape->inputs[n];
            r->leaf_ranges[leaf * tape->input_count + n] =
                input->type == MC_STORED_FLOAT64
                    ? range_of((const double *)input->data + first, count)
                    : mc_scan_input(input, (mc_sample_box){{first}, {first + count - 1}});
        }
    }
}

static void join_ranges(const run *r, int64_t first_leaf, int64_t end_leaf, mc_interval *ranges) {
    uint32_t inputs = r->formula->tape.input_count;
    for (uint32_t n = 0; n < inputs; n++) {
        ranges[n] = mc_no_values();
        for (int64_t leaf = first_leaf; leaf < end_leaf; leaf++)
            ranges[n] = mc_hull(ranges[n], r->leaf_ranges[leaf * inputs + n]);
    }
}

static mc_status compute(const run *r, mc_short_tape tape, int64_t first_leaf, int64_t end_leaf) {
    int64_t first = first_leaf * LEAF_SPOTS;
    mc_program program;
    MC_TRY(mc_program_of_tape(r->program, &r->formula->tape, tape.entries, tape.length, &program));
    program.shape.extent[0] = MC_MIN(end_leaf * LEAF_SPOTS, program.shape.extent[0]) - first;
    for (int n = 0; n < program.input_count; n++)
        program.inputs[n].offset += first;
    mc_status status = mc_cpu_array.map(&program, &(mc_target){r->values + first, {1}});
    mc_program_free(&program);
    return status;
}

/* One thread's state. */
typedef struct {
    const run *run;
    mc_shortener shortener;
    mc_interval *ranges;
} runner;

/* The tapes go one after another into `space`. */
static mc_status run_leaves(const runner *own, mc_short_tape tape, int64_t first, // NOLINT(misc-no-recursion)
                            int64_t end, mc_tape_entry *space) {
    join_ranges(own->run, first, end, own->ranges);
    tape = mc_shorten_for_ranges(&own->shortener, tape, own->ranges, space);
    if (end - first == 1 || tape.length <= SHORT_ENOUGH) return compute(own->run, tape, first, end);
    int64_t middle = (first + end) / 2;
    MC_TRY(run_leaves(own, tape, first, middle, space + tape.length));
    return run_leaves(own, tape, middle, end, space + tape.length);
}

static mc_status run_tasks(mc_scratch *host, const run *r, mc_tasks *tasks) {
    mc_short_tape tape = r->formula->recent;
    runner own = {r};
    mc_tape_entry *space = NULL;
    MC_TRY(mc_shortener_open(host, &r->formula->tape, tape.length, &own.shortener));
    MC_TAKE(host, r->formula->tape.input_count, own.ranges);
    MC_TAKE(host, tape.length * (MOST_HALVINGS + 1LL), space);
    for (int64_t task; mc_next_task(tasks, &task);)
        MC_TRY(run_leaves(&own, tape, task * r->task_leaves, mc_run_end(task, r->task_leaves, r->leaves),
                          space));
    return MC_OK;
}

static mc_status work(void *context, mc_tasks *tasks) {
    mc_scratch host = {MC_CPU};
    return mc_scratch_end(&host, run_tasks(&host, context, tasks));
}

static bool holds(mc_interval outer, mc_interval inner) {
    return outer.low <= inner.low && outer.high >= inner.high && outer.may_be_nan >= inner.may_be_nan &&
           outer.may_be_negative_zero >= inner.may_be_negative_zero;
}

static void renew_recent_tape(mc_shortened_formula *formula, const mc_interval *ranges) {
    const mc_tape *tape = &formula->tape;
    bool is_right = formula->recent.length > 0;
    for (uint32_t n = 0; is_right && n < tape->input_count; n++)
        is_right = holds(formula->recent_ranges[n], ranges[n]);
    if (is_right) return;
    for (uint32_t n = 0; n < tape->input_count; n++) {
        double slack = SLACK * (ranges[n].high - ranges[n].low);
        formula->recent_ranges[n] =
            slack > 0 ? mc_hull(ranges[n], mc_between(ranges[n].low - slack, ranges[n].high + slack))
                      : ranges[n];
    }
    formula->recent = mc_shorten_for_ranges(&formula->shortener, (mc_short_tape){tape->entries, tape->length},
                                            formula->recent_ranges, formula->recent.entries);
}

static mc_status run_list(mc_scratch *host, run *r, mc_shortened_formula *formula) {
    int64_t inputs = formula->tape.input_count;
    int threads = 1;
    mc_interval *ranges = NULL;
    MC_TRY(mc_get_threads(&threads));
    MC_TAKE(host, r->leaves * inputs, r->leaf_ranges);
    MC_TAKE(host, inputs, ranges);
    MC_TRY(mc_share_items(find_leaf_ranges, r, r->leaves, LEAF_SPOTS * (inputs + 1)));
    join_ranges(r, 0, r->leaves, ranges);
    renew_recent_tape(formula, ranges);
    r->task_leaves = MC_MIN(mc_ceil_div(r->leaves, (int64_t)threads * TASKS_PER_THREAD), 1 << MOST_HALVINGS);
    return mc_parallel(mc_ceil_div(r->leaves, r->task_leaves), work, r);
}

mc_status mc_run_shortened(const mc_program *program, mc_shortened_formula *formula, double *values) {
    mc_scratch host = {MC_CPU};
    run r = {program, formula, values, mc_ceil_div(program->shape.extent[0], LEAF_SPOTS)};
    return mc_scratch_end(&host, run_list(&host, &r, formula));
}
