/* What all the kernels of networks do to single numbers and runs of them. Needs real_t and count_t. */
#pragma once
#include "kernels/common/network/network.h"

MC_INLINE float multiply_add(float a, float b, float c) { return __fmaf_rn(a, b, c); }
MC_INLINE double multiply_add(double a, double b, double c) { return __fma_rn(a, b, c); }

MC_INLINE real_t mul_or_zero(real_t gradient, real_t factor) { return gradient == 0 ? 0 : gradient * factor; }

/* A block's own memory stays out of L1, which the weights need. */
template <typename T> MC_INLINE T load_own(const T *from) {
    return reinterpret<T>(__ldcg((const typename bits_of<sizeof(T)>::type *)from));
}

template <typename T> MC_INLINE void store_own(T *to, T value) {
    typedef typename bits_of<sizeof(T)>::type bits;
    __stcg((bits *)to, reinterpret<bits>(value));
}

/* Runs an activation or a slope, whose arguments start at `place` in the list. */
template <typename Program, int N>
MC_INLINE pack<real_t, N> apply(const mc_network_launch &net, int64_t place, count_t output,
                                pack<real_t, N> values) {
    const typename Program::index_t at[] = {(typename Program::index_t)output};
    MC_UNROLL
    for (int n = 0; n < N; n++)
        values.at[n] = Program::evaluate(*(const typename Program::arguments *)(net.arguments + place), at, 1,
                                         values.at[n])
                           .at[0];
    return values;
}

/* Rows past the end repeat the last. */
MC_INLINE real_t read_input(const arguments &a, const mc_element_grid &grid, int64_t rows, int64_t row,
                            count_t feature) {
    index_t at[AXES];
    locate(grid, (index_t)(feature * rows + MC_MIN(row, rows - 1)), 1, at);
    return evaluate(a, at, 1).at[0];
}

/* The gradient of the result. Rows past the end get zero. */
template <typename Program>
MC_INLINE real_t read_incoming(const mc_network_gradient_launch &request, int64_t row, count_t output) {
    if (row >= request.net.rows) return 0;
    typename Program::index_t at[Program::AXES];
    locate(request.incoming, (typename Program::index_t)(output * request.net.rows + row), 1, at);
    return Program::evaluate(*(const typename Program::arguments *)request.net.arguments, at, 1).at[0];
}
