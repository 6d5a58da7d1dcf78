/* Part of small.h: QR by reflections, SVD and eigenvectors by Jacobi's rotations (Golub and Van Loan, Matrix
 * Computations, 5.2 and 8.5). Their factors are orthogonal by construction, whatever the rank. */
// NOLINTBEGIN(bugprone-implicit-widening-of-multiplication-result): small extents cannot overflow

/* Scales the matrix near 1, and gives the factor. What is not finite makes it all NaN. */
MC_SMALL MC_T MC_TYPED(mc_bring_near_one)(int count, MC_T *a) {
    MC_T largest = MC_TYPED(mc_largest)(count, a, 1);
    MC_T unit = largest < (MC_T)INFINITY ? MC_TYPED(mc_unit_for)(largest) : (MC_T)NAN;
    MC_EACH(i, 0, count) a[i] *= unit;
    return unit;
}

/* Reflects a vector in the plane of a unit normal, or of a zero one, which changes nothing. */
MC_SMALL void MC_TYPED(mc_reflect)(int n, const MC_T *normal, MC_T *x, int step) {
    MC_T twice = 2 * MC_TYPED(mc_inner)(n, normal, 1, x, step);
    MC_EACH(i, 0, n) x[i * step] -= twice * normal[i];
}

/* Turns the m by n `r` into its triangle, and fills the m by p `q`. `normals` has room for p m elements. */
MC_SMALL void MC_TYPED(mc_triangulate)(int m, int n, MC_T *r, MC_T *q, MC_T *normals) {
    int p = MC_MIN(m, n);
    MC_EACH(column, 0, p) {
        int height = m - column;
        MC_T *corner = r + column * n + column, *normal = normals + column * m;
        bool is_clear = MC_TYPED(mc_largest)(height - 1, corner + n, n) == 0;
        MC_T diagonal =
            is_clear ? *corner : MC_MATHS(copysign, MC_TYPED(mc_norm)(height, corner, n), -*corner);
        MC_EACH(i, 0, height) normal[i] = corner[i * n] - (i == 0 ? diagonal : 0);
        MC_TYPED(mc_direction)(height, normal, normal, 1);
        MC_EACH(j, 1, n - column) MC_TYPED(mc_reflect)(height, normal, corner + j, n);
        MC_EACH(i, 0, height) corner[i * n] = i == 0 ? diagonal : 0;
    }
    MC_EACH(j, 0, p) {
        bool flips = r[j * n + j] < 0;
        MC_EACH(i, j, n) r[j * n + i] = flips ? 0 - r[j * n + i] : r[j * n + i];
        MC_EACH(i, 0, m) q[i * p + j] = (MC_T)(i != j ? 0 : flips ? -1 : 1);
        MC_EACH(turn, 0, j + 1) {
            int column = j - turn;
            MC_TYPED(mc_reflect)(m - column, normals + column * m, q + column * p + j, p);
        }
    }
}

MC_ROUTINE(qr) {
    MC_T *r = scratch;
    MC_EACH(i, 0, e.m * e.n) r[i] = a[i];
    MC_T unit = MC_TYPED(mc_bring_near_one)(e.m * e.n, r);
    MC_TYPED(mc_triangulate)(e.m, e.n, r, x, scratch + e.m * e.n);
    int kept = MC_MIN(e.m, e.n) * e.n;
    MC_EACH(i, 0, kept) y[i] = r[i] / unit;
    return true;
}

/* The tangent of the smaller turn that makes {{first, between}, {between, second}} diagonal. */
MC_SMALL MC_T MC_TYPED(mc_jacobi_tangent)(MC_T first, MC_T second, MC_T between) {
    MC_T ratio = (second - first) / (2 * between);
    return 1 / (ratio + MC_MATHS(copysign, MC_MATHS(sqrt, 1 + ratio * ratio), ratio));
}

MC_SMALL void MC_TYPED(mc_turn)(MC_T tangent, int n, MC_T *a, MC_T *b, int step) {
    MC_T cosine = 1 / MC_MATHS(sqrt, 1 + tangent * tangent), sine = cosine * tangent;
    MC_EACH(i, 0, n) {
        MC_T first = a[i * step], second = b[i * step];
        a[i * step] = cosine * first - sine * second;
        b[i * step] = sine * first + cosine * second;
    }
}

/* One sweep of turns between the columns of `tall`, repeated on those of `v`. False if none was needed. */
MC_SMALL bool MC_TYPED(mc_sweep_columns)(int m, int n, MC_T *tall, MC_T *v) {
    bool turned = false;
    MC_EACH(i, 0, n) MC_EACH(j, i + 1, n) {
        MC_T first = MC_TYPED(mc_inner)(m, tall + i, n, tall + i, n);
        MC_T second = MC_TYPED(mc_inner)(m, tall + j, n, tall + j, n);
        MC_T between = MC_TYPED(mc_inner)(m, tall + i, n, tall + j, n);
        if (MC_MIN(first, second) > MC_ROUNDOFF * MC_ROUNDOFF &&
            MC_MATHS(fabs, between) > 4 * MC_ROUNDOFF * MC_MATHS(sqrt, first * second)) {
            MC_T tangent = MC_TYPED(mc_jacobi_tangent)(first, second, between);
            MC_TYPED(mc_turn)(tangent, m, tall + i, tall + j, n);
            MC_TYPED(mc_turn)(tangent, n, v + i, v + j, n);
            turned = true;
        }
    }
    return turned;
}

