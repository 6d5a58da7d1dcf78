/* Reductions on all threads. A block of accumulators takes in the elements a step at a time: one row of a
 * strip of columns or, where rows are short, several whole rows. Long runs of steps are cut into parts. Then
 * parts, and rows, are folded by halves. */
#include "core/counters.h"
#include "core/memory.h"
#include "core/threads.h"
#include "cpu/array.h"
#include "cpu/isa.h"
#include "cpu/runner.h"

enum {
    ENOUGH_TASKS = 256,
    TASK_STEPS = 64,
    STRIP = 4 * MC_BLOCK /* wide enough for the hardware to prefetch */
};

typedef struct {
    const mc_reduce_request *request;
    mc_combine take, merge; /* elements, and other accumulators */
    int size;               /* of an accumulator */
    int64_t columns, rows;  /* in a step */
    int64_t strips, shares, share_steps;
    int64_t units, task_units; /* a unit is one share of one strip of one outer position */
    char *partials;            /* `columns` accumulators for each unit, if there are several parts */
} plan;

/* Leaves the result in the first of `count` rows. */
static void fold_rows(const plan *p, char *rows, int64_t count, int64_t width) {
    while (count > 1) {
        int64_t kept = (count + 1) / 2;
        p->merge(rows, rows + kept * width * p->size, (int)((count - kept) * width));
        count = kept;
    }
}

static int strip_width(const plan *p, int64_t strip) {
    return (int)MC_MIN(p->columns, p->request->inner - strip % p->strips * p->columns);
}

/* `strip` counts through all outer positions. */
static void finish(const plan *p, int64_t strip, mc_element *totals) {
    const mc_reduce_request *request = p->request;
    int width = strip_width(p, strip), size = mc_dtypes[request->dtype].size;
    for (int n = 0; request->averages && n < width; n++) {
        double sum;
        memcpy(&sum, &totals[n], sizeof sum);
        sum /= (double)request->length;
        memcpy(&totals[n], &sum, sizeof sum);
    }
    mc_element results[STRIP];
    mc_lanes padded = mc_pad_lanes(totals, p->size, width);
    mc_cpu->move->cast[request->accumulator][request->dtype](results, &padded, mc_padded_lanes(width));
    int64_t first = strip / p->strips * request->inner + strip % p->strips * p->columns;
    memcpy((char *)request->out + first * size, results, (size_t)width * size);
}

static void take_rows(const plan *p, mc_tasks *tasks, mc_runner *runner, int64_t start, int64_t rows,
                      int width, void *totals) {
    const mc_reduce_request *request = p->request;
    mc_cpu->move->by_size[p->size].copy(totals, 1, &request->identity, 0, (int)(p->rows * p->columns));
    for (int64_t row = 0; row < rows && !mc_tasks_stopped(tasks); row += p->rows) {
        int count = (int)MC_MIN(p->rows, rows - row) * width;
        for (int done = 0; done < count; done += MC_BLOCK) {
            int part = MC_MIN(MC_BLOCK, count - done);
            p->take((char *)totals + (size_t)done * p->size,
                    mc_run(runner, start + row * request->inner + done, part, NULL), part);
        }
    }
    fold_rows(p, totals, p->rows, width);
}

static double fold_lanes(double *sums) {
    for (int half = MC_LANES / 2; half > 0; half /= 2)
        for (int lane = 0; lane < half; lane++)
            sums[lane] += sums[half + lane];
    return sums[0];
}

_Static_assert(MC_LONGEST_SHORT_RUN <= TASK_STEPS * MC_BLOCK, "a plan would not cut such a run into shares");

double mc_cpu_sum_short_run(mc_dtype dtype, const void *elements, const void *factor, int count) {
    mc_count_launch();
    double sums[MC_LANES] = {0};
    mc_lanes factors[] = {{elements, MC_LANES}, {factor, MC_LANES}};
    mc_cpu->combine->sum_lanes[dtype](sums, factors, factor ? 2 : 1, count);
    return fold_lanes(sums);
}

