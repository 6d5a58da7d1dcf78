/* The tiled passes of the iterative solvers. Each leaves two sums for each tile, of what it has stored. */
#pragma once
#include "kernels/common/array/philox.h"
#include "kernels/common/sparse/diagonals.h"
#include "kernels/common/sparse/recurrences.h"
#include "kernels/common/sparse/rows.h"

/* Each pass says what its vectors are. Those that it only reads may be the same as any other. */
typedef struct {
    void *out, *other_out;
    const void *in, *other_in, *partner;
    mc_sparse_rows matrix;
    mc_krylov_rule rule;
    double scale;
    int64_t count;
    bool single, is_in_round;
    mc_krylov_scalars *scalars;
    mc_two_sums *tile_sums;
    mc_diagonals diagonals;
} mc_krylov_pass;

MC_INLINE bool mc_is_idle(const mc_krylov_pass *a) {
    return a->is_in_round && a->scalars->stop != MC_GOES_ON;
}

/* Its body has the elements from `first` on, and is compiled for each type. */
#define MC_KRYLOV_PASS(name, elements)                                                        \
    MC_INLINE void name##_in(const mc_krylov_pass *a, bool single, int64_t first, int length, \
                             mc_tile_terms *terms);                                           \
    MC_PASS(name, mc_krylov_pass, (elements)*MC_TILE) {                                       \
        MC_OF_TILE mc_tile_terms terms;                                                       \
        if (mc_is_idle(a)) return;                                                            \
        int64_t tile = MC_TILE_OF(index), first = tile * MC_TILE;                             \
        int length = mc_tile_length(tile, a->count);                                          \
        if (a->single)                                                                        \
            name##_in(a, true, first, length, &terms);                                        \
        else                                                                                  \
            name##_in(a, false, first, length, &terms);                                       \
        if (a->rule != MC_RULE_NONE) mc_sum_tile(&terms, length, a->tile_sums + tile);        \
    }                                                                                         \
    MC_INLINE void name##_in(const mc_krylov_pass *a, bool single, int64_t first, int length, \
                             mc_tile_terms *terms)

#define MC_READ(vector) mc_load_real(a->vector, single, first + place)
#define MC_WRITE(vector, value) mc_store_real(a->vector, single, first + place, value)

/* The products in the first terms go to `out`. */
MC_INLINE void mc_keep_products(const mc_krylov_pass *a, bool single, int64_t first, int length,
                                mc_tile_terms *terms) {
    MC_EACH_AT_ONCE(place, length) {
        double partner = MC_READ(partner), product = MC_WRITE(out, terms->first[place]);
        terms->first[place] = product * partner;
        terms->second[place] = product * product;
    }
}

/* out = matrix in, or with no matrix, `in` itself. Sums out.partner and out.out. */
MC_KRYLOV_PASS(mc_apply_operator, 2) {
    if (a->matrix.starts)
        mc_row_products(&a->matrix, a->in, single, first, length, terms->first);
    else
        MC_EACH_AT_ONCE(place, length) { terms->first[place] = MC_READ(in); }
    mc_keep_products(a, single, first, length, terms);
}

/* The same, by the diagonals. */
MC_KRYLOV_PASS(mc_apply_diagonals, 2) {
    if (single || a->diagonals.single)
        mc_diagonal_products(&a->diagonals, true, a->in, single, first, length, terms->first);
    else
        mc_diagonal_products(&a->diagonals, false, a->in, false, first, length, terms->first);
    mc_keep_products(a, single, first, length, terms);
}

/* CG's direction, out, becomes in + beta out. The correction, other_out, takes its step here, where the old
 * direction is read anyway. */
MC_KRYLOV_PASS(mc_step_and_turn, 2) {
    (void)terms;
    double beta = a->scalars->beta, owed = a->scalars->owed;
    MC_EACH_AT_ONCE(place, length) {
        double direction = MC_READ(out), correction = MC_READ(other_out) + owed * direction;
        MC_WRITE(out, MC_READ(in) + beta * direction);
        MC_WRITE(other_out, correction);
    }
}

/* CG's residual, out, loses a step of the direction's image, `in`. Sums out.out. */
MC_KRYLOV_PASS(mc_lower_residual, 2) {
    double step = a->scalars->step;
    MC_EACH_AT_ONCE(place, length) {
        double residual = MC_WRITE(out, MC_READ(out) - step * MC_READ(in));
        terms->first[place] = residual * residual;
        terms->second[place] = 0;
    }
}

