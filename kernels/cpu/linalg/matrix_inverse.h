/* mc_inverse_float32 on AVX2 vectors, with the same bits in fewer steps. It inverts the factors alone, where
 * the identity's zeros are in known places, and makes up for the swaps of rows by swapping columns. */
#pragma once
#include "kernels/common/linalg/small_floats.h"
#include "kernels/cpu/core/vector_arithmetic.h"
#include "kernels/cpu/linalg/matrix_vectors.h"

#if defined(__AVX2__) && !defined(__AVX512F__)
// NOLINTBEGIN(bugprone-implicit-widening-of-multiplication-result): small extents cannot overflow
enum { TOGETHER = 2 }; /* vectors of matrices, so that a core can work on one while the other waits */

typedef struct {
    vector lu[MOST_ELEMENTS];
    bool has_swaps[4];             /* in any lane, for each column */
    vector swapped[MOST_ELEMENTS]; /* in such columns: whether the diagonal gave way to this element */
} factors;

MC_INLINE void swap_where(vector wanted, vector *a, vector *b) {
    vector first = *a;
    *a = _mm256_blendv_ps(first, *b, wanted);
    *b = _mm256_blendv_ps(*b, first, wanted);
}

MC_INLINE vector is_larger(vector a, vector b) {
    return _mm256_cmp_ps(magnitude(a), magnitude(b), _CMP_NLE_UQ);
}

MC_INLINE void eliminate_column(int n, int column, factors *own) {
    vector *lu = own->lu, *top = lu + column * n;
    vector_bits any_larger = {0};
    MC_EACH(row, column + 1, n) any_larger |= (vector_bits)is_larger(lu[row * n + column], top[column]);
    own->has_swaps[column] = has_any_sign((vector)any_larger);
    if (own->has_swaps[column]) {
        MC_EACH(row, column + 1, n) {
            vector wanted = own->swapped[row * n + column] = is_larger(lu[row * n + column], top[column]);
            MC_EACH(j, 0, n) swap_where(wanted, top + j, lu + row * n + j);
        }
    }
    MC_EACH(row, column + 1, n) {
        vector share = lu[row * n + column] /= top[column];
        MC_EACH(j, column + 1, n) lu[row * n + j] -= share * top[j];
    }
}

/* Whether, in any lane, a pivot is not well above its rounding error. */
MC_INLINE bool has_small_pivot(int n, const vector *lu) {
    vector_bits is_small = (vector_bits)(lu[0] == 0);
    MC_EACH(column, 1, n) {
        const vector *top = lu + column * n;
        vector cancelled = magnitude(top[0] * lu[column]);
        MC_EACH(j, 1, column) cancelled += magnitude(top[j] * lu[j * n + column]);
        is_small |= (vector_bits)(magnitude(top[column]) <= MC_PIVOT_ROUNDINGS * 0x1p-24F * cancelled);
    }
    return has_any_sign((vector)is_small);
}

MC_INLINE void invert_factors(int n, const vector *lu, vector *x) {
    MC_EACH(row, 0, n) MC_EACH(j, 0, n) {
        vector rest = j < row ? 0 - lu[row * n + j] : all((float)(j == row));
        MC_EACH(known, j + 1, row) rest -= lu[row * n + known] * x[known * n + j];
        x[row * n + j] = rest;
    }
    MC_EACH(turn, 0, n) MC_EACH(j, 0, n) {
        int row = n - 1 - turn;
        vector rest = x[row * n + j];
        MC_EACH(earlier, 0, turn) rest -= lu[row * n + n - 1 - earlier] * x[(n - 1 - earlier) * n + j];
        x[row * n + j] = rest / lu[row * n + row];
    }
}

MC_INLINE void undo_swaps(int n, const factors *own, vector *x) {
    MC_EACH(turn, 1, n) {
        int column = n - 1 - turn;
        if (!own->has_swaps[column]) continue;
        MC_EACH(i, 0, n) MC_EACH(back, 0, turn) {
            int row = n - 1 - back;
            swap_where(own->swapped[row * n + column], x + i * n + column, x + i * n + row);
        }
    }
}

#define IN_TURN(v) _Pragma("GCC unroll 1") for (int64_t v = 0; v < TOGETHER; v++)

/* Inverts the block's matrices until one may be singular. Gives how many it did, in whole vectors. */
MC_INLINE int64_t invert_while_regular(int n, mc_matrix_block *block) {
    int64_t step = block->input_steps[0] * (int64_t)sizeof(float), first = 0;
    for (; first < block->count; first += TOGETHER * LANES) {
        factors own[TOGETHER];
        IN_TURN(v) {
            const char *from = (const char *)block->inputs[0] + (first + v * LANES) * step;
            load_problems(sizeof(float), n * n, from, step, own[v].lu);
            eliminate_column(n, 0, &own[v]);
        }
        IN_TURN(v) {
            MC_EACH(column, 1, n - 1) eliminate_column(n, column, &own[v]);
            if (has_small_pivot(n, own[v].lu)) return first;
        }
        IN_TURN(v) {
            vector x[MOST_ELEMENTS];
            invert_factors(n, own[v].lu, x);
            undo_swaps(n, &own[v], x);
            store_results(sizeof(float), n * n, x, block, first + v * LANES);
        }
    }
    return first;
}
// NOLINTEND(bugprone-implicit-widening-of-multiplication-result)
#else
#define invert_while_regular(n, block) 0
#endif
