/* Array expressions that nest. A scope owns every array made in it, and keeps its first failure, after which
 * its functions do nothing. Each mc_argument is an array of the scope's, or a number. */
#pragma once
#include "array/array.h"
#include "kernels/common/array/ops.h"

enum { MC_SCOPE_ARRAYS = 96 };

typedef struct {
    mc_status status;
    int count;
    mc_array arrays[MC_SCOPE_ARRAYS];
} mc_scope;

static inline mc_argument mc_number(double value) {
    return (mc_argument){.scalar = {MC_FLOAT64, .f = value}};
}

/* Releases the arrays, and gives the first failure. */
mc_status mc_scope_close(mc_scope *s);

/* Runs a call that gives a status, unless the scope has failed. */
#define MC_STEP(s, call) ((s)->status == MC_OK ? (void)((s)->status = (call)) : (void)0)

/* An empty handle, or NULL if the scope has failed. */
mc_array *mc_scope_handle(mc_scope *s);

#define MC_APPLY(s, op, ...)                                    \
    mc_scope_apply(s, MC_OP_##op, (mc_argument[]){__VA_ARGS__}, \
                   sizeof((mc_argument[]){__VA_ARGS__}) / sizeof(mc_argument))
mc_argument mc_scope_apply(mc_scope *s, mc_op op, const mc_argument *terms, int count);
/* Keeps the axes. */
mc_argument mc_scope_reduce(mc_scope *s, mc_argument x, mc_reduction reduction, unsigned axes);
/* Computed now. */
mc_argument mc_scope_copy(mc_scope *s, mc_argument x, const mc_order *order, mc_dtype dtype);

/* Swaps the last two axes. */
mc_argument mc_scope_transpose(mc_scope *s, mc_argument x);
/* Views of a stack of matrices, which has three axes. */
mc_argument mc_scope_corner(mc_scope *s, mc_argument x, int rows, int columns);
/* As a column. */
mc_argument mc_scope_diagonal(mc_scope *s, mc_argument x);
