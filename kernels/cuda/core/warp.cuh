/* What the threads of a warp or block do together. All of them must make each call. */
#pragma once
#include "kernels/common/core/launch.h"

#define MC_KERNEL(...) extern "C" __global__ void __launch_bounds__(__VA_ARGS__) MC_KERNEL_NAME
#define MC_PARAMETER const __grid_constant__

constexpr unsigned ALL_LANES = ~0U;

MC_INLINE int lane_id() { return threadIdx.x % MC_WARP; }

/* In a launch with blocks of `threads`. */
MC_INLINE int warp_number(int threads) { return blockIdx.x * (threads / MC_WARP) + threadIdx.x / MC_WARP; }

/* How many are set below `bit`, which is taken modulo 32. */
MC_INLINE int bits_below(uint32_t bits, uint32_t bit) { return __popc(__funnelshift_r(0, bits, bit)); }

template <typename T> MC_INLINE T from_lane(T value, int lane) { return __shfl_sync(ALL_LANES, value, lane); }

/* The sum over this lane and those below it. */
template <typename T> MC_INLINE T warp_running_sum(T value) {
    MC_UNROLL
    for (int distance = 1; distance < MC_WARP; distance *= 2) {
        T below = __shfl_up_sync(ALL_LANES, value, distance);
        if (lane_id() >= distance) value += below;
    }
    return value;
}

/* The sum over this thread and those below it, in a block of MC_THREADS; and in `total`, over all. */
template <typename T> MC_INLINE T block_running_sum(T value, T &total) {
    __shared__ T of_warp[MC_THREADS / MC_WARP];
    value = warp_running_sum(value);
    __syncthreads(); /* an earlier call may still be reading */
    if (lane_id() == MC_WARP - 1) of_warp[threadIdx.x / MC_WARP] = value;
    __syncthreads();
    total = 0;
    MC_UNROLL
    for (unsigned warp = 0; warp < MC_THREADS / MC_WARP; warp++) {
        if (warp == threadIdx.x / MC_WARP) value += total;
        total += of_warp[warp];
    }
    return value;
}
