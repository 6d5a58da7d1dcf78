/* Computes a sample of a brick in each thread. Needs a generated program, and OWN_TAPES if it is interpreted.
 */
#include "kernels/common/surface/bricks.h"

static_assert(MC_BRICK_SAMPLES % MC_THREADS == 0, "a block lies in one brick");

MC_KERNEL(MC_THREADS)(MC_PARAMETER arguments given, MC_PARAMETER mc_brick_sampling request, int) {
    int64_t index = (int64_t)blockIdx.x * MC_THREADS + threadIdx.x;
    if (request.count == 0) return;
    const mc_taped_box brick = request.bricks[index / MC_BRICK_SAMPLES];
    index_t at[3];
    MC_UNROLL
    for (int axis = 0; axis < 3; axis++) {
        int within = (int)(index >> MC_BRICK_BITS * (2 - axis)) & (MC_BRICK_SIDE - 1);
        at[axis] = mc_nearest_in_grid(&request.grid, axis, (int64_t)brick.at[axis] * MC_BRICK_SIDE + within);
    }
#if OWN_TAPES
    const arguments a = {request.tapes + brick.first, brick.length, given.inputs, given.calls};
#else
    const arguments &a = given;
#endif
    result_t sample = evaluate(a, at, 1).at[0];
    if (request.samples) ((result_t *)request.samples)[index] = sample;
    uint32_t above = __ballot_sync(ALL_LANES, sample >= reinterpret<result_t>(request.threshold));
    uint32_t numbers = __ballot_sync(ALL_LANES, sample == sample);
    if (lane_id() != 0) return;
    ((uint32_t *)request.above)[index / MC_WARP] = above;
    ((uint32_t *)request.numbers)[index / MC_WARP] = numbers;
    if (numbers != ALL_LANES) *request.saw_nan = 1;
}
