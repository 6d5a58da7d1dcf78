/* Part of small.h: the routines that integers have too. */
// NOLINTBEGIN(bugprone-implicit-widening-of-multiplication-result): small extents cannot overflow

MC_SMALL MC_T MC_TYPED(mc_inner)(int n, const MC_T *a, int a_step, const MC_T *b, int b_step) {
    MC_T sum = a[0] * b[0];
    MC_EACH(i, 1, n) sum += a[i * a_step] * b[i * b_step];
    return sum;
}

MC_SMALL void MC_TYPED(mc_cross_product)(const MC_T *a, const MC_T *b, MC_T *x) {
    MC_EACH(i, 0, 3) x[i] = a[(i + 1) % 3] * b[(i + 2) % 3] - a[(i + 2) % 3] * b[(i + 1) % 3];
}

MC_ROUTINE(matmul) {
    MC_EACH(i, 0, e.m)
    MC_EACH(j, 0, e.n) x[i * e.n + j] = MC_TYPED(mc_inner)(e.k, a + i * e.k, 1, b + j, e.n);
    return true;
}

MC_ROUTINE(dot) {
    x[0] = MC_TYPED(mc_inner)(e.n, a, 1, b, 1);
    return true;
}

MC_ROUTINE(cross) {
    MC_TYPED(mc_cross_product)(a, b, x);
    return true;
}
// NOLINTEND(bugprone-implicit-widening-of-multiplication-result)
