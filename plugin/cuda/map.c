/* Launches elementwise programs. */
#include "cuda/array.h"
#include "cuda/generate.h"
#include "kernels/common/array/launch.h"

enum { SMALLEST_TILED = 1 << 16 };

mc_status mc_cuda_map(mc_program *program, mc_target *target) {
    mc_program_merge_axes(program, target);
    mc_shape shape = program->shape;
    int last = shape.ndim - 1, size = mc_dtypes[mc_program_dtype(program)].size;
    bool bricks =
        shape.ndim == 3 && shape.extent[2] >= MC_BRICK_LENGTH / 2 && mc_program_prefers_bricks(program);
    int tile_axis = !bricks && mc_shape_size(&shape) >= SMALLEST_TILED ? mc_program_tile_axis(program) : -1;
    mc_generated code = {.pack = mc_best_pack(program, size),
                         .wide = mc_needs_wide_index(&shape, target->strides)};
    MC_TRY(mc_generate(program, &code));

    int unroll = !mc_is_short(program) ? 1 : code.pack < 4 || program->input_count < 2 ? 4 : 1;
    mc_source_add(&code.source, "enum { ALIGNED = %d, UNROLL = %d, TILE_AXIS = %d };\n#define BRICKS %d\n",
                  mc_packs_are_aligned(&shape, target->strides, target->data, size, code.pack), unroll,
                  tile_axis, bricks);
    mc_map_target to = {target->data, .rows = shape.extent[MC_MAX(tile_axis, 0)],
                        .columns = shape.extent[last]};
    memcpy(to.strides, target->strides, sizeof to.strides);

    for (int axis = 0; bricks && axis < 3; axis++) {
        to.extent[axis] = shape.extent[axis];
        shape.extent[axis] = mc_ceil_div(shape.extent[axis], axis < 2 ? MC_BRICK_WIDTH : MC_BRICK_LENGTH);
    }
    if (tile_axis >= 0)
        shape.extent[tile_axis] = mc_ceil_div(shape.extent[tile_axis], MC_TILE_ROWS(code.pack));
    mc_element_grid grid =
        mc_grid_of(&shape, (int64_t)code.pack * (tile_axis >= 0 ? MC_TILE_PACKS(code.pack) : 1), code.wide);
    int64_t blocks =
        bricks || tile_axis >= 0 ? grid.count : mc_ceil_div(grid.count, (int64_t)MC_THREADS * unroll);
    return mc_launch_generated((mc_launch){program->device, "array/map", blocks, MC_THREADS}, &code, &grid,
                               &to);
}
