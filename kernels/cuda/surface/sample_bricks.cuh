/* Computes one place of a brick in each thread, in THREAD_PLANES planes. Needs a generated program, and
 * OWN_TAPES if it is interpreted, as it must be for several planes. */
#include "kernels/common/surface/bricks.h"
#if THREAD_PLANES > 1
#include "kernels/cuda/surface/interpret_planes.cuh"
#endif

enum { PLANE_SAMPLES = MC_BRICK_SIDE * MC_BRICK_SIDE, BRICK_THREADS = MC_BRICK_SAMPLES / THREAD_PLANES };
static_assert(PLANE_SAMPLES % MC_WARP == 0, "a warp lies in one plane");

MC_KERNEL(MC_THREADS)(MC_PARAMETER arguments given, MC_PARAMETER mc_brick_sampling request, int) {
    int64_t thread = (int64_t)blockIdx.x * MC_THREADS + threadIdx.x, number = thread / BRICK_THREADS;
    if (number >= request.count) return;
    const mc_taped_box brick = request.bricks[number];
    int place = (int)(thread % BRICK_THREADS);
    place = place / PLANE_SAMPLES * THREAD_PLANES * PLANE_SAMPLES + place % PLANE_SAMPLES;
    int64_t point[3];
    index_t at[3];
    MC_UNROLL
    for (int axis = 0; axis < 3; axis++) {
        int within = place >> MC_BRICK_BITS * (2 - axis) & (MC_BRICK_SIDE - 1);
        point[axis] = (int64_t)brick.at[axis] * MC_BRICK_SIDE + within;
        at[axis] = mc_nearest_in_grid(&request.grid, axis, point[axis]);
    }
#if OWN_TAPES
    const arguments a = {request.tapes + brick.first, brick.length, given.inputs, given.calls};
#else
    const arguments &a = given;
#endif
    result_t samples[THREAD_PLANES];
#if THREAD_PLANES > 1
    interpret_planes(a, request.grid, point[0], at, samples);
#else
    samples[0] = evaluate(a, at, 1).at[0];
#endif
    MC_UNROLL
    for (int plane = 0; plane < THREAD_PLANES; plane++) {
        int64_t index = number * MC_BRICK_SAMPLES + place + plane * PLANE_SAMPLES;
        result_t sample = samples[plane];
        if (request.samples) ((result_t *)request.samples)[index] = sample;
        uint32_t above = __ballot_sync(ALL_LANES, sample >= reinterpret<result_t>(request.threshold));
        uint32_t numbers = __ballot_sync(ALL_LANES, sample == sample);
        if (lane_id() == 0) {
            ((uint32_t *)request.above)[index / MC_WARP] = above;
            ((uint32_t *)request.numbers)[index / MC_WARP] = numbers;
            if (numbers != ALL_LANES) *request.saw_nan = 1;
        }
    }
}
