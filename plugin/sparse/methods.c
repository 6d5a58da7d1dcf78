/* The passes of each method, in their order. */
#include "sparse/solver.h"

typedef struct {
    void *correction, *residual, *direction, *image;
    void *preconditioned;        /* NULL with no preconditioner */
    void *shadow, *second_image; /* BiCGSTAB's */
} vectors;

static void add_stage(mc_solver *s, mc_stage_kind kind, const mc_pass *pass, mc_krylov_pass own) {
    own.scale = s->common.scale;
    own.count = s->common.count;
    own.single = s->common.single;
    own.scalars = s->common.scalars;
    own.tile_sums = s->common.tile_sums;
    own.is_in_round = s->first_of_round > 0;
    s->stages[s->stage_count++] = (mc_solver_stage){kind, pass, own};
}

static void add_rule(mc_solver *s, mc_krylov_rule rule) {
    if (rule != MC_RULE_NONE) add_stage(s, MC_STAGE_RULE, &mc_follow_rule, (mc_krylov_pass){.rule = rule});
}

static void add_pass(mc_solver *s, const mc_pass *pass, mc_krylov_pass own) {
    add_stage(s, MC_STAGE_PASS, pass, own);
    add_rule(s, own.rule);
}

static void add_product(mc_solver *s, int which, void *out, const void *in, const void *partner,
                        mc_krylov_rule rule) {
    mc_krylov_pass own = {out, .in = in, .partner = partner, s->operators[which].rows, rule};
    add_stage(s, MC_STAGE_OPERATOR, &mc_apply_operator, own);
    s->stages[s->stage_count - 1].which_operator = which;
    add_rule(s, rule);
}

/* Gives the vector that holds the result. */
static const void *precondition(mc_solver *s, const vectors *v, const void *in, mc_krylov_rule rule) {
    if (!v->preconditioned) return in;
    add_product(s, MC_PRECONDITIONER, v->preconditioned, in, in, rule);
    return v->preconditioned;
}

static void descend(mc_solver *s, const vectors *v, const void *along, const void *image, const void *partner,
                    mc_krylov_rule rule) {
    add_pass(s, &mc_descend,
             (mc_krylov_pass){v->residual, v->correction, image, along, partner, .rule = rule});
}

static void plan_cg(mc_solver *s, const vectors *v) {
    const void *z = precondition(s, v, v->residual, MC_RULE_CG_BETA);
    add_pass(s, &mc_step_and_turn, (mc_krylov_pass){v->direction, v->correction, z});
    add_product(s, MC_SYSTEM, v->image, v->direction, v->direction, MC_RULE_CG_ALPHA);
    mc_krylov_rule end = v->preconditioned ? MC_RULE_CG_END : MC_RULE_PLAIN_CG_END;
    add_pass(s, &mc_lower_residual, (mc_krylov_pass){v->residual, .in = v->image, .rule = end});
}

/* Preconditioned from the right, so that the residual is that of the system itself. */
static void plan_bicgstab(mc_solver *s, const vectors *v) {
    add_pass(s, &mc_turn_direction, (mc_krylov_pass){v->direction, .in = v->residual, v->image});
    const void *along = precondition(s, v, v->direction, MC_RULE_NONE);
    add_product(s, MC_SYSTEM, v->image, along, v->shadow, MC_RULE_BICG_ALPHA);
    descend(s, v, along, v->image, v->image, MC_RULE_BICG_HALF_WAY);
    along = precondition(s, v, v->residual, MC_RULE_NONE);
    add_product(s, MC_SYSTEM, v->second_image, along, v->residual, MC_RULE_BICG_OMEGA);
    descend(s, v, along, v->second_image, v->shadow, MC_RULE_BICG_END);
}

mc_status mc_choose_scale(mc_solver *s) {
    mc_device device = s->scratch.device;
    MC_TAKE_ZEROS(&s->scratch, 1, s->common.scalars);
    MC_TAKE(&s->scratch, mc_ceil_div(s->common.count, MC_TILE), s->common.tile_sums);
    mc_krylov_pass summing = s->common;
    summing.in = s->b;
    summing.rule = MC_RULE_KEEP_SUMS;
    MC_TRY(MC_RUN_PASS(device, mc_sum_magnitudes, mc_tiled_count(device, summing.count), &summing));
    MC_TRY(MC_RUN_PASS(device, mc_follow_rule, mc_tiled_count(device, 1), &summing));
    mc_two_sums sums;
    MC_READ_BACK(device, &sums, &summing.scalars->sums, 1);
    if (!isfinite(sums.second)) return mc_fail(MC_ERR_ARGUMENT, "b holds a NaN or an infinity");
    double mean = fmin(fmax(sums.first / (double)summing.count, 0x1p-1000), 0x1p1000);
    s->common.scale = sums.first > 0 ? ldexp(1, -ilogb(mean)) : 0;
    return MC_OK;
}

static mc_status take_vector(mc_solver *s, bool zeroed, void **vector) {
    return mc_scratch_take(&s->scratch, (int64_t)mc_vector_bytes(s), 1, zeroed, vector);
}

mc_status mc_plan_stages(mc_solver *s, bool starts_at_zero) {
    vectors v = {0};
    void *x = NULL;
    MC_TRY(mc_array_writable_data(&s->x, &x));
    MC_TRY(take_vector(s, true, &v.correction));
    MC_TRY(take_vector(s, false, &v.residual));
    MC_TRY(take_vector(s, false, &v.direction));
    MC_TRY(take_vector(s, starts_at_zero, &v.image));
    if (s->operators[MC_PRECONDITIONER].kind != MC_NO_OPERATOR)
        MC_TRY(take_vector(s, false, &v.preconditioned));
    if (s->method == MC_BICGSTAB) {
        MC_TRY(take_vector(s, false, &v.shadow));
        MC_TRY(take_vector(s, false, &v.second_image));
    }
    s->direction = v.direction;

    add_pass(s, &mc_add_correction, (mc_krylov_pass){x, v.correction, v.direction});
    if (!starts_at_zero) s->next = s->stage_count;
    add_product(s, MC_SYSTEM, v.image, x, x, MC_RULE_NONE);
    if (starts_at_zero) s->next = s->stage_count;
    void *shadow = v.shadow ? v.shadow : v.residual;
    add_pass(s, &mc_find_residual,
             (mc_krylov_pass){v.residual, shadow, s->b, v.image, .rule = MC_RULE_KEEP_SUMS});
    add_stage(s, MC_STAGE_REVIEW, NULL, (mc_krylov_pass){0});
    if (v.shadow)
        add_pass(s, &mc_draw_shadow,
                 (mc_krylov_pass){v.shadow, .in = v.residual, .rule = MC_RULE_BICG_SHADOW});

    s->first_of_round = s->stage_count;
    (s->method == MC_CG ? plan_cg : plan_bicgstab)(s, &v);
    add_stage(s, MC_STAGE_REPEAT, NULL, (mc_krylov_pass){0});
    return MC_OK;
}
