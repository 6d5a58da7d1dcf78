/* Launches reductions; kernels/cuda/array/reduce.cuh explains the terms. */
#include "array/op_table.h"
#include "core/memory.h"
#include "cuda/array.h"
#include "cuda/device.h"
#include "cuda/generate.h"
#include "kernels/common/array/launch.h"

enum {
    ENOUGH_BLOCKS = 4096,        /* the same on every GPU, so that results are too */
    ENOUGH_COLUMN_BLOCKS = 2048, /* whose last one has many partial results to add */
    LEAST_STEPS = 8,             /* for each thread, before more threads share a unit */
    STEPS_IN_FLIGHT = 4 /* which a thread of a short program reads at once, and so the least in a row */
};

static int power_of_two_above(int64_t count, int most) {
    int power = 1;
    while (power < count && power < most)
        power *= 2;
    return power;
}

static mc_reduce_shape shape_of(const mc_reduce_request *request) {
    bool along_rows = request->inner == 1;
    mc_reduce_shape shape = {request->length, request->inner, mc_ceil_div(request->inner, MC_QUAD)};
    shape.units = request->outer * shape.quads;
    shape.steps = along_rows ? mc_ceil_div(request->length, MC_QUAD) : request->length;
    /* Neighbouring threads must read neighbouring quads: along a row, or across a warp's worth of columns. */
    int abreast = along_rows ? 1 : power_of_two_above(shape.quads, MC_WARP);
    int wanted = power_of_two_above(shape.steps / LEAST_STEPS, MC_THREADS / abreast);
    shape.slices = along_rows
                       ? MC_MAX(wanted, power_of_two_above(mc_ceil_div(shape.steps, STEPS_IN_FLIGHT), 8))
                       : wanted;
    int64_t teams = mc_ceil_div(shape.units, MC_THREADS / shape.slices);
    int64_t shares = MC_MIN(mc_ceil_div(along_rows ? ENOUGH_BLOCKS : ENOUGH_COLUMN_BLOCKS, teams),
                            mc_ceil_div(shape.steps, 2LL * LEAST_STEPS * shape.slices));
    shape.share_steps = mc_ceil_div(mc_ceil_div(shape.steps, shares), shape.slices) * shape.slices;
    shape.shares = (int32_t)mc_ceil_div(shape.steps, shape.share_steps);
    return shape;
}

static void define_reduction(const mc_reduce_request *request, mc_source_text *source) {
    const mc_dtype_info *total = &mc_dtypes[request->accumulator], *out = &mc_dtypes[request->dtype];
    mc_source_add(
        source,
        "typedef %s total_t;\ntypedef %s out_t;\nenum { ALONG_ROWS = %d, AVERAGES = %d, UNROLL = %d };\n"
        "MC_INLINE total_t combine(total_t a, total_t b) { typedef total_t T; return (T)(%s); }\n"
        "MC_INLINE out_t to_out(total_t total) { return MC_CAST(out_t, %s, %s, total); }\n",
        total->c_type, out->c_type, request->inner == 1, request->averages,
        mc_is_short(request->program) ? STEPS_IN_FLIGHT : 1, mc_op_source(request->op, request->accumulator),
        out->kind_name, total->kind_name);
}

mc_status mc_cuda_reduce(const mc_reduce_request *request) {
    mc_program *program = request->program;
    mc_reduce_target target = {shape_of(request), request->identity, request->out};
    int64_t units_in_block = MC_THREADS / target.shape.slices,
            teams = mc_ceil_div(target.shape.units, units_in_block);
    int64_t blocks = teams * target.shape.shares;

    mc_buffer scratch = {0};
    mc_status status = MC_OK;
    if (target.shape.shares > 1) {
        size_t partials =
            (size_t)(blocks * units_in_block) * (request->inner == 1 ? 1 : MC_QUAD) * sizeof(mc_element);
        size_t arrivals = (size_t)teams * sizeof *target.arrivals;
        MC_TRY(mc_buffer_allocate(program->device, partials + arrivals, &scratch));
        target.partials = scratch.data;
        target.arrivals = (uint32_t *)((char *)scratch.data + partials);
        status = mc_cuda_clear(program->device, target.arrivals, arrivals);
    }

    mc_program_merge_axes(program, NULL);
    mc_generated code = {.pack = MC_MIN(mc_best_pack(program, 1), MC_QUAD)};
    while ((request->inner == 1 ? request->length : request->inner) % code.pack != 0)
        code.pack /= 2;
    if (status == MC_OK) status = mc_generate(program, &code);
    if (status == MC_OK) {
        define_reduction(request, &code.source);
        mc_element_grid grid = mc_grid_of(&program->shape, code.pack, code.wide);
        status = mc_launch_generated((mc_launch){program->device, "array/reduce", blocks, MC_THREADS}, &code,
                                     &grid, &target);
    }
    mc_buffer_free(&scratch);
    return status;
}
