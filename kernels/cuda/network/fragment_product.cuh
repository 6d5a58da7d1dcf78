/* The product of a warp's rows and a layer's packed parameters. */
#pragma once
#include "kernels/cuda/network/fragments.cuh"

/* The lane's two entries for an octet of outputs. Row 0 of the parameters is the bias, and row n is term n
 * - 1. */
template <int WIDTH> MC_INLINE pack<float, 2> own_parameters(const float *parameters, int row, int octet) {
    return load_aligned<2>(parameters + first_feature(0) + row * MC_PADDED_OUTPUTS(WIDTH) + 8 * octet, 2);
}

/* The sums of an octet of outputs in the ordinary way, from the first TERMS terms of a fragment's `values`.
 */
template <int WIDTH, int TERMS>
MC_INLINE void multiply_plainly(const float *parameters, const float (*values)[4], int octet,
                                float (&sums)[4]) {
    const pack<float, 2> bias = own_parameters<WIDTH>(parameters, 0, octet);
    MC_UNROLL
    for (int n = 0; n < 4; n++)
        sums[n] = bias.at[n % 2];
    constexpr int UNROLLED = TERMS > FEW_TERMS ? 1 : FEW_TERMS;
#pragma unroll UNROLLED
    for (int term = 0; term < TERMS; term++) {
        const pack<float, 2> weights = own_parameters<WIDTH>(parameters, term + 1, octet);
        const float *own = values[term / 8] + term % 2;
        const int holder = lane_id() / 4 * 4 + term % 8 / 2;
        const float x[] = {from_lane(own[0], holder), from_lane(own[2], holder)};
        MC_UNROLL
        for (int n = 0; n < 4; n++)
            sums[n] = multiply_add(x[n / 2], weights.at[n % 2], sums[n]);
    }
}

/* Does plainly again the sums that are not finite. The others stay, so that no row depends on its neighbours.
 * The loop's indices put the copies in memory, so this takes no registers from the rest. */
template <int WIDTH, int TERMS>
MC_INLINE void mend_sums(const float *parameters, const fragment<TERMS> &x, fragment<WIDTH> &sums) {
    constexpr int OF_X = fragment<TERMS>::OCTETS, OCTETS = fragment<WIDTH>::OCTETS;
    float copies[OF_X + OCTETS][4];
    volatile float *each = copies[0];
    MC_UNROLL
    for (int n = 0; n < 4 * OF_X; n++)
        each[n] = x.at[n / 4][n % 4];
    MC_UNROLL
    for (int n = 0; n < 4 * OCTETS; n++)
        each[4 * OF_X + n] = sums.at[n / 4][n % 4];
#pragma unroll 1
    for (int octet = 0; octet < OCTETS; octet++) {
        float plain[4], *own = copies[OF_X + octet];
        multiply_plainly<WIDTH, TERMS>(parameters, copies, octet, plain);
        MC_UNROLL
        for (int n = 0; n < 4; n++)
            if (!isfinite(own[n])) own[n] = plain[n];
    }
    MC_UNROLL
    for (int n = 0; n < 4 * OCTETS; n++)
        sums.at[n / 4][n % 4] = each[4 * OF_X + n];
}

/* Adds the products of COUNT octets of terms, from `first` on. The tensor cores round their sums toward zero.
 * So if IS_FINE they start from zero, with the small products, and the ordinary units add the result. */
template <int COUNT, bool IS_FINE, int WIDTH, int TERMS>
MC_INLINE void add_octets(fragment<WIDTH> &sums, const float *lane_weights, const fragment<TERMS> &x,
                          int first) {
    uint32_t high[COUNT][4], low[COUNT][4];
    MC_UNROLL
    for (int n = 0; n < 4 * COUNT; n++) {
        const split_float value = split(x.at[first + n / 4][n % 2 * 2 + n / 2 % 2]);
        high[n / 4][n % 4] = value.high;
        low[n / 4][n % 4] = value.low;
    }
    /* Each product waits for the last of its outputs, so two octets of them take turns. */
    constexpr int OCTETS = fragment<WIDTH>::OCTETS, ABREAST = 2 - OCTETS % 2;
    MC_UNROLL
    for (int start = 0; start < OCTETS; start += ABREAST) {
        split_float weights[ABREAST][4];
        float fresh[ABREAST][4] = {}, (*products)[4] = IS_FINE ? fresh : sums.at + start;
        MC_UNROLL
        for (int o = 0; o < ABREAST; o++)
            split(load_aligned<4>(lane_weights + 4 * MC_WARP * (first / 2 * OCTETS + start + o), 4),
                  weights[o]);
        MC_UNROLL
        for (int n = 0; n < COUNT; n++) {
            MC_UNROLL
            for (int o = 0; o < ABREAST; o++)
                add_part(high[n], {weights[o][2 * n].low, weights[o][2 * n + 1].low}, products[o]);
            MC_UNROLL
            for (int o = 0; o < ABREAST; o++)
                add_part(low[n], {weights[o][2 * n].high, weights[o][2 * n + 1].high}, products[o]);
        }
        MC_UNROLL
        for (int n = 0; n < COUNT; n++) {
            MC_UNROLL
            for (int o = 0; o < ABREAST; o++)
                add_part(high[n], {weights[o][2 * n].high, weights[o][2 * n + 1].high}, products[o]);
        }
        MC_UNROLL
        for (int n = 0; IS_FINE && n < 4 * ABREAST; n++)
            sums.at[start + n / 4][n % 4] += fresh[n / 4][n % 4];
    }
}

/* If IS_FINE, it is as accurate as multiplying plainly. */
template <int WIDTH, bool IS_FINE, int TERMS>
MC_INLINE fragment<WIDTH> multiply(const mc_network_launch &net, int place, const fragment<TERMS> &x) {
    const float *parameters = (const float *)net.parameters + place;
    fragment<WIDTH> sums;
    MC_UNROLL
    for (int octet = 0; octet < sums.OCTETS; octet++)
        multiply_plainly<WIDTH, (TERMS > FEW_TERMS ? 0 : TERMS)>(parameters, x.at, octet, sums.at[octet]);
    if constexpr (TERMS <= FEW_TERMS) return sums;

    constexpr int OCTETS = fragment<TERMS>::OCTETS;
    const float *lane_weights = parameters + mc_lane_weights_place(TERMS, WIDTH) + 4 * lane_id();
    MC_UNROLL
    for (int first = 0; first < OCTETS - 1; first += 2)
        add_octets<2, IS_FINE>(sums, lane_weights, x, first);
    if constexpr (OCTETS % 2 == 1) add_octets<1, IS_FINE>(sums, lane_weights, x, OCTETS - 1);

    finite_check check;
    MC_UNROLL
    for (int n = 0; n < 4 * sums.OCTETS; n += 2)
        check.take(sums.at[n / 4][n % 4], sums.at[n / 4][n % 4 + 1]);
    if (__builtin_expect(__any_sync(ALL_LANES, check.suspects()), 0)) mend_sums(parameters, x, sums);
    return sums;
}
