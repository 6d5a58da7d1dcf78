#include "sparse/solver.h"

#include "core/threads.h"

#include <float.h>

/* A cycle is fruitless unless it leaves this much of the least residual so far, or less. */
static const double PROGRESS = 0.9;
/* A later cycle aims this far below the tolerance, which the first has missed through rounding. */
static const double MARGIN = 0.25;

enum {
    ROUNDINGS = 4,
    CG_CYCLES = 2,       /* that may be fruitless in a row */
    BICGSTAB_CYCLES = 8, /* each brings a new shadow residual, which mostly helps */
    MOST_ROUNDS_UNSEEN = 32,
    ROUNDS_BEFORE_REPACKING = 6, /* which costs a few */
    FEWEST_TO_REPACK = 1 << 12   /* rows */
};

/* The caller's functions run between two stages, and may write to any array. */
static mc_status read_operator(mc_solver *s, const mc_linear_operator *given, const mc_array *b, int which) {
    s->operators[which].kind = given->kind;
    s->operators[which].row_length = 1;
    if (given->kind != MC_SPARSE_OPERATOR) return MC_OK;
    MC_TRY(mc_array_check(given->values));
    MC_TRY(mc_array_check_same_device(given->values, b));
    mc_array values = {0};
    mc_linear_operator own = {given->kind, given->starts, given->columns, &values};
    mc_sparse_rows *rows = &s->operators[which].rows;
    mc_status status = mc_snapshot(given->values, &values);
    if (status == MC_OK) status = mc_sparse_read(&s->scratch, &own, s->dtype, rows);
    mc_array_release(&values);
    MC_TRY(status);
    s->operators[which].entries = mc_array_size(given->columns);
    s->operators[which].row_length = mc_sparse_row_length(given);
    if ((mc_array_size(given->starts) - 1) * rows->block_rows == s->common.count) return MC_OK;
    return mc_fail(MC_ERR_SHAPE, "the %s does not fit the sparse matrix", mc_show_array(b).text);
}

/* `what` must be like b. */
static mc_status check_vector(const mc_solver *s, const char *what, const mc_array *vector) {
    MC_TRY(mc_array_check(vector));
    if (vector->view->device != s->scratch.device)
        return mc_fail(MC_ERR_DEVICE, "%s is on %s, but b is on %s", what,
                       mc_device_name(vector->view->device), mc_device_name(s->scratch.device));
    if (mc_shape_equal(mc_array_shape(vector), &s->shape)) return MC_OK;
    return mc_fail(MC_ERR_SHAPE, "%s must have the shape of b, %s, but is the %s", what,
                   mc_show_shape(&s->shape).text, mc_show_array(vector).text);
}

static mc_status prepare(mc_solver *s, const mc_linear_system *system) {
    for (int which = 0; which < MC_OPERATORS; which++)
        MC_TRY(read_operator(s, &system->operators[which], system->b, which));
    if (system->start) MC_TRY(check_vector(s, "the start", system->start));
    mc_array b = {0};
    mc_status status = mc_snapshot(system->b, &b);
    if (status == MC_OK) status = mc_scratch_read(&s->scratch, &b, s->dtype, &s->b);
    mc_array_release(&b);
    MC_TRY(status);
    if (s->common.count > 0) MC_TRY(mc_choose_scale(s));

    bool is_solved = s->common.scale == 0, starts_at_zero = is_solved || !system->start;
    mc_scalar zero = mc_real(0);
    MC_TRY(starts_at_zero ? mc_full(&s->shape, &zero, s->dtype, s->scratch.device, &s->x)
                          : mc_array_copy_in_order(system->start, &mc_row_major, s->dtype, &s->x));
    if (is_solved) s->report.outcome = MC_SOLVER_CONVERGED;
    return is_solved ? MC_OK : mc_plan_stages(s, starts_at_zero);
}

mc_status mc_solver_make(const mc_linear_system *system, mc_solver **solver) {
    MC_TRY(mc_array_check(system->b));
    const mc_view *b = system->b->view;
    if (b->dtype < MC_FLOAT32) return mc_fail(MC_ERR_TYPE, "b must be float32 or float64");
    mc_solver *made = mc_record_allocate(sizeof *made);
    if (!made) return MC_ERR_MEMORY;
    *made = (mc_solver){.scratch = {b->device},
                        .method = system->method,
                        .shape = b->layout.shape,
                        .dtype = b->dtype,
                        .tolerance = system->tolerance,
                        .most_rounds = system->most_rounds,
                        .common = {.count = mc_array_size(system->b), .single = b->dtype == MC_FLOAT32},
                        .least_residual = INFINITY};
    mc_mute_progress();
    mc_status status = prepare(made, system);
    mc_unmute_progress();
    if (status == MC_OK)
        *solver = made;
    else
        mc_solver_free(made);
    return status;
}

