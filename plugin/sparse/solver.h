/* A solver is a list of stages, so that it can return to its caller for a product and go on afterwards.
 *
 * It works in cycles. The first stages compute the residual from x itself, and only that can end the solve.
 * The others are one round of the method, and repeat until the residual that they keep up to date says stop.
 * They work on a correction to x, with b scaled by a power of two so that no square overflows. */
#pragma once
#include "kernels/common/sparse/krylov.h"
#include "sparse/matrix.h"

typedef enum {
    MC_STAGE_PASS,
    MC_STAGE_OPERATOR, /* a pass that may need the caller */
    MC_STAGE_RULE,
    MC_STAGE_REVIEW, /* the host ends the solve, or starts a cycle; unless the last one failed, at the round
                      */
    MC_STAGE_REPEAT
} mc_stage_kind;

typedef struct {
    mc_stage_kind kind;
    const mc_pass *pass;
    mc_krylov_pass arguments;
    int which_operator;
} mc_solver_stage;

enum { MC_MOST_STAGES = 24 };

struct mc_solver {
    mc_scratch scratch;
    mc_solver_method method;
    mc_shape shape;
    mc_dtype dtype;
    double tolerance;
    int64_t most_rounds;
    struct {
        mc_operator_kind kind;
        mc_sparse_rows rows;
        mc_diagonals diagonals; /* none until it has been repacked, if ever */
        int64_t entries, row_length;
    } operators[MC_OPERATORS];
    mc_krylov_pass common; /* what all passes share */
    const void *b;
    mc_array x;
    void *direction;

    mc_solver_stage stages[MC_MOST_STAGES];
    int stage_count, first_of_round, next;
    bool has_asked; /* for the product that the next stage needs */

    int64_t cycles;
    int fruitless_cycles;
    int64_t rounds_at_cycle, rounds_queued, rounds_at_look;
    double least_residual, squared_at_cycle;
    mc_solver_report report;
};

/* Takes the scalars, and chooses the scale of b. It is 0 if b is. */
mc_status mc_choose_scale(mc_solver *solver);
/* Takes the vectors, and lists the method's stages. `x` holds the start, which may be known to be zero. */
mc_status mc_plan_stages(mc_solver *solver, bool starts_at_zero);

static inline size_t mc_vector_bytes(const mc_solver *solver) {
    return (size_t)solver->common.count * (size_t)mc_dtypes[solver->dtype].size;
}
