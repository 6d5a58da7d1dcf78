/* The loops of elementwise operations and of reductions. */
#pragma once
#include "kernels/common/array/ops.h"
#include "kernels/cpu/core/loops.h"

typedef struct {
    mc_loop of[MC_DTYPE_COUNT][MC_OP_COUNT]; /* for the types that arithmetic is done in */
} mc_op_loops;
MC_DECLARE_FOR_EACH_ISA(mc_op_loops, mc_op_loops);

/* For any count. Sums and products go into 64-bit accumulators, extremes into the elements' own type. */
typedef void (*mc_combine)(void *accumulators, const void *elements, int count);
typedef struct {
    mc_combine of[MC_DTYPE_COUNT][MC_OP_COUNT];
    /* For floats: adds each of `count` elements, or the product of two operands' elements, to the sum for its
     * lane. There are MC_LANES sums, few enough to stay in registers. */
    void (*sum_lanes[MC_DTYPE_COUNT])(double *sums, const mc_lanes *factors, int factor_count, int count);
} mc_combine_loops;
MC_DECLARE_FOR_EACH_ISA(mc_combine_loops, mc_combine_loops);
