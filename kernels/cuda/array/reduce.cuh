/* Reduces a generated program's results in one launch. Needs total_t, out_t, combine, to_out, ALONG_ROWS,
 * AVERAGES and UNROLL.
 *
 * Threads read quads of neighbouring positions, whatever the program's pack, so fusion cannot change the
 * order. A unit is one output whose quads lie along the reduced axis, or a quad of outputs across it. A
 * unit's steps are dealt out to `slices` threads of a block and, in long runs, to `shares` blocks: a team,
 * whose last block to arrive finishes the work. */
#include "kernels/common/array/launch.h"

constexpr int WIDTH = ALONG_ROWS ? 1 : MC_QUAD;
typedef pack<total_t, WIDTH> totals;

MC_INLINE void take_in(totals &own, const totals &other) {
    MC_UNROLL
    for (int n = 0; n < WIDTH; n++)
        own.at[n] = combine(own.at[n], other.at[n]);
}

/* Slice 0 gets the result. `apart` is the distance between the threads of neighbouring slices. */
MC_INLINE void fold_slices(totals &own, int slice, int slices, int apart) {
    __shared__ totals shared[MC_THREADS];
    for (int half = slices / 2; half > 0; half /= 2) {
        if (slice >= half && slice < 2 * half) shared[threadIdx.x] = own;
        __syncthreads();
        if (slice < half) take_in(own, shared[threadIdx.x + half * apart]);
    }
}

/* Lanes past `valid` repeat the first pack. */
MC_INLINE pack<result_t, MC_QUAD> read_quad(const arguments &a, const mc_element_grid &grid, index_t position,
                                            int valid) {
    pack<result_t, MC_QUAD> quad;
    MC_UNROLL
    for (int lane = 0; lane < MC_QUAD; lane += PACK) {
        index_t at[AXES];
        locate(grid, (index_t)((uint64_t)(position + (lane == 0 || lane < valid ? lane : 0)) / PACK), PACK,
               at);
        pack<result_t, PACK> values = evaluate(a, at, PACK);
        MC_UNROLL
        for (int n = 0; n < PACK; n++)
            quad.at[lane + n] = values.at[n];
    }
    return quad;
}

MC_KERNEL(MC_THREADS)
(MC_PARAMETER arguments a, MC_PARAMETER mc_element_grid grid, MC_PARAMETER mc_reduce_target target) {
    const mc_reduce_shape &shape = target.shape;
    int slices = shape.slices, abreast = MC_THREADS / slices, apart = ALONG_ROWS ? 1 : abreast;
    int slice = ALONG_ROWS ? threadIdx.x & (slices - 1) : threadIdx.x / abreast;
    int member = ALONG_ROWS ? threadIdx.x / slices : threadIdx.x & (abreast - 1);
    uint32_t teams = gridDim.x / shape.shares, team = blockIdx.x % teams, share = blockIdx.x / teams;
    index_t length = (index_t)shape.length, inner = (index_t)shape.inner,
            unit = (index_t)team * abreast + member;
    bool real = unit < (index_t)shape.units;
    if (!real) unit = 0;
    index_t outer = ALONG_ROWS ? unit : unit / (index_t)shape.quads;
    index_t column = ALONG_ROWS ? 0 : (unit - outer * (index_t)shape.quads) * MC_QUAD;
    int columns = (int)MC_MIN(inner - column, (index_t)MC_QUAD);

    totals nothing;
    MC_UNROLL
    for (int n = 0; n < WIDTH; n++)
        nothing.at[n] = reinterpret<total_t>(target.identity);
    totals own = nothing;
    index_t origin = outer * length * inner + column, first = (index_t)share * (index_t)shape.share_steps;
    index_t end = real ? (index_t)MC_MIN(shape.steps, first + shape.share_steps) : 0;
    for (index_t step = first + slice; step < end; step += UNROLL * slices) {
        pack<result_t, MC_QUAD> quads[UNROLL];
        int valid[UNROLL];
        MC_UNROLL
        for (int n = 0; n < UNROLL; n++) {
            index_t wanted = step + n * slices, taken = wanted < end ? wanted : step;
            valid[n] = wanted >= end ? 0
                       : ALONG_ROWS  ? (int)MC_MIN(length - taken * MC_QUAD, (index_t)MC_QUAD)
                                     : columns;
            quads[n] = read_quad(a, grid, origin + taken * (ALONG_ROWS ? MC_QUAD : inner), valid[n]);
        }
        MC_UNROLL
        for (int n = 0; n < UNROLL * MC_QUAD; n++) {
            total_t &total = own.at[n % WIDTH],
                    more = combine(total, (total_t)quads[n / MC_QUAD].at[n % MC_QUAD]);
            total = n % MC_QUAD < valid[n / MC_QUAD] ? more : total;
        }
    }
    fold_slices(own, slice, slices, apart);

    if (shape.shares > 1) {
        totals *partials = (totals *)target.partials + ((int64_t)team * abreast + member) * shape.shares;
        if (slice == 0) partials[share] = own;
        __threadfence();
        __syncthreads();
        if (!__syncthreads_or(threadIdx.x == 0 && atomicAdd(target.arrivals + team, 1) == shape.shares - 1))
            return;
        __threadfence();
        own = nothing;
        for (int other = slice; other < shape.shares; other += slices)
            take_in(own, partials[other]);
        fold_slices(own, slice, slices, apart);
    }

    MC_UNROLL
    for (int n = 0; n < WIDTH; n++)
        if (real && slice == 0 && n < columns)
            ((out_t *)target.out)[outer * inner + column + n] =
                to_out(AVERAGES ? own.at[n] / (total_t)length : own.at[n]);
}
