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

template <typename Index>
MC_INLINE mc_thread_place place_in_row(const mc_thread_patches &patches, Index row) {
    Index coordinates[MC_AXES > 1 ? MC_AXES - 1 : 1];
    mc_thread_place place;
    place.tape = patches.tape + (int64_t)blockIdx.x * MC_TAPE_STEP * patches.tape_words + threadIdx.x;
    locate(patches.rows, row, 1, coordinates);
    MC_UNROLL
    for (int axis = 0; axis < MC_AXES - 1; axis++)
        place.start[axis] = place.tid[axis] = (int64_t)coordinates[axis] + 1;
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
/* The thread's row, and its first column if it takes `along_row` of them. */
template <typename Index>
MC_INLINE void find_start(const mc_thread_patches &patches, int along_row, Index &row, Index &column) {
    Index block[2];
    locate(patches.tiling, (Index)patches.first + (Index)blockIdx.x, 1, block);
    row = (block[0] << (31 - __clz(MC_THREADS) - patches.row_bits)) + (threadIdx.x >> patches.row_bits);
    column = (block[1] * along_row << patches.row_bits) + (threadIdx.x & ((1 << patches.row_bits) - 1));
}

/* With no branch between them, the loads of a whole batch are in flight together. */
template <typename Run, typename Exists> MC_INLINE void run_batch(Run run, Exists exists) {
    if (MC_BATCH > 1 && exists(MC_BATCH - 1)) {
        MC_UNROLL
        for (int n = 0; n < MC_BATCH; n++)
            run(n);
        return;
    }
#pragma unroll 1
    for (int n = 0; n < MC_BATCH && exists(n); n++)
        run(n);
}

MC_INLINE void run_along_row(const words &arguments, const mc_thread_patches &patches) {
    int64_t row, column;
    find_start(patches, MC_BATCH, row, column);
    if (row >= patches.rows.count) return;
#ifdef MC_STOPS
    if (is_watched(patches) && mc_is_stopped(arguments.at, row * patches.columns + column)) return;
#endif
    mc_thread_place place = place_in_row(patches, row);
    int width = 1 << patches.row_bits;
    place.start[MC_AXES - 1] = column + 1;
    auto run = [&](int n) {
        place.tid[MC_AXES - 1] = column + n * width + 1;
        place.position = row * patches.columns + column + n * width;
        mc_thread(arguments.at, place);
    };
    run_batch(run, [&](int n) { return column + n * width < patches.columns; });
}

/* Such a launch has few enough positions for 32 bits. */
MC_INLINE void run_stack(const words &arguments, const mc_thread_patches &patches) {
    constexpr int PLANE = MC_AXES < 3 ? 0 : MC_AXES - 3;
    int32_t row, column, columns = (int32_t)patches.columns, height = (int32_t)patches.rows.extent[PLANE + 1];
    find_start(patches, 1, row, column);
    if (row >= (int32_t)patches.rows.count || column >= columns) return;
    mc_thread_place place = place_in_row(patches, row);
    int64_t plane = (place.tid[PLANE] - 1) * MC_BATCH, outer = PLANE > 0 ? place.tid[0] - 1 : 0;
    int64_t first = ((outer * patches.planes + plane) * height + place.tid[PLANE + 1] - 1) * columns + column;
#ifdef MC_STOPS
    if (is_watched(patches) && mc_is_stopped(arguments.at, first)) return;
#endif
    place.start[MC_AXES - 1] = place.tid[MC_AXES - 1] = (int64_t)column + 1;
    place.start[PLANE] = plane + 1;
    auto run = [&](int n) {
        place.tid[PLANE] = plane + n + 1;
        place.position = first + n * height * columns;
        mc_thread(arguments.at, place);
    };
    run_batch(run, [&](int n) { return (int32_t)plane + n < patches.planes; });
}

MC_KERNEL(MC_THREADS)(MC_PARAMETER words arguments, MC_PARAMETER mc_thread_patches patches) {
    if (MC_AXES >= 3 && MC_BATCH > 1 && patches.planes > 0)
        run_stack(arguments, patches);
    else
        run_along_row(arguments, patches);
}
#endif
