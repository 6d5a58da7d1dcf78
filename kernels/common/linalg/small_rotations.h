/* Part of small.h: quaternions (x, y, z, w) and 4 by 4 transforms. A quaternion of any length but zero stands
 * for the rotation of its direction. */
// NOLINTBEGIN(bugprone-implicit-widening-of-multiplication-result): small extents cannot overflow

MC_ROUTINE(transform_vector) {
    MC_EACH(i, 0, 3) x[i] = MC_TYPED(mc_inner)(3, a + 4 * i, 1, b, 1);
    return true;
}

MC_ROUTINE(transform_point) {
    MC_EACH(i, 0, 3) x[i] = MC_TYPED(mc_inner)(3, a + 4 * i, 1, b, 1) + a[4 * i + 3];
    return true;
}

/* The rotation matrix, in rows that lie `pitch` apart. */
MC_SMALL void MC_TYPED(mc_rotation)(const MC_T *q, MC_T *matrix, int pitch) {
    MC_T twice = 2 / MC_TYPED(mc_inner)(4, q, 1, q, 1);
    MC_EACH(i, 0, 3) {
        int j = (i + 1) % 3, k = (i + 2) % 3;
        matrix[i * pitch + i] = 1 - twice * (q[j] * q[j] + q[k] * q[k]);
        matrix[i * pitch + j] = twice * (q[i] * q[j] - q[k] * q[3]);
        matrix[j * pitch + i] = twice * (q[i] * q[j] + q[k] * q[3]);
    }
}

MC_ROUTINE(quat_to_matrix) {
    MC_TYPED(mc_rotation)(a, x, 3);
    return true;
}

MC_ROUTINE(compose) {
    MC_TYPED(mc_rotation)(b, x, 4);
    MC_EACH(i, 0, 3) {
        MC_EACH(j, 0, 3) x[4 * i + j] *= c[j];
        x[4 * i + 3] = a[i];
        x[12 + i] = 0;
    }
    x[15] = 1;
    return true;
}

/* Each row of 4 q q' is a multiple of q. The one with the largest diagonal entry is the most accurate. */
MC_ROUTINE(quat_from_matrix) {
    MC_T rows[4][4], trace = a[0] + a[4] + a[8];
    MC_EACH(i, 0, 3) {
        int j = (i + 1) % 3, k = (i + 2) % 3;
        rows[i][i] = 1 + 2 * a[4 * i] - trace;
        rows[i][j] = rows[j][i] = a[3 * i + j] + a[3 * j + i];
        rows[i][3] = rows[3][i] = a[3 * k + j] - a[3 * j + k];
    }
    MC_T largest = rows[3][3] = 1 + trace;
    MC_EACH(i, 0, 3) {
        bool is_larger = rows[i][i] > largest;
        largest = is_larger ? rows[i][i] : largest;
        MC_TYPED(mc_swap_if)(is_larger, 4, rows[3], rows[i], 1);
    }
    MC_EACH(i, 0, 4) x[i] = rows[3][3] < 0 ? 0 - rows[3][i] : rows[3][i];
    MC_TYPED(mc_direction)(4, x, x, 1);
    return true;
}

MC_ROUTINE(quat_from_axis_angle) {
    MC_T sine = MC_MATHS(sin, b[0] / 2);
    MC_TYPED(mc_direction)(3, a, x, 1);
    MC_EACH(i, 0, 3) x[i] *= sine;
    x[3] = MC_MATHS(cos, b[0] / 2);
    return true;
}

MC_ROUTINE(quat_from_rotation_vector) {
    MC_T angle = MC_TYPED(mc_norm)(3, a, 1);
    MC_T share = angle < MC_ROUNDOFF ? (MC_T)0.5 : MC_MATHS(sin, angle / 2) / angle;
    MC_EACH(i, 0, 3) x[i] = a[i] * share;
    x[3] = MC_MATHS(cos, angle / 2);
    return true;
}

/* No turn at all is about the x axis. */
MC_ROUTINE(quat_to_axis_angle) {
    MC_T sine = MC_TYPED(mc_norm)(3, a, 1);
    MC_TYPED(mc_direction)(3, a, x, 1);
    MC_EACH(i, 0, 3) x[i] = sine == 0 ? (MC_T)(i == 0) : a[3] < 0 ? 0 - x[i] : x[i];
    y[0] = 2 * MC_MATHS(atan2, sine, MC_MATHS(fabs, a[3]));
    return true;
}

MC_ROUTINE(quat_mul) {
    MC_TYPED(mc_cross_product)(a, b, x);
    MC_EACH(i, 0, 3) x[i] += a[3] * b[i] + b[3] * a[i];
    x[3] = a[3] * b[3] - MC_TYPED(mc_inner)(3, a, 1, b, 1);
    return true;
}

MC_ROUTINE(quat_inverse) {
    MC_T square = MC_TYPED(mc_inner)(4, a, 1, a, 1);
    MC_EACH(i, 0, 4) x[i] = (i < 3 ? 0 - a[i] : a[i]) / square;
    return true;
}

MC_ROUTINE(quat_rotate) {
    MC_T twice = 2 / MC_TYPED(mc_inner)(4, a, 1, a, 1), sideways[3];
    MC_TYPED(mc_cross_product)(a, b, sideways);
    MC_TYPED(mc_cross_product)(a, sideways, x);
    MC_EACH(i, 0, 3) x[i] = b[i] + twice * (a[3] * sideways[i] + x[i]);
    return true;
}

/* The angle comes from the two chords, since acos loses half the digits near 1. */
MC_ROUTINE(quat_slerp) {
    MC_T from[4], to[4], gap[4], sum[4], t = c[0];
    MC_TYPED(mc_direction)(4, a, from, 1);
    MC_TYPED(mc_direction)(4, b, to, 1);
    bool is_far = MC_TYPED(mc_inner)(4, from, 1, to, 1) < 0;
    MC_EACH(i, 0, 4) {
        to[i] = is_far ? -to[i] : to[i];
        gap[i] = to[i] - from[i];
        sum[i] = to[i] + from[i];
    }
    MC_T angle = 2 * MC_MATHS(atan2, MC_TYPED(mc_norm)(4, gap, 1), MC_TYPED(mc_norm)(4, sum, 1));
    bool is_tiny = angle < MC_ROUNDOFF;
    MC_T of_from = is_tiny ? 1 - t : MC_MATHS(sin, (1 - t) * angle) / MC_MATHS(sin, angle);
    MC_T of_to = is_tiny ? t : MC_MATHS(sin, t * angle) / MC_MATHS(sin, angle);
    MC_EACH(i, 0, 4) x[i] = of_from * from[i] + of_to * to[i];
    return true;
}
// NOLINTEND(bugprone-implicit-widening-of-multiplication-result)