void mc_solver_free(mc_solver *solver) {
    if (!solver) return;
    mc_scratch_end(&solver->scratch, MC_OK);
    mc_array_release(&solver->x);
    mc_record_free(solver);
}

static double epsilon_of(const mc_solver *s) { return s->common.single ? FLT_EPSILON : DBL_EPSILON; }

/* MC_SOLVER_WAITS if another cycle may help. */
static mc_solver_outcome judge(const mc_solver *s, const mc_krylov_scalars *last, double residual,
                               int fruitless_cycles) {
    if (residual <= s->tolerance) return MC_SOLVER_CONVERGED;
    if (!isfinite(residual)) return MC_SOLVER_NOT_FINITE;
    if (last->rounds == s->most_rounds) return MC_SOLVER_OUT_OF_ROUNDS;
    bool is_cg = s->method == MC_CG, broke_down = last->stop == MC_AT_BREAKDOWN;
    if (fruitless_cycles < (is_cg ? CG_CYCLES - broke_down : BICGSTAB_CYCLES)) return MC_SOLVER_WAITS;
    /* BiCGSTAB's residual can rise until rounding drowns b. And one that is all rounding error breaks any
     * method down. */
    bool is_lost = broke_down ? residual > sqrt(epsilon_of(s)) : !is_cg && residual >= 1;
    return is_lost ? MC_SOLVER_BROKE_DOWN : MC_SOLVER_STALLED;
}

/* Of a cycle's squared residual. Below rounding error there is nothing to gain, and on a singular matrix
 * much to lose. */
static double target_of(const mc_solver *s, double squared, double b_squared) {
    double aim = s->tolerance * (s->cycles > 0 ? MARGIN : 1), noise = ROUNDINGS * epsilon_of(s);
    double least = fmin(noise * noise * fmax(b_squared, squared), MARGIN * MARGIN * squared);
    return fmax(aim * aim * b_squared, least);
}

static mc_status review(mc_solver *s) {
    mc_device device = s->scratch.device;
    mc_krylov_scalars last;
    MC_READ_BACK(device, &last, s->common.scalars, 1);
    double squared = last.sums.first, residual = sqrt(squared / last.sums.second);
    int fruitless_cycles = residual <= PROGRESS * s->least_residual ? 0 : s->fruitless_cycles + 1;
    mc_solver_outcome outcome = judge(s, &last, residual, fruitless_cycles);
    s->report = (mc_solver_report){outcome, .rounds = last.rounds, residual};
    if (outcome != MC_SOLVER_WAITS) return MC_OK;

    mc_krylov_scalars fresh = {.rounds = last.rounds,
                               .most_rounds = s->most_rounds,
                               .cycle = s->cycles,
                               .squared = squared,
                               .target = target_of(s, squared, last.sums.second),
                               .ceiling = squared / (DBL_EPSILON * DBL_EPSILON),
                               .shadow_squared = squared,
                               .rho = squared};
    MC_TRY(mc_core_of(device)->clear(device, s->direction, mc_vector_bytes(s)));
    MC_TRY(mc_copy_bytes(device, s->common.scalars, MC_CPU, &fresh, sizeof fresh));
    s->cycles++;
    s->fruitless_cycles = fruitless_cycles;
    s->least_residual = fmin(s->least_residual, residual);
    s->rounds_at_cycle = s->rounds_queued = s->rounds_at_look = last.rounds;
    s->squared_at_cycle = squared;
    s->next = last.stop == MC_AT_BREAKDOWN || fruitless_cycles > 0 ? s->next + 1 : s->first_of_round;
    return MC_OK;
}

/* By the rounds or by the digits gained, whichever is further. */
static void report_progress(const mc_solver *s, const mc_krylov_scalars *scalars) {
    enum { STEPS = 1000 };
    double digits = log(scalars->squared / s->squared_at_cycle) / log(scalars->target / s->squared_at_cycle);
    double share = fmin(fmax(digits, (double)scalars->rounds / (double)scalars->most_rounds), 1);
    mc_unmute_progress();
    mc_report_progress((int64_t)(share * (STEPS - 1)), STEPS);
    mc_mute_progress();
}

