/* Part of small.h: elimination. It is free of branches, so that a loop over a batch vectorises. */
// NOLINTBEGIN(bugprone-implicit-widening-of-multiplication-result): small extents cannot overflow

/* Brings the largest entry of the column, from the diagonal down, onto the diagonal. Gives the sign that
 * this puts on the determinant. */
MC_SMALL MC_T MC_TYPED(mc_pivot)(int n, int column, MC_T *a, int k, MC_T *b) {
    MC_T sign = 1;
    MC_EACH(row, column + 1, n) {
        bool is_larger = !(MC_MATHS(fabs, a[row * n + column]) <= MC_MATHS(fabs, a[column * n + column]));
        MC_TYPED(mc_swap_if)(is_larger, n, a + column * n, a + row * n, 1);
        MC_TYPED(mc_swap_if)(is_larger, k, b + column * k, b + row * k, 1);
        sign = is_larger ? -sign : sign;
    }
    return sign;
}

/* Solves in place with one triangle of `a`, whose strides are given. False if its diagonal has a zero. */
MC_SMALL bool MC_TYPED(mc_substitute)(int n, const MC_T *a, int down, int across, bool upper, int k,
                                      MC_T *x) {
    bool regular = true;
    MC_EACH(turn, 0, n) {
        int row = upper ? n - 1 - turn : turn;
        regular &= a[row * (down + across)] != 0;
        MC_EACH(j, 0, k) {
            MC_T rest = x[row * k + j];
            MC_EACH(earlier, 0, turn) {
                int known = upper ? n - 1 - earlier : earlier;
                rest -= a[row * down + known * across] * x[known * k + j];
            }
            x[row * k + j] = rest / a[row * (down + across)];
        }
    }
    return regular;
}

MC_SMALL bool MC_TYPED(mc_keep_if)(bool kept, int count, MC_T *x) {
    MC_EACH(i, 0, count) x[i] = kept ? x[i] : 0;
    return kept;
}

/* LU with partial pivoting, in place. The matrix counts as singular where a pivot is no larger than the
 * rounding error of the terms that cancelled to leave it: a test that no scaling of rows or columns moves. */
MC_SMALL bool MC_TYPED(mc_eliminate)(int n, const MC_T *a, MC_T *lu, int k, MC_T *x) {
    bool regular = true, has_nan = false;
    MC_EACH(i, 0, n * n) {
        lu[i] = a[i];
        has_nan |= a[i] != a[i];
    }
    MC_EACH(column, 0, n) {
        MC_TYPED(mc_pivot)(n, column, lu, k, x);
        MC_T pivot = lu[column * n + column], cancelled = 0;
        MC_EACH(j, 0, column) cancelled += MC_MATHS(fabs, lu[column * n + j] * lu[j * n + column]);
        regular &= !(MC_MATHS(fabs, pivot) <= (MC_T)MC_PIVOT_ROUNDINGS * MC_ROUNDOFF * cancelled) |
                   (cancelled == INFINITY);
        MC_EACH(row, column + 1, n) {
            MC_T share = lu[row * n + column] /= pivot;
            MC_EACH(j, column + 1, n) lu[row * n + j] -= share * lu[column * n + j];
            MC_EACH(j, 0, k) x[row * k + j] -= share * x[column * k + j];
        }
    }
    MC_TYPED(mc_substitute)(n, lu, n, 1, true, k, x);
    return MC_TYPED(mc_keep_if)(regular | has_nan, n * k, x);
}

MC_ROUTINE(solve) {
    MC_EACH(i, 0, e.n * e.k) x[i] = b[i];
    return MC_TYPED(mc_eliminate)(e.n, a, scratch, e.k, x);
}

MC_ROUTINE(inverse) {
    MC_EACH(i, 0, e.n) MC_EACH(j, 0, e.n) x[i * e.n + j] = (MC_T)(i == j);
    return MC_TYPED(mc_eliminate)(e.n, a, scratch, e.n, x);
}

MC_ROUTINE(solve_lower) {
    MC_EACH(i, 0, e.n * e.k) x[i] = b[i];
    return MC_TYPED(mc_keep_if)(MC_TYPED(mc_substitute)(e.n, a, e.n, 1, false, e.k, x), e.n * e.k, x);
}