/* The commonest reduction, dot products included, has a way of its own that keeps up with memory. */
static void sum_run(const plan *p, mc_tasks *tasks, mc_runner *runner, int64_t start, int64_t length,
                    void *total) {
    double sums[MC_LANES] = {0};
    int block = mc_runner_block(runner);
    for (int64_t done = 0; done < length && !mc_tasks_stopped(tasks); done += block) {
        mc_lanes factors[2];
        int count = (int)MC_MIN(block, length - done),
            factor_count = mc_run_factors(runner, start + done, count, factors);
        mc_cpu->combine->sum_lanes[mc_program_dtype(p->request->program)](sums, factors, factor_count, count);
    }
    memcpy(total, &(double){fold_lanes(sums)}, sizeof *sums);
}

static void reduce_unit(const plan *p, mc_tasks *tasks, mc_runner *runner, int64_t unit) {
    const mc_reduce_request *request = p->request;
    int64_t strip = unit / p->shares, first = unit % p->shares * p->share_steps * p->rows;
    int64_t end = MC_MIN(request->length, first + p->share_steps * p->rows);
    int64_t origin = strip / p->strips * request->length * request->inner + strip % p->strips * p->columns;
    int width = strip_width(p, strip);

    _Alignas(64) mc_element totals[STRIP];
    if (request->inner == 1 && request->op == MC_OP_ADD && request->accumulator == MC_FLOAT64)
        sum_run(p, tasks, runner, origin + first, end - first, totals);
    else
        take_rows(p, tasks, runner, origin + first * request->inner, end - first, width, totals);
    if (p->partials)
        memcpy(p->partials + unit * p->columns * p->size, totals, (size_t)(p->columns * p->size));
    else
        finish(p, strip, totals);
}

static mc_status reduce_units(void *context, mc_tasks *tasks) {
    const plan *p = context;
    mc_runner *runner = mc_runner_open(p->request->program, p->rows * p->columns);
    if (!runner) return MC_ERR_MEMORY;
    for (int64_t task; mc_next_task(tasks, &task);)
        for (int64_t unit = task * p->task_units; unit < MC_MIN(p->units, (task + 1) * p->task_units); unit++)
            reduce_unit(p, tasks, runner, unit);
    mc_record_free(runner);
    return MC_OK;
}

static plan make_plan(const mc_reduce_request *request) {
    const mc_combine_loops *loops = mc_cpu->combine;
    plan p = {request, loops->of[mc_program_dtype(request->program)][request->op],
              loops->of[request->accumulator][request->op], mc_dtypes[request->accumulator].size,
              MC_MIN(request->inner, STRIP)};
    p.rows = MC_MIN(request->length, MC_MAX(1, MC_BLOCK / p.columns));
    p.strips = mc_ceil_div(request->inner, p.columns);
    int64_t steps = mc_ceil_div(request->length, p.rows), all_strips = request->outer * p.strips;
    p.share_steps = MC_MAX(TASK_STEPS, mc_ceil_div(steps, mc_ceil_div(ENOUGH_TASKS, all_strips)));
    p.shares = mc_ceil_div(steps, p.share_steps);
    p.units = all_strips * p.shares;
    p.task_units =
        mc_ceil_div((int64_t)TASK_STEPS * MC_BLOCK, MC_MIN(steps, p.share_steps) * p.rows * p.columns);
    return p;
}

mc_status mc_cpu_reduce(const mc_reduce_request *request) {
    mc_count_launch();
    plan p = make_plan(request);
    size_t unit_bytes = (size_t)(p.columns * p.size);
    if (p.shares > 1) {
        p.partials = mc_record_allocate((size_t)p.units * unit_bytes);
        if (!p.partials) return MC_ERR_MEMORY;
    }
    mc_status status = mc_parallel(mc_ceil_div(p.units, p.task_units), reduce_units, &p);
    for (int64_t strip = 0; status == MC_OK && p.partials && strip < p.units / p.shares; strip++) {
        mc_element totals[STRIP];
        char *shares = p.partials + (size_t)(strip * p.shares) * unit_bytes;
        fold_rows(&p, shares, p.shares, p.columns);
        memcpy(totals, shares, unit_bytes);
        finish(&p, strip, totals);
    }
    mc_record_free(p.partials);
    return status;
}
