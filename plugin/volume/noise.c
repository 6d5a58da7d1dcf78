/* Noise on arrays. */
#include "kernels/common/volume/noise.h"

#include "array/intrinsic.h"

enum { LONGEST_RUN = 64 };

/* Copies the points from `first` on that share its cell, a row for each axis, and gives their number. */
MC_INLINE int take_run(const mc_intrinsic_block *block, int axes, int64_t first, double *run) {
    int count = (int)MC_MIN(block->count - first, LONGEST_RUN);
    for (int axis = 0; axis < axes; axis++, run += LONGEST_RUN) {
        int64_t step = block->steps[axis];
        const double *from = block->operands[axis] + first * step;
        double low = floor(run[0] = from[0]);
        int n = 1;
        for (; n < count && from[n * step] >= low && from[n * step] < low + 1; n++)
            run[n] = from[n * step];
        count = n;
    }
    return count;
}

/* Neighbours on a grid mostly share a cell, whose hashes are then found once. */
#define DEFINE_LOOP(T, axes)                                                                           \
    MC_INLINE T at_##T##axes(const mc_noise_cell_##T *cell, const double *column) {                    \
        double point[axes];                                                                            \
        MC_UNROLL                                                                                      \
        for (int64_t axis = 0; axis < (axes); axis++)                                                  \
            point[axis] = column[axis * LONGEST_RUN];                                                  \
        return mc_noise_within_##T(cell, axes, point);                                                 \
    }                                                                                                  \
    static void loop_##T##axes(uint64_t seed, const mc_intrinsic_block *block) {                       \
        double run[MC_NOISE_AXES * LONGEST_RUN], point[MC_NOISE_AXES];                                 \
        for (int first = 0, count; first < block->count; first += count) {                             \
            count = take_run(block, axes, first, run);                                                 \
            for (int64_t axis = 0; axis < (axes); axis++)                                              \
                point[axis] = run[axis * LONGEST_RUN];                                                 \
            mc_noise_cell_##T cell;                                                                    \
            mc_find_noise_cell_##T(seed, axes, point, &cell);                                          \
            double *out = &block->results[0][first].real;                                              \
            _Pragma("omp simd") for (int n = 0; n < count; n++) out[n] = at_##T##axes(&cell, run + n); \
        }                                                                                              \
    }
#define EACH_AXES(X, T) X(T, 1) X(T, 2) X(T, 3) X(T, 4)
EACH_AXES(DEFINE_LOOP, float)
EACH_AXES(DEFINE_LOOP, double)

static void noise_on_cpu(const void *context, int variant, const mc_intrinsic_block *block) {
#define AS_ENTRY(T, axes) loop_##T##axes,
    static void (*const loops[2][MC_NOISE_AXES])(uint64_t, const mc_intrinsic_block *) = {
        {EACH_AXES(AS_ENTRY, double)}, {EACH_AXES(AS_ENTRY, float)}};
    loops[variant / MC_NOISE_SINGLE][mc_noise_axes(variant) - 1](((const mc_noise_source *)context)->seed,
                                                                 block);
}

mc_status mc_noise(const mc_array *const *coordinates, int count, uint64_t seed, mc_array *out) {
    if (count < 1 || count > MC_NOISE_AXES)
        return mc_fail(MC_ERR_SHAPE, "a point has from 1 to %d coordinates, not %d", MC_NOISE_AXES, count);
    bool is_single = true;
    mc_intrinsic intrinsic = mc_noise_at_intrinsic;
    intrinsic.on_cpu = noise_on_cpu;
    intrinsic.bound = mc_noise_at_bounds_on_cpu;
    mc_intrinsic_call call = {&intrinsic, &(mc_noise_source){seed}};
    for (int axis = 0; axis < MC_NOISE_AXES; axis++) {
        call.operands[axis] = (mc_argument){axis < count ? coordinates[axis] : NULL, mc_real(0)};
        if (axis >= count) continue;
        MC_TRY(mc_array_check(coordinates[axis]));
        mc_dtype dtype = coordinates[axis]->view->dtype;
        is_single &= dtype == MC_FLOAT32 || dtype == MC_FLOAT16;
    }
    call.variant = count + (is_single ? MC_NOISE_SINGLE : 0);
    call.dtypes[0] = is_single ? MC_FLOAT32 : MC_FLOAT64;
    return mc_express_intrinsic(&call, &out);
}