MC_ROUTINE(solve_upper) {
    MC_EACH(i, 0, e.n * e.k) x[i] = b[i];
    return MC_TYPED(mc_keep_if)(MC_TYPED(mc_substitute)(e.n, a, e.n, 1, true, e.k, x), e.n * e.k, x);
}

MC_ROUTINE(cholesky_solve) {
    MC_EACH(i, 0, e.n * e.k) x[i] = b[i];
    MC_TYPED(mc_substitute)(e.n, a, e.n, 1, false, e.k, x);
    return MC_TYPED(mc_keep_if)(MC_TYPED(mc_substitute)(e.n, a, 1, e.n, true, e.k, x), e.n * e.k, x);
}

MC_ROUTINE(cholesky) {
    int n = e.n;
    bool positive = true, has_nan = false;
    MC_EACH(i, 0, n) MC_EACH(j, 0, n) {
        MC_T rest = j > i ? 0 : a[i * n + j];
        has_nan |= rest != rest;
        int terms = j > i ? 0 : j;
        MC_EACH(known, 0, terms) rest -= x[i * n + known] * x[j * n + known];
        positive &= j != i || !(rest <= 0);
        x[i * n + j] = j > i ? 0 : j == i ? MC_MATHS(sqrt, rest) : rest / x[j * n + j];
    }
    return MC_TYPED(mc_keep_if)(positive | has_nan, n * n, x);
}

/* Bareiss's elimination (1968), whose divisions leave no remainder, so that small whole numbers give an exact
 * result. Every row is brought near 1 at each step, with its power of two kept apart. Gives the
 * determinant over 2^`*power`. */
MC_SMALL MC_T MC_TYPED(mc_scaled_determinant)(int n, const MC_T *a, MC_T *rest, int *power) {
    int exponent = 0;
    MC_T divisor = 1, sign = 1;
    MC_EACH(i, 0, n * n) rest[i] = a[i];
    MC_EACH(column, 0, n) {
        MC_EACH(row, column, n) {
            MC_T *tail = rest + row * n + column;
            int own = MC_TYPED(mc_exponent)(MC_TYPED(mc_largest)(n - column, tail, 1));
            MC_EACH(j, 0, n - column) tail[j] *= MC_TYPED(mc_two_to)(-own);
            exponent += own;
        }
        sign *= MC_TYPED(mc_pivot)(n, column, rest, 0, rest);
        MC_T pivot = rest[column * n + column], unit = MC_TYPED(mc_unit_for)(pivot);
        MC_EACH(row, column + 1, n) MC_EACH(j, column + 1, n) {
            MC_T first = rest[row * n + column] * unit; /* scaled before the products can vanish */
            rest[row * n + j] = (pivot * unit * rest[row * n + j] - first * rest[column * n + j]) / divisor;
        }
        exponent += MC_TYPED(mc_exponent)(pivot);
        divisor = pivot == 0 ? 1 : pivot * unit;
        sign = pivot == 0 ? 0 : sign;
    }
    *power = exponent;
    return sign * divisor;
}

MC_ROUTINE(det) {
    int exponent;
    MC_T scaled = MC_TYPED(mc_scaled_determinant)(e.n, a, scratch, &exponent);
    exponent = MC_MIN(MC_MAX(exponent, -2 * MC_TOP_EXPONENT), 2 * MC_TOP_EXPONENT);
    x[0] = scaled * MC_TYPED(mc_two_to)(exponent / 2) * MC_TYPED(mc_two_to)(exponent - exponent / 2);
    return true;
}

MC_ROUTINE(slogdet) {
    int exponent;
    MC_T scaled = MC_TYPED(mc_scaled_determinant)(e.n, a, scratch, &exponent);
    x[0] = scaled > 0 ? 1 : scaled < 0 ? -1 : MC_MATHS(fabs, scaled);
    y[0] = MC_MATHS(log, MC_MATHS(fabs, scaled)) + (MC_T)exponent * (MC_T)MC_LOG_OF_2;
    return true;
}
// NOLINTEND(bugprone-implicit-widening-of-multiplication-result)
