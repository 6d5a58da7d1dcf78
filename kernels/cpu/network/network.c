/* A dense layer on a tile: rows lie along the lanes, and a block of sums stays in registers. */
#include "kernels/cpu/network/network.h"

#include "kernels/cpu/core/vectors.h"

#ifdef __AVX2__
#define MULTIPLY_ADD(suffix, x, weight, sum) WIDE(fmadd_##suffix)(x, WIDE(set1_##suffix)(weight), sum)
#else
#define MULTIPLY_ADD(suffix, x, weight, sum) ((x) * (weight) + (sum))
#endif

enum { VECTORS = VECTOR_BYTES == 64 ? 4 : 2, MOST_OUTPUTS = 6 }; /* AVX-512 has twice the registers */

// clang-format off
#define LAYER_LOOP(T, suffix) \
    typedef T T##_vector __attribute__((vector_size(VECTOR_BYTES), may_alias)); \
    \
    /* `count` outputs from `first`. It is a constant wherever this is inlined. */ \
    MC_INLINE void T##_block(int count, int64_t first, T##_vector *out, const T##_vector *in, \
                             const T *weights, const T *bias, int64_t inputs) { \
        enum { PITCH = MC_NETWORK_ROWS * sizeof(T) / VECTOR_BYTES }; \
        for (int64_t part = 0; part < PITCH; part += VECTORS) { \
            T##_vector sums[MOST_OUTPUTS][VECTORS]; \
            MC_UNROLL for (int o = 0; o < count; o++) \
                MC_UNROLL for (int v = 0; v < VECTORS; v++) \
                    sums[o][v] = (T##_vector){0} + (bias ? bias[first + o] : 0); \
            for (int64_t k = 0; k < inputs; k++) \
                MC_UNROLL for (int o = 0; o < count; o++) \
                    MC_UNROLL for (int v = 0; v < VECTORS; v++) \
                        sums[o][v] = MULTIPLY_ADD(suffix, in[k * PITCH + part + v], \
                                                  weights[(first + o) * inputs + k], sums[o][v]); \
            MC_UNROLL for (int o = 0; o < count; o++) \
                MC_UNROLL for (int v = 0; v < VECTORS; v++) \
                    out[(first + o) * PITCH + part + v] = sums[o][v]; \
        } \
    } \
    \
    static void T##_layer(void *out, const void *in, const void *weights, const void *bias, int64_t outputs, \
                          int64_t inputs) { \
        int64_t first = 0; \
        for (; first + MOST_OUTPUTS <= outputs; first += MOST_OUTPUTS) \
            T##_block(MOST_OUTPUTS, first, out, in, weights, bias, inputs); \
        for (; first + 4 <= outputs; first += 4) \
            T##_block(4, first, out, in, weights, bias, inputs); \
        for (; first + 2 <= outputs; first += 2) \
            T##_block(2, first, out, in, weights, bias, inputs); \
        if (first < outputs) T##_block(1, first, out, in, weights, bias, inputs); \
    }

#define TOTAL_LOOPS(T) \
    static bool T##_add_elements(double *totals, const void *tile, int64_t features) { \
        const T *values = tile; \
        int has_nan = 0; \
        for (int64_t n = 0, half = features * MC_NETWORK_ROWS / 2; n < half; n++) \
            has_nan |= isunordered(values[n], values[half + n]); \
        if (has_nan) return false; \
        for (int64_t n = 0; n < features * MC_NETWORK_ROWS; n++) \
            totals[n] += values[n]; \
        return true; \
    } \
    \
    static void T##_add_rows(double *totals, const void *tile, int64_t features) { \
        enum { LANES = VECTOR_BYTES / sizeof(T) }; \
        const T##_vector *next = tile; \
        for (int64_t feature = 0; feature < features; feature++) { \
            T##_vector sums = {0}; \
            for (int row = 0; row < MC_NETWORK_ROWS; row += LANES) \
                sums += *next++; \
            T sum = 0; \
            MC_UNROLL for (int lane = 0; lane < LANES; lane++) \
                sum += sums[lane]; \
            totals[feature] += sum; \
        } \
    }

#define TANH_LOOP(T) \
    static void T##_pass_tanh(void *gradients, const void *results, int64_t features) { \
        T *g = gradients; \
        const T *y = results; \
        _Pragma("omp simd") for (int64_t n = 0; n < features * MC_NETWORK_ROWS; n++) { \
            T passed = g[n] * (1 - y[n] * y[n]); \
            g[n] = g[n] == 0 ? 0 : passed; \
        } \
    }
// clang-format on

LAYER_LOOP(float, ps)
LAYER_LOOP(double, pd)
TOTAL_LOOPS(float)
TOTAL_LOOPS(double)
TANH_LOOP(float)
TANH_LOOP(double)

const mc_network_loops MC_FOR_ISA(mc_network_loops) = {
    {[MC_FLOAT32] = float_layer, [MC_FLOAT64] = double_layer},
    {[MC_FLOAT32] = float_add_elements, [MC_FLOAT64] = double_add_elements},
    {[MC_FLOAT32] = float_add_rows, [MC_FLOAT64] = double_add_rows},
    {[MC_FLOAT32] = float_pass_tanh, [MC_FLOAT64] = double_pass_tanh}};
