/* Products of float32 tiles on tensor cores, which take only 11 bits of a factor. Each factor is split in
 * two, and three products keep about 22 bits. A huge factor gives NaN, and a huge product may give the
 * wrong infinity, if a low part's overflows first. So callers do a sum that is not finite in another way. */
#pragma once
#include "kernels/common/network/network.h"
#include "kernels/cuda/array/program.cuh"

constexpr bool HAS_FAST_TENSOR_CORES = __CUDA_ARCH__ == 10 * MC_FAST_TENSOR_ARCHITECTURE;

struct split_float {
    uint32_t high, low;
};

/* Veltkamp's splitting, which rounds to the nearest. */
MC_INLINE split_float split(float value) {
    float high = __fmaf_rn(value, -0x1p13F, __fmaf_rn(value, 0x1p13F, value));
    return {__float_as_uint(high), __float_as_uint(value - high)};
}

template <int N, typename T> MC_INLINE void split(const pack<T, N> &values, split_float (&splits)[N]) {
    MC_UNROLL
    for (int n = 0; n < N; n++)
        splits[n] = split(values.at[n]);
}

MC_INLINE void add_part(const uint32_t (&a)[4], const uint32_t (&b)[2], float (&sums)[4]) {
    asm("mma.sync.aligned.m16n8k8.row.col.f32.tf32.tf32.f32 {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, "
        "{%0, %1, %2, %3};"
        : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])
        : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b[0]), "r"(b[1]));
}

/* Takes one instruction for two sums. It may also suspect huge ones. */
struct finite_check {
    float total = 0;

    __device__ __forceinline__ void take(float a, float b) { total = __fmaf_rn(a, b, total); }
    __device__ __forceinline__ bool suspects() const { return !isfinite(total); }
};

/* A warp adds the product of a 16 by 8 tile and an 8 by 8 one. Lane 4 g + t brings two terms, the same two
 * for every g: in `a`, the first of rows g and g + 8 and then the second; in `b`, both of column g. Its
 * `sums` are those of row g at columns 2 t and 2 t + 1, and then of row g + 8. */
template <typename T>
MC_INLINE void add_tile_product(const split_float (&a)[4], const split_float (&b)[2], T *const (&sums)[4]) {
    float own[4] = {*sums[0], *sums[1], *sums[2], *sums[3]};
    add_part({a[0].low, a[1].low, a[2].low, a[3].low}, {b[0].high, b[1].high}, own);
    add_part({a[0].high, a[1].high, a[2].high, a[3].high}, {b[0].low, b[1].low}, own);
    add_part({a[0].high, a[1].high, a[2].high, a[3].high}, {b[0].high, b[1].high}, own);
    MC_UNROLL
    for (int n = 0; n < 4; n++)
        *sums[n] = own[n];
}
