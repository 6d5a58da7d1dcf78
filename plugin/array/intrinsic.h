/* Lazy arrays from intrinsics. */
#pragma once
#include "array/expression.h"
#include "kernels/common/core/intrinsic.h"

typedef struct {
    const mc_intrinsic *intrinsic; /* copied, as the context is */
    const void *context;           /* complete but for the arrays' addresses */
    int variant;
    const mc_array *arrays[MC_INTRINSIC_ARRAYS]; /* a NULL ends the list; they are evaluated and held */
    mc_argument operands[MC_INTRINSIC_OPERANDS]; /* at least one is an array; they broadcast, and stay lazy */
    mc_dtype dtypes[MC_INTRINSIC_RESULTS];       /* a float comes from `real`, any other from `integer` */
} mc_intrinsic_call;

/* The results at each position of the operands. `results` has an entry for each, NULL if it is not wanted.
 * Those that meet in an expression share one call. Several are lazy only if they are implicit. */
mc_status mc_express_intrinsic(const mc_intrinsic_call *call, mc_array *const *results);

/* Views of x, y and z in points of shape (..., 3). `coordinates` starts zeroed, and stays so on failure. */
mc_status mc_coordinates(const mc_array *points, mc_array coordinates[3]);
