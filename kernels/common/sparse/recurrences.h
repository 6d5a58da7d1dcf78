/* The scalars of conjugate gradients (Hestenes and Stiefel, 1952) and of BiCGSTAB (van der Vorst, 1992). They
 * stay on the device. After each pass over the vectors, one rule takes that pass's two sums. */
#pragma once
#include "kernels/common/sparse/tiles.h"

typedef enum { MC_GOES_ON, MC_AT_TARGET, MC_AT_LAST_ROUND, MC_AT_BREAKDOWN } mc_krylov_stop;

typedef struct {
    mc_krylov_stop stop; /* unless it is MC_GOES_ON, no pass of a round does anything */
    int64_t rounds, most_rounds, cycle;
    double squared, target, ceiling; /* of the residual; at which it stops; at which it has diverged */
    double shadow_squared;
    double rho, alpha, beta, omega;
    double step; /* alpha or omega, for the next descent */
    double owed; /* the step along the direction that the correction has yet to take, in CG */
    mc_two_sums sums;
} mc_krylov_scalars;

typedef enum {
    MC_RULE_NONE,
    MC_RULE_KEEP_SUMS,
    MC_RULE_CG_BETA,       /* r.z */
    MC_RULE_CG_ALPHA,      /* p.Ap */
    MC_RULE_CG_END,        /* r.r; a preconditioner's r.z follows */
    MC_RULE_PLAIN_CG_END,  /* r.r, which is r.z too */
    MC_RULE_BICG_SHADOW,   /* shadow.r and shadow.shadow */
    MC_RULE_BICG_ALPHA,    /* shadow.v and v.v */
    MC_RULE_BICG_HALF_WAY, /* r.r */
    MC_RULE_BICG_OMEGA,    /* r.t and t.t */
    MC_RULE_BICG_END       /* r.r and shadow.r */
} mc_krylov_rule;

MC_INLINE void mc_stop_if(mc_krylov_scalars *s, bool condition, mc_krylov_stop stop) {
    if (condition && s->stop == MC_GOES_ON) s->stop = stop;
}

MC_INLINE void mc_set_step(mc_krylov_scalars *s, double step) {
    s->step = step;
    mc_stop_if(s, step == 0 || step - step != 0, MC_AT_BREAKDOWN);
}

MC_INLINE void mc_judge_residual(mc_krylov_scalars *s, double squared, bool ends_round) {
    s->squared = squared;
    mc_stop_if(s, squared <= s->target, MC_AT_TARGET);
    mc_stop_if(s, !(squared <= s->ceiling), MC_AT_BREAKDOWN);
    mc_stop_if(s, ends_round && s->rounds == s->most_rounds, MC_AT_LAST_ROUND);
}

/* Whether a vector is at right angles to the shadow residual. The method mostly gets over a product that is
 * only as small as rounding, and starting again would lose what it has learnt. */
MC_INLINE bool mc_is_across_shadow(const mc_krylov_scalars *s, double product, double squared) {
    return fabs(product) <= 0x1p-104 * sqrt(squared) * sqrt(s->shadow_squared);
}

MC_INLINE void mc_apply_rule(mc_krylov_scalars *s, mc_krylov_rule rule) {
    double first = s->sums.first, second = s->sums.second;
    if (rule == MC_RULE_CG_BETA || rule == MC_RULE_PLAIN_CG_END) {
        s->beta = first / s->rho;
        s->rho = first;
    }
    switch (rule) {
    case MC_RULE_CG_ALPHA: /* with a definite matrix and preconditioner, all steps have one sign */
        mc_set_step(s, s->rho / first);
        mc_stop_if(s, s->alpha != 0 && (s->step < 0) != (s->alpha < 0), MC_AT_BREAKDOWN);
        s->alpha = s->step;
        s->owed = 0;
        break;
    case MC_RULE_CG_END:
    case MC_RULE_PLAIN_CG_END:
        s->rounds++;
        s->owed = s->step;
        mc_judge_residual(s, first, true);
        break;
    case MC_RULE_BICG_HALF_WAY:
        s->rounds++;
        mc_judge_residual(s, first, false);
        break;
    case MC_RULE_BICG_SHADOW:
        s->rho = first;
        s->shadow_squared = second;
        break;
    case MC_RULE_BICG_ALPHA:
        mc_set_step(s, s->alpha = s->rho / first);
        mc_stop_if(s, mc_is_across_shadow(s, first, second), MC_AT_BREAKDOWN);
        break;
    case MC_RULE_BICG_OMEGA: mc_set_step(s, s->omega = first / second); break;
    case MC_RULE_BICG_END:
        mc_judge_residual(s, first, true);
        mc_stop_if(s, mc_is_across_shadow(s, second, first), MC_AT_BREAKDOWN);
        s->beta = second / s->rho * (s->alpha / s->omega);
        s->rho = second;
        break;
    default: break;
    }
}
