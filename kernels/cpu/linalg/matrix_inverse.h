/* mc_inverse_float32 on AVX2 vectors, with the same bits. That routine's two matrices overflow the 16
 * registers, so this one swaps the rows' numbers, and brings in the identity after the elimination. */
#pragma once
#include "kernels/common/linalg/small_floats.h"
#include "kernels/cpu/linalg/matrix_vectors.h"

#if defined(__AVX2__) && !defined(__AVX512F__)
// NOLINTBEGIN(bugprone-implicit-widening-of-multiplication-result): small extents cannot overflow
typedef int32_t mask __attribute__((vector_size(VECTOR_BYTES)));

MC_INLINE vector magnitude(vector x) { return (vector)((mask)x & INT32_MAX); }

MC_INLINE void swap_where(vector wanted, vector *a, vector *b) {
    vector first = *a;
    *a = _mm256_blendv_ps(first, *b, wanted);
    *b = _mm256_blendv_ps(*b, first, wanted);
}

/* LU in place. Gives whether every pivot is well above its rounding error. */
MC_INLINE bool factor(int n, vector *lu, vector *origins) {
    mask is_small = {0};
    MC_EACH(row, 0, n) origins[row] = _mm256_set1_ps((float)row);
    MC_EACH(column, 0, n) {
        vector *top = lu + column * n, cancelled = {0};
        MC_EACH(row, column + 1, n) {
            vector is_larger =
                _mm256_cmp_ps(magnitude(lu[row * n + column]), magnitude(top[column]), _CMP_NLE_UQ);
            MC_EACH(j, 0, n) swap_where(is_larger, top + j, lu + row * n + j);
            swap_where(is_larger, origins + column, origins + row);
        }
        MC_EACH(row, column + 1, n) {
            vector share = lu[row * n + column] /= top[column];
            MC_EACH(j, column + 1, n) lu[row * n + j] -= share * top[j];
        }
        MC_EACH(j, 0, column) cancelled += magnitude(top[j] * lu[j * n + column]);
        is_small |= magnitude(top[column]) <= MC_PIVOT_ROUNDINGS * 0x1p-24F * cancelled;
    }
    return !_mm256_movemask_ps((vector)is_small);
}

/* False, with `x` unset, unless the matrices of all lanes are regular. */
MC_INLINE bool try_to_invert(int n, const vector *a, vector *x) {
    vector lu[MOST_ELEMENTS], origins[4];
    MC_EACH(i, 0, n * n) lu[i] = a[i];
    if (!factor(n, lu, origins)) return false;
    MC_EACH(row, 0, n) MC_EACH(j, 0, n) {
        vector rest = (vector)((origins[row] == (float)j) & (mask)_mm256_set1_ps(1));
        MC_EACH(known, 0, row) rest -= lu[row * n + known] * x[known * n + j];
        x[row * n + j] = rest;
    }
    MC_EACH(turn, 0, n) MC_EACH(j, 0, n) {
        int row = n - 1 - turn;
        vector rest = x[row * n + j];
        MC_EACH(earlier, 0, turn) rest -= lu[row * n + n - 1 - earlier] * x[(n - 1 - earlier) * n + j];
        x[row * n + j] = rest / lu[row * n + row];
    }
    return true;
}
// NOLINTEND(bugprone-implicit-widening-of-multiplication-result)
#else
#define try_to_invert(n, a, x) false
#endif
