/* What generated programs are made of. */
#pragma once
#include "kernels/common/core/maths.h"
#include "kernels/cuda/core/warp.cuh"

/* Neighbours along the last axis, moved by one instruction where they are aligned. */
template <typename T, int N> struct alignas(sizeof(T) * N < 16 ? sizeof(T) * N : 16) pack { T at[N]; };

template <typename To, typename From> MC_INLINE To reinterpret(const From &from) {
    To to;
    memcpy(&to, &from, sizeof to);
    return to;
}

template <typename T> MC_INLINE uint64_t word_of(T value) {
    uint64_t word = 0;
    memcpy(&word, &value, sizeof value);
    return word;
}

template <int BYTES> struct bits_of;
template <> struct bits_of<1> { typedef uint8_t type; };
template <> struct bits_of<2> { typedef uint16_t type; };
template <> struct bits_of<4> { typedef uint32_t type; };
template <> struct bits_of<8> { typedef uint2 type; };
template <> struct bits_of<16> { typedef uint4 type; };

template <int N, typename T, typename Index>
MC_INLINE pack<T, N> load_strided(const T *first, Index stride, int valid) {
    pack<T, N> values;
    MC_UNROLL
    for (int lane = 0; lane < N; lane++)
        values.at[lane] = __ldg(first + (lane < valid ? lane : 0) * stride);
    return values;
}

template <int N, typename T> MC_INLINE pack<T, N> load_aligned(const T *first, int valid) {
    if (valid < N) return load_strided<N>(first, 1, valid);
    return reinterpret<pack<T, N>>(__ldg((const typename bits_of<sizeof(T) * N>::type *)first));
}

template <int N, typename T> MC_INLINE void store_aligned(const pack<T, N> &values, int valid, T *first) {
    typedef typename bits_of<sizeof(T) * N>::type bits;
    if (valid == N) return __stwb((bits *)first, reinterpret<bits>(values));
    MC_UNROLL
    for (int lane = 0; lane < N; lane++)
        if (lane < valid) first[lane] = values.at[lane];
}

template <int N, typename T> MC_INLINE pack<T, N> load_uniform(const T *first) {
    return load_strided<N>(first, 0, N);
}

template <int N, typename Index> MC_INLINE pack<int64_t, N> count_from(int64_t first, Index stride, int) {
    pack<int64_t, N> values;
    MC_UNROLL
    for (int lane = 0; lane < N; lane++)
        values.at[lane] = first + (int64_t)lane * stride;
    return values;
}

MC_INLINE int32_t divide(int32_t number, const mc_element_grid &grid, int axis) {
    return (__umulhi(number, (uint32_t)grid.multiplier[axis]) + number) >> grid.shift[axis];
}

MC_INLINE int64_t divide(int64_t number, const mc_element_grid &grid, int axis) {
    return (__umul64hi(number, grid.multiplier[axis]) + number) >> grid.shift[axis];
}

/* The coordinates of a position, the last of them times `last_unit`. */
template <typename Index, int AXES>
MC_INLINE void locate(const mc_element_grid &grid, Index position, int last_unit, Index (&at)[AXES]) {
    MC_UNROLL
    for (int axis = AXES - 1; axis > 0; axis--) {
        Index above = divide(position, grid, axis);
        at[axis] = position - above * (Index)grid.extent[axis];
        position = above;
    }
    at[0] = position;
    at[AXES - 1] *= last_unit;
}

template <int N, bool RAGGED, typename Index, int AXES>
MC_INLINE int valid_lanes(const Index (&at)[AXES], int64_t columns) {
    return RAGGED ? (int)MC_MIN((Index)columns - at[AXES - 1], (Index)N) : N;
}