/* BiCGSTAB's direction, out, becomes in + beta (out - omega other_in). */
MC_KRYLOV_PASS(mc_turn_direction, 2) {
    (void)terms;
    double beta = a->scalars->beta, omega = a->scalars->omega;
    MC_EACH_AT_ONCE(place, length) {
        MC_WRITE(out, MC_READ(in) + beta * (MC_READ(out) - omega * MC_READ(other_in)));
    }
}

/* The correction, other_out, takes a step along other_in, whose image `in` leaves the residual, out. Sums
 * out.out and out.partner. */
MC_KRYLOV_PASS(mc_descend, 2) {
    double step = a->scalars->step;
    MC_EACH_AT_ONCE(place, length) {
        double correction = MC_READ(other_out) + step * MC_READ(other_in), partner = MC_READ(partner);
        double residual = MC_WRITE(out, MC_READ(out) - step * MC_READ(in));
        MC_WRITE(other_out, correction);
        terms->first[place] = residual * residual;
        terms->second[place] = residual * partner;
    }
}

/* The solution, out, takes over the correction, other_out, which was scaled, with any step that it owes along
 * `in`. */
MC_KRYLOV_PASS(mc_add_correction, 2) {
    (void)terms;
    double owed = a->scalars->owed;
    MC_EACH_OF_TILE(place, length) {
        double correction = MC_READ(other_out) + (owed != 0 ? owed * MC_READ(in) : 0);
        MC_WRITE(out, MC_READ(out) + correction / a->scale);
        MC_WRITE(other_out, 0);
    }
}

/* out and other_out = scale (in - other_in). Sums out.out, and the squares of the scaled `in`. */
MC_KRYLOV_PASS(mc_find_residual, 2) {
    MC_EACH_AT_ONCE(place, length) {
        double b = a->scale * MC_READ(in), residual = MC_WRITE(out, b - a->scale * MC_READ(other_in));
        MC_WRITE(other_out, residual);
        terms->first[place] = residual * residual;
        terms->second[place] = b * b;
    }
}

/* `out` becomes noise, another in each cycle. Sums out.in and out.out. */
MC_KRYLOV_PASS(mc_draw_shadow, 16) {
    MC_EACH_OF_TILE(place, length) {
        mc_random_bits bits = mc_philox((uint64_t)a->scalars->cycle, first + place, 0, 0);
        double shadow = MC_WRITE(out, mc_unit_float(bits.word[0]) - 0.5);
        terms->first[place] = shadow * MC_READ(in);
        terms->second[place] = shadow * shadow;
    }
}

/* Sums the magnitudes of `in`, and the same made so small that they cannot overflow. */
MC_KRYLOV_PASS(mc_sum_magnitudes, 2) {
    MC_EACH_AT_ONCE(place, length) {
        terms->first[place] = fabs(MC_READ(in));
        terms->second[place] = fabs(MC_READ(in)) * 0x1p-64;
    }
}

#undef MC_READ
#undef MC_WRITE

/* One tile, which adds up the sums of all, and applies the rule. */
MC_PASS(mc_follow_rule, mc_krylov_pass, MC_TILE) {
    enum { LOADS = 16 }; /* that a GPU's thread has in flight */
    MC_OF_TILE mc_tile_terms terms;
    (void)index;
    if (mc_is_idle(a)) return;
    int64_t tiles = mc_ceil_div(a->count, MC_TILE);
    int length = mc_tile_length(0, tiles);
    MC_EACH_OF_TILE(place, length) {
        double first = 0, second = 0;
        for (int64_t base = place; base < tiles; base += (int64_t)LOADS * MC_TILE) {
            mc_two_sums loaded[LOADS];
            MC_UNROLL
            for (int64_t n = 0; n < LOADS; n++)
                loaded[n] = a->tile_sums[MC_MIN(base + n * MC_TILE, tiles - 1)];
            MC_UNROLL
            for (int64_t n = 0; n < LOADS; n++) {
                first += base + n * MC_TILE < tiles ? loaded[n].first : 0;
                second += base + n * MC_TILE < tiles ? loaded[n].second : 0;
            }
        }
        terms.first[place] = first;
        terms.second[place] = second;
    }
    mc_sum_tile(&terms, length, &a->scalars->sums);
    MC_EACH_OF_TILE(only, 1) {
        mc_krylov_scalars scalars = *a->scalars; /* all at once, where the rule would wait for each */
        mc_apply_rule(&scalars, a->rule);
        *a->scalars = scalars;
    }
}
