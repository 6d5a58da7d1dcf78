/* In a narrow network, a warp keeps all the features of its 16 rows in registers, laid out as the tensor
 * cores give their sums. That also suits them as the factors of the next layer.
 *
 * Needs what network_tile.cuh does, LAYERS, and for each a `layer<N>`: its kind, and the places of its entry.
 */
#pragma once
#include "kernels/cuda/network/network_maths.cuh"
#include "kernels/cuda/network/tensor_cores.cuh"

constexpr int WARP_ROWS = ROWS / (MC_NETWORK_THREADS / MC_WARP);
static_assert(WARP_ROWS == 16 && sizeof(real_t) == 4, "as the tensor cores take them");

/* With no more features than this on one side of a layer, the tensor cores gain nothing. */
constexpr int FEW_TERMS = 4;

/* Of each 8 features, lane 4 g + t has numbers 2 t and 2 t + 1: in row g, and then in row g + 8. Those past
 * the last feature are 0. */
template <int WIDTH> struct fragment {
    static constexpr int OCTETS = (WIDTH + 7) / 8;
    float at[OCTETS][4];
};

MC_INLINE int first_feature(int octet) { return 8 * octet + lane_id() % 4 * 2; }
MC_INLINE int warp_row() { return threadIdx.x / MC_WARP * WARP_ROWS; }
MC_INLINE int own_row(int half) { return warp_row() + lane_id() / 4 + 8 * half; }

/* The fragment of `value(feature, octet, n)`, which is only asked for features that exist. */
template <int WIDTH, typename Value> MC_INLINE fragment<WIDTH> fragment_of(Value value) {
    fragment<WIDTH> made;
    MC_UNROLL
    for (int octet = 0; octet < made.OCTETS; octet++) {
        MC_UNROLL
        for (int n = 0; n < 4; n++) {
            int feature = first_feature(octet) + n % 2;
            bool exists = 8 * octet + 8 <= WIDTH || (8 * octet + n % 2 < WIDTH && feature < WIDTH);
            float own = value(exists ? feature : 0, octet, n);
            made.at[octet][n] = exists ? own : 0;
        }
    }
    return made;
}

/* N features of a row of a tile in shared memory. The runs of a row are shuffled, so that the lanes of a warp
 * meet in no bank, and padding takes nothing from the cache of the weights. */
template <int N> MC_INLINE pack<float, N> &in_tile(float *tile, int row, int feature) {
    return *(pack<float, N> *)(tile + row * PITCH + (feature ^ (row & 1) * 8 ^ (row & 2) * 10));
}

/* Fills the warp's rows of a tile with `read(row, feature)`, in a loop, since a program may be long. */
template <int WIDTH, typename Read> MC_INLINE void fill_rows(float *tile, Read read) {
    const int row = warp_row() + lane_id() % WARP_ROWS;
    for (int pair = 0; pair < (WIDTH + 1) / 2; pair++) {
        int feature = 2 * pair + lane_id() / WARP_ROWS;
        in_tile<1>(tile, row, feature).at[0] = read(row, MC_MIN(feature, WIDTH - 1));
    }
    __syncwarp();
}

template <int WIDTH> MC_INLINE fragment<WIDTH> load_fragment(float *tile) {
    pack<float, 2> pair;
    return fragment_of<WIDTH>([&](int, int octet, int n) {
        if (n % 2 == 0) pair = in_tile<2>(tile, own_row(n / 2), first_feature(octet));
        return pair.at[n % 2];
    });
}

/* Adds zeros up to PADDED features. */
template <int PADDED, int WIDTH> MC_INLINE void store_fragment(const fragment<WIDTH> &own, float *tile) {
    MC_UNROLL
    for (int octet = 0; octet < PADDED / 8; octet++) {
        MC_UNROLL
        for (int half = 0; half < 2; half++) {
            pack<float, 2> pair = {};
            if (octet < own.OCTETS) pair = {{own.at[octet][2 * half], own.at[octet][2 * half + 1]}};
            in_tile<2>(tile, own_row(half), first_feature(octet)) = pair;
        }
    }
}

/* `first` is the block's first row. */
template <int WIDTH>
MC_INLINE void store_result(const fragment<WIDTH> &own, const mc_network_launch &net, int64_t first) {
    constexpr int RUN = 2 - WIDTH % 2;
    MC_UNROLL
    for (int half = 0; half < 2; half++) {
        int64_t row = first + own_row(half);
        MC_UNROLL
        for (int n = 0; n < 2 * own.OCTETS; n += RUN) {
            int feature = first_feature(n / 2) + n % 2;
            pack<float, RUN> run;
            run.at[0] = own.at[n / 2][2 * half + n % 2];
            run.at[RUN - 1] = own.at[n / 2][2 * half + n % 2 + RUN - 1];
            if (row < net.rows && feature < WIDTH)
                store_aligned(run, RUN, (float *)net.out + row * WIDTH + feature);
        }
    }
}

template <typename Layer>
MC_INLINE fragment<Layer::OUTPUTS> activate(const mc_network_launch &net,
                                            const fragment<Layer::OUTPUTS> &sums) {
    return fragment_of<Layer::OUTPUTS>([&](int output, int octet, int n) {
        return apply<Layer, 1>(net, Layer::ARGUMENTS, output, {{sums.at[octet][n]}}).at[0];
    });
}
