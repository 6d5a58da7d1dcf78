/* A reduction as a back end sees it. The order in which elements meet depends on the three extents alone. */
#pragma once
#include "array/program.h"
#include "kernels/common/array/ops.h"

typedef struct {
    mc_program *program; /* its positions, in row-major order, are (outer, length, inner) */
    int64_t outer, length, inner;
    mc_op op;             /* MC_OP_ADD, MC_OP_MUL, MC_OP_MINIMUM or MC_OP_MAXIMUM */
    mc_dtype accumulator; /* for sums and products 64 bits wide, else the program's type */
    mc_element identity;
    bool averages; /* divide by `length` */
    mc_dtype dtype;
    void *out; /* (outer, inner) */
} mc_reduce_request;
