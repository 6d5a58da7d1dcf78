/* Runs mc_thread, the body of a Lua kernel, at every position. Needs MC_AXES, MC_WORDS and MC_BATCH. With
 * MC_STOPS come mc_is_stopped and MC_HAS_LOOP. With MC_BLOCK, the body is mc_block, and MC_KEPT_WORDS of each
 * thread's tape go to the block's mc_kept. */
#include "kernels/common/kernel/launch.h"
#include "kernels/cuda/array/program.cuh"

#define MC_KERNEL_NAME mc_lua_kernel

enum { MC_UNWATCHED_BLOCKS = 1 << 18 };

struct words {
    uint64_t at[MC_WORDS];
};

#ifdef MC_STOPS
/* The look for a fault costs a trip to memory, which short threads are spared until the launch has been long.
 */
MC_INLINE bool is_watched(const mc_thread_patches &patches) {
    return MC_HAS_LOOP || patches.first + blockIdx.x >= MC_UNWATCHED_BLOCKS;
}
#endif

MC_INLINE mc_thread_place place_in_row(const mc_thread_patches &patches, int64_t row) {
    int64_t coordinates[MC_AXES > 1 ? MC_AXES - 1 : 1];
    mc_thread_place place;
    place.tape = patches.tape + (int64_t)blockIdx.x * MC_TAPE_STEP * patches.tape_words + threadIdx.x;
    locate(patches.rows, row, 1, coordinates);
    MC_UNROLL
    for (int axis = 0; axis < MC_AXES - 1; axis++)
        place.tid[axis] = coordinates[axis] + 1;
    return place;
}

#ifdef MC_BLOCK
MC_KERNEL(MC_BLOCK)(MC_PARAMETER words arguments, MC_PARAMETER mc_thread_patches patches) {
    int64_t block[2];
    locate(patches.tiling, patches.first + blockIdx.x, 1, block);
    int64_t column = block[1] * MC_BLOCK, first = block[0] * patches.columns + column;
#ifdef MC_STOPS
    if (is_watched(patches) && __syncthreads_or(threadIdx.x == 0 && mc_is_stopped(arguments.at, first)))
        return;
#endif
    mc_thread_place place = place_in_row(patches, block[0]);
    place.tid[MC_AXES - 1] = column + threadIdx.x + 1;
    place.position = first + threadIdx.x;
    mc_kept *kept = (mc_kept *)(place.tape - threadIdx.x);
    place.tape += MC_KEPT_WORDS * MC_BLOCK;
    mc_block(arguments.at, place, kept);
}
#else
MC_KERNEL(MC_THREADS)(MC_PARAMETER words arguments, MC_PARAMETER mc_thread_patches patches) {
    int64_t block[2];
    locate(patches.tiling, patches.first + blockIdx.x, 1, block);
    int width = 1 << patches.row_bits;
    int64_t row =
        (block[0] << (31 - __clz(MC_THREADS) - patches.row_bits)) + (threadIdx.x >> patches.row_bits);
    int64_t column = (block[1] * MC_BATCH << patches.row_bits) + (threadIdx.x & (width - 1));
    if (row >= patches.rows.count) return;
#ifdef MC_STOPS
    if (is_watched(patches) && mc_is_stopped(arguments.at, row * patches.columns + column)) return;
#endif

    mc_thread_place place = place_in_row(patches, row);
    auto run = [&](int64_t at) {
        place.tid[MC_AXES - 1] = at + 1;
        place.position = row * patches.columns + at;
        mc_thread(arguments.at, place);
    };

    /* With no branch between them, the loads of a whole batch are in flight together. */
    if (MC_BATCH > 1 && column + (MC_BATCH - 1) * width < patches.columns) {
        MC_UNROLL
        for (int n = 0; n < MC_BATCH; n++)
            run(column + n * width);
        return;
    }
#pragma unroll 1
    for (int n = 0; n < MC_BATCH && column + n * width < patches.columns; n++)
        run(column + n * width);
}
#endif