static mc_status repack_operators(mc_solver *s) {
    for (int which = 0; which < MC_OPERATORS; which++)
        if (s->operators[which].kind == MC_SPARSE_OPERATOR && !s->operators[which].diagonals.count)
            MC_TRY(mc_sparse_repack(&s->scratch, &s->operators[which].rows, s->common.count,
                                    s->operators[which].entries, s->common.single,
                                    &s->operators[which].diagonals));
    return MC_OK;
}

/* A look at a GPU's scalars waits for it. So up to a quarter more rounds are queued than were needed. */
static mc_status repeat(mc_solver *s) {
    mc_device device = s->scratch.device;
    int64_t queued = s->rounds_queued + 1;
    int64_t unseen = device == MC_CPU ? 1 : MC_MIN(2 + (queued - s->rounds_at_cycle) / 4, MOST_ROUNDS_UNSEEN);
    mc_krylov_scalars scalars = {MC_GOES_ON};
    if (queued - s->rounds_at_look >= unseen || queued >= s->most_rounds) {
        MC_READ_BACK(device, &scalars, s->common.scalars, 1);
        s->rounds_at_look = queued;
        if (mc_get_watch()) report_progress(s, &scalars);
    }
    if (queued == ROUNDS_BEFORE_REPACKING && scalars.stop == MC_GOES_ON &&
        s->common.count >= FEWEST_TO_REPACK)
        MC_TRY(repack_operators(s));
    s->rounds_queued = queued;
    s->next = scalars.stop == MC_GOES_ON ? s->first_of_round : 0;
    return MC_OK;
}

static mc_status run_pass(mc_solver *s, const mc_solver_stage *stage, mc_krylov_pass arguments) {
    mc_device device = s->scratch.device;
    int64_t count = mc_tiled_count(device, stage->kind == MC_STAGE_RULE ? 1 : arguments.count), factor = 1;
    if (stage->kind == MC_STAGE_OPERATOR) {
        factor = s->operators[stage->which_operator].row_length;
        arguments.diagonals = s->operators[stage->which_operator].diagonals;
    }
    const mc_pass *pass = arguments.diagonals.count ? &mc_apply_diagonals : stage->pass;
    MC_TRY(mc_run_weighted(device, *pass, &arguments, count, factor));
    s->next++;
    return MC_OK;
}

/* The caller gets a copy, which it may keep or change. */
static mc_status ask(mc_solver *s, const mc_solver_stage *stage, mc_array *vector) {
    mc_device device = s->scratch.device;
    void *data = NULL;
    MC_TRY(mc_empty(&s->shape, s->dtype, device, vector));
    MC_TRY(mc_array_writable_data(vector, &data));
    MC_TRY(mc_copy_bytes(device, data, device, stage->arguments.in, mc_vector_bytes(s)));
    s->report.awaited = stage->which_operator;
    s->has_asked = true;
    return MC_OK;
}

static mc_status take_answer(mc_solver *s, const mc_array *product) {
    const mc_solver_stage *stage = &s->stages[s->next];
    bool is_system = stage->which_operator == MC_SYSTEM;
    MC_TRY(check_vector(s, is_system ? "the function's result" : "the preconditioner's result", product));
    mc_scratch scratch = {s->scratch.device};
    mc_krylov_pass arguments = stage->arguments;
    mc_status status = mc_scratch_read(&scratch, product, s->dtype, &arguments.in);
    if (status == MC_OK) status = run_pass(s, stage, arguments);
    s->has_asked = status != MC_OK;
    return mc_scratch_end(&scratch, status);
}

static mc_status advance(mc_solver *s, const mc_array *product, mc_array *out) {
    if (s->has_asked) MC_TRY(take_answer(s, product));
    while (s->report.outcome == MC_SOLVER_WAITS) {
        const mc_solver_stage *stage = &s->stages[s->next];
        if (stage->kind == MC_STAGE_OPERATOR &&
            s->operators[stage->which_operator].kind == MC_CALLERS_OPERATOR)
            return ask(s, stage, out);
        MC_TRY(stage->kind == MC_STAGE_REVIEW   ? review(s)
               : stage->kind == MC_STAGE_REPEAT ? repeat(s)
                                                : run_pass(s, stage, stage->arguments));
    }
    return mc_array_view(&s->x, &s->x.view->layout, out);
}

mc_status mc_solver_advance(mc_solver *solver, const mc_array *product, mc_solver_report *report,
                            mc_array *out) {
    mc_array result = {0};
    mc_mute_progress();
    mc_status status = advance(solver, product, &result);
    mc_unmute_progress();
    *report = solver->report;
    return mc_array_deliver(status, &result, out);
}