/* Turns make the columns orthogonal, and their lengths are the singular values. Dividing by those would fail
 * for a zero, so u comes from a QR decomposition. */
MC_ROUTINE(svd) {
    bool is_wide = e.m < e.n;
    int m = MC_MAX(e.m, e.n), n = MC_MIN(e.m, e.n);
    MC_T *tall = scratch, *u = tall + m * n, *normals = u + m * n, *v = normals + m * n;
    MC_EACH(i, 0, m) MC_EACH(j, 0, n) tall[i * n + j] = is_wide ? a[j * m + i] : a[i * n + j];
    MC_T unit = MC_TYPED(mc_bring_near_one)(m * n, tall);
    MC_EACH(i, 0, n) MC_EACH(j, 0, n) v[i * n + j] = (MC_T)(i == j) + 0 * unit; /* NaN spreads */
    for (int sweep = 0; sweep < MC_MOST_SWEEPS && MC_TYPED(mc_sweep_columns)(m, n, tall, v); sweep++) {
    }

    MC_EACH(j, 0, n) y[j] = MC_TYPED(mc_norm)(m, tall + j, n) / unit;
    MC_EACH(i, 0, n) MC_EACH(j, i + 1, n) {
        bool is_larger = y[j] > y[i];
        MC_TYPED(mc_swap_if)(is_larger, 1, y + i, y + j, 1);
        MC_TYPED(mc_swap_if)(is_larger, m, tall + i, tall + j, n);
        MC_TYPED(mc_swap_if)(is_larger, n, v + i, v + j, n);
    }
    MC_TYPED(mc_triangulate)(m, n, tall, u, normals);
    MC_EACH(i, 0, e.m) MC_EACH(j, 0, n) x[i * n + j] = is_wide ? v[i * n + j] : u[i * n + j];
    MC_EACH(i, 0, n) MC_EACH(j, 0, e.n) z[i * e.n + j] = is_wide ? u[j * n + i] : v[j * n + i];
    return true;
}

/* One sweep of turns on both sides of `a`, repeated on the columns of `v`. False if none was needed. */
MC_SMALL bool MC_TYPED(mc_sweep_symmetric)(int n, MC_T *a, MC_T *v) {
    bool turned = false;
    MC_EACH(i, 0, n) MC_EACH(j, i + 1, n) {
        MC_T first = a[i * n + i], second = a[j * n + j], between = a[i * n + j];
        if (MC_MATHS(fabs, between) >
            MC_ROUNDOFF * (MC_ROUNDOFF + MC_MATHS(sqrt, MC_MATHS(fabs, first * second)))) {
            MC_T tangent = MC_TYPED(mc_jacobi_tangent)(first, second, between);
            MC_TYPED(mc_turn)(tangent, n, a + i, a + j, n);
            MC_TYPED(mc_turn)(tangent, n, v + i, v + j, n);
            a[i * n + i] = first - tangent * between;
            a[j * n + j] = second + tangent * between;
            a[i * n + j] = a[j * n + i] = 0;
            MC_EACH(other, 0, n) {
                a[i * n + other] = a[other * n + i];
                a[j * n + other] = a[other * n + j];
            }
            turned = true;
        }
    }
    return turned;
}

MC_ROUTINE(eigh) {
    int n = e.n;
    MC_T *symmetric = scratch;
    MC_EACH(i, 0, n) MC_EACH(j, 0, n) symmetric[i * n + j] = a[MC_MAX(i, j) * n + MC_MIN(i, j)];
    MC_T unit = MC_TYPED(mc_bring_near_one)(n * n, symmetric);
    MC_EACH(i, 0, n) MC_EACH(j, 0, n) y[i * n + j] = (MC_T)(i == j) + 0 * unit; /* NaN spreads */
    for (int sweep = 0; sweep < MC_MOST_SWEEPS && MC_TYPED(mc_sweep_symmetric)(n, symmetric, y); sweep++) {
    }

    MC_EACH(i, 0, n) x[i] = symmetric[i * n + i] / unit;
    MC_EACH(i, 0, n) MC_EACH(j, i + 1, n) {
        bool is_smaller = x[j] < x[i];
        MC_TYPED(mc_swap_if)(is_smaller, 1, x + i, x + j, 1);
        MC_TYPED(mc_swap_if)(is_smaller, n, y + i, y + j, n);
    }
    return true;
}
// NOLINTEND(bugprone-implicit-widening-of-multiplication-result)
