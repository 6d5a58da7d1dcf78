/* A tiled pass takes MC_TILE elements at once: in a block of threads on a GPU, and in a loop on the CPU. So
 * each device reads memory in the order that suits it, and both add a tile's terms in the same order. */
#pragma once
#include "kernels/common/core/pass.h"
#include "kernels/common/core/reals.h"

enum { MC_TILE = 256, MC_TILE_SIDE = 16 };

#ifdef __CUDACC_RTC__
#define MC_TILE_OF(index) ((int64_t)blockIdx.x)
#define MC_OF_TILE __shared__
#define MC_EACH_OF_TILE(place, count) for (int place = threadIdx.x; place < (count); place += MC_PASS_THREADS)
#define MC_EACH_AT_ONCE MC_EACH_OF_TILE
#define MC_TILE_BARRIER() __syncthreads()
#else
#define MC_TILE_OF(index) (index)
#define MC_OF_TILE
#define MC_EACH_OF_TILE(place, count) for (int place = 0; place < (count); place++)
#define MC_EACH_AT_ONCE(place, count) _Pragma("omp simd") MC_EACH_OF_TILE(place, count)
#define MC_TILE_BARRIER() ((void)0)
#endif

MC_INLINE int mc_tile_length(int64_t tile, int64_t count) {
    return (int)MC_MIN(count - tile * MC_TILE, MC_TILE);
}

/* Two lists of terms, since a pass over vectors can give a second dot product for nothing. */
typedef struct {
    double first[MC_TILE], second[MC_TILE];
} mc_tile_terms;

/* Aligned, so that a GPU reads both at once. */
typedef struct __attribute__((aligned(16))) {
    double first, second;
} mc_two_sums;

/* Adds up the first `length` terms, as the columns of a square and then their sums. All threads must call it,
 * and the first of them stores the result. */
MC_INLINE void mc_sum_tile(mc_tile_terms *terms, int length, mc_two_sums *sums) {
    MC_EACH_OF_TILE(place, MC_TILE - length) {
        terms->first[length + place] = terms->second[length + place] = 0;
    }
    MC_TILE_BARRIER();
    MC_EACH_AT_ONCE(column, MC_TILE_SIDE) {
        double first = 0, second = 0;
        MC_UNROLL
        for (int row = 0; row < MC_TILE_SIDE; row++) {
            first += terms->first[row * MC_TILE_SIDE + column];
            second += terms->second[row * MC_TILE_SIDE + column];
        }
        terms->first[column] = first;
        terms->second[column] = second;
    }
    MC_TILE_BARRIER();
    MC_EACH_OF_TILE(only, 1) {
        double first = 0, second = 0;
        MC_UNROLL
        for (int column = 0; column < MC_TILE_SIDE; column++) {
            first += terms->first[column];
            second += terms->second[column];
        }
        sums->first = first;
        sums->second = second;
    }
}
