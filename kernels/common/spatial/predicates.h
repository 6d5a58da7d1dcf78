/* Exact signs of orientation, after Shewchuk, Adaptive Precision Floating-Point Arithmetic and Fast Robust
 * Geometric Predicates (1997). Float64 decides wherever its error cannot reach the sign; the rest is summed
 * without rounding. Coordinates are any float32 values, or float64 ones that are 0 or of a magnitude from
 * 2^-300 to 2^300, so that no product of three overflows or underflows. */
#pragma once
#include "kernels/common/core/base.h"

MC_INLINE int mc_sign_of(double value) { return (value > 0) - (value < 0); }

/* An expansion is an exact sum of numbers that are not 0 and share no bit, the smallest first. So its sign is
 * that of the last. This adds one number, and gives the new length, which is at most one more. */
MC_SELDOM int mc_expansion_add(double *terms, int length, double value) {
    if (value == 0) return length;
    int kept = 0;
    for (int n = 0; n < length; n++) {
        double sum = value + terms[n], taken = sum - value;
        double lost = (value - (sum - taken)) + (terms[n] - taken);
        if (lost != 0) terms[kept++] = lost;
        value = sum;
    }
    if (value != 0) terms[kept++] = value;
    return kept;
}

MC_INLINE int mc_expansion_add_product(double *terms, int length, double a, double b) {
    double rounded = a * b;
    return mc_expansion_add(terms, mc_expansion_add(terms, length, fma(a, b, -rounded)), rounded);
}

MC_INLINE int mc_expansion_sign(const double *terms, int length) {
    return length ? mc_sign_of(terms[length - 1]) : 0;
}

MC_SELDOM int mc_orient2d_exactly(double ax, double ay, double bx, double by, double cx, double cy) {
    const double x[3] = {ax, bx, cx}, y[3] = {ay, by, cy};
    double terms[3 * 2 * 2];
    int length = 0;
    for (int n = 0; n < 3; n++) {
        length = mc_expansion_add_product(terms, length, x[n], y[(n + 1) % 3]);
        length = mc_expansion_add_product(terms, length, -y[n], x[(n + 1) % 3]);
    }
    return mc_expansion_sign(terms, length);
}

/* 1 if a, b, c turn counter-clockwise, -1 if clockwise, and 0 if they lie on a line. */
MC_INLINE int mc_orient2d(double ax, double ay, double bx, double by, double cx, double cy) {
    double left = (bx - ax) * (cy - ay), right = (by - ay) * (cx - ax);
    double area = left - right, error = 0x1p-51 * (fabs(left) + fabs(right));
    if (fabs(area) > error || error == 0) return mc_sign_of(area);
    return (cx == bx && cy == by) ? 0 : mc_orient2d_exactly(ax, ay, bx, by, cx, cy);
}

typedef struct {
    double points[4][3];
} mc_tetrahedron;

/* The determinant of the rows (x, y, z, 1), by the minors of its last column. */
MC_SELDOM int mc_orient3d_exactly(mc_tetrahedron corners) {
    double terms[4 * 6 * 4];
    int length = 0;
    for (int left_out = 0; left_out < 4; left_out++) {
        const double *a = corners.points[(left_out + 1) % 4], *b = corners.points[(left_out + 2) % 4],
                     *c = corners.points[(left_out + 3) % 4];
        for (int term = 0; term < 6; term++) {
            int first = term / 2, is_odd = term % 2;
            double x = is_odd == left_out % 2 ? a[first] : -a[first];
            double y = b[(first + 1 + is_odd) % 3], z = c[(first + 2 - is_odd) % 3], rounded = x * y;
            length = mc_expansion_add_product(terms, length, fma(x, y, -rounded), z);
            length = mc_expansion_add_product(terms, length, rounded, z);
        }
    }
    return mc_expansion_sign(terms, length);
}

/* 1 if d lies in front of the triangle a, b, c, where that is seen counter-clockwise; -1 if behind it; and 0
 * if the four lie in a plane. */
MC_INLINE int mc_orient3d(const double a[3], const double b[3], const double c[3], const double d[3]) {
    double volume = 0, magnitude = 0;
    MC_UNROLL
    for (int axis = 0; axis < 3; axis++) {
        int u = (axis + 1) % 3, v = (axis + 2) % 3;
        double left = (b[u] - a[u]) * (c[v] - a[v]), right = (b[v] - a[v]) * (c[u] - a[u]);
        volume += (d[axis] - a[axis]) * (left - right);
        magnitude += fabs(d[axis] - a[axis]) * (fabs(left) + fabs(right));
    }
    if (fabs(volume) > 0x1p-50 * magnitude || magnitude == 0) return mc_sign_of(volume);
    mc_tetrahedron corners = {
        {{a[0], a[1], a[2]}, {b[0], b[1], b[2]}, {c[0], c[1], c[2]}, {d[0], d[1], d[2]}}};
    return mc_orient3d_exactly(corners);
}
