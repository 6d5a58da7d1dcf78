/* Part of small.h: lengths, and the scaling that keeps squares from overflowing or vanishing. */
// NOLINTBEGIN(bugprone-implicit-widening-of-multiplication-result): small extents cannot overflow

/* The largest magnitude, or NaN if there is one. */
MC_SMALL MC_T MC_TYPED(mc_largest)(int n, const MC_T *a, int step) {
    MC_T largest = 0;
    MC_EACH(i, 0, n) {
        MC_T size = MC_MATHS(fabs, a[i * step]);
        largest = size > largest || size != size ? size : largest;
    }
    return largest;
}

/* Two to a power from -MC_TOP_EXPONENT to MC_TOP_EXPONENT. */
MC_SMALL MC_T MC_TYPED(mc_two_to)(int exponent) {
    if (sizeof(MC_T) == 4) return (MC_T)mc_float_from_bits((uint32_t)(exponent + 127) << 23);
    uint64_t bits = (uint64_t)(exponent + 1023) << 52;
    double power;
    memcpy(&power, &bits, sizeof power);
    return (MC_T)power;
}

/* The binary exponent, held to that range. */
MC_SMALL int MC_TYPED(mc_exponent)(MC_T value) {
    double wide = value;
    uint64_t bits;
    memcpy(&bits, &wide, sizeof bits);
    int exponent = sizeof value == 4 ? (int)(mc_float_bits((float)value) >> 23 & 0xff) - 127
                                     : (int)(bits >> 52 & 0x7ff) - 1023;
    return MC_MIN(MC_MAX(exponent, -MC_TOP_EXPONENT), MC_TOP_EXPONENT);
}

/* A factor that brings `size` near 1, and rounds nothing. */
MC_SMALL MC_T MC_TYPED(mc_unit_for)(MC_T size) { return MC_TYPED(mc_two_to)(-MC_TYPED(mc_exponent)(size)); }

/* The length of the vector times `*unit`, which is chosen to keep that in range. */
MC_SMALL MC_T MC_TYPED(mc_scaled_length)(int n, const MC_T *a, int step, MC_T *unit) {
    MC_T sum = MC_TYPED(mc_inner)(n, a, step, a, step);
    *unit = 1;
    if (!(sum > (MC_T)(sizeof sum == 4 ? 0x1p-100 : 0x1p-960) && sum < (MC_T)INFINITY)) {
        *unit = MC_TYPED(mc_unit_for)(MC_TYPED(mc_largest)(n, a, step));
        sum = 0;
        MC_EACH(i, 0, n) sum += (a[i * step] * *unit) * (a[i * step] * *unit);
    }
    return MC_MATHS(sqrt, sum);
}

MC_SMALL MC_T MC_TYPED(mc_norm)(int n, const MC_T *a, int step) {
    MC_T unit, length = MC_TYPED(mc_scaled_length)(n, a, step, &unit);
    return unit == 1 ? length : length / unit;
}

/* `x` may be `a`. */
MC_SMALL void MC_TYPED(mc_direction)(int n, const MC_T *a, MC_T *x, int step) {
    MC_T unit, length = MC_TYPED(mc_scaled_length)(n, a, step, &unit);
    MC_EACH(i, 0, n) x[i * step] = a[i * step] * unit / (length == 0 ? 1 : length);
}

MC_SMALL void MC_TYPED(mc_swap_if)(bool wanted, int n, MC_T *a, MC_T *b, int step) {
    MC_EACH(i, 0, n) {
        MC_T first = a[i * step], second = b[i * step];
        a[i * step] = wanted ? second : first;
        b[i * step] = wanted ? first : second;
    }
}

MC_ROUTINE(length) {
    x[0] = MC_TYPED(mc_norm)(e.n, a, 1);
    return true;
}

MC_ROUTINE(normalize) {
    MC_TYPED(mc_direction)(e.n, a, x, 1);
    return true;
}
// NOLINTEND(bugprone-implicit-widening-of-multiplication-result)
