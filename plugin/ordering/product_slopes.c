/* The derivatives of running products, of any order. */
#include "kernels/common/ordering/product_slopes.h"
#include "mooncube_private.h"
#include "ordering/operands.h"
#include "ordering/primitives.h"

enum { MOST_DIRECTIONS = 16 };

static mc_status add_up(mc_scratch *scratch, int64_t lines, mc_product_sums a) {
    a.runs = mc_ceil_div(a.length, MC_RUN);
    if (a.runs > 1) {
        MC_TAKE(scratch, lines * a.runs, a.totals);
        MC_TRY(MC_RUN_PASS(scratch->device, mc_join_sum_run, lines * a.runs, &a));
        MC_TRY(add_up(scratch, lines, (mc_product_sums){.length = a.runs, a.inner, .steps = a.totals}));
    }
    return MC_RUN_PASS(scratch->device, mc_write_sum_run, lines * a.runs, &a);
}

/* Leaves `a` at the subset of all directions. */
static mc_status add_up_subsets(mc_scratch *scratch, mc_product_sums *a) {
    MC_TAKE(scratch, a->size << a->direction_count, a->sums);
    for (int subset = 0; subset < 1 << a->direction_count; subset++) {
        a->subset = subset;
        MC_TRY(add_up(scratch, a->size / a->length, *a));
    }
    return MC_OK;
}

static mc_status differentiate(mc_scratch *scratch, const mc_array *factors, const mc_array *weights,
                               const mc_array *directions, mc_array *result) {
    const mc_shape *shape = mc_array_shape(factors);
    mc_product_slopes slopes = {{.size = mc_array_size(factors), shape->extent[1], shape->extent[2]}};
    mc_product_sums *before = &slopes.before;
    MC_TRY(mc_array_beside(factors, shape, &mc_row_major, MC_FLOAT64, result, (void **)&slopes.out));
    MC_TRY(mc_scratch_read(scratch, factors, MC_FLOAT64, &before->factors));
    if (directions) {
        before->direction_count = (int32_t)(mc_array_size(directions) / before->size);
        MC_TRY(mc_scratch_read(scratch, directions, MC_FLOAT64, &before->directions));
    }
    MC_TRY(add_up_subsets(scratch, before));
    if (weights) {
        mc_product_sums after = *before;
        after.is_backwards = true;
        MC_TRY(mc_scratch_read(scratch, weights, MC_FLOAT64, &after.weights));
        MC_TRY(add_up_subsets(scratch, &after));
        slopes.after = after.sums;
    }
    return MC_RUN_PASS(scratch->device, mc_write_product_slope, before->size, &slopes);
}

mc_status mc_cumprod_derivative(const mc_array *factors, const mc_array *weights, const mc_array *directions,
                                mc_array *out) {
    MC_TRY(mc_array_check(factors));
    if (weights) MC_TRY(mc_array_check(weights));
    if (directions) MC_TRY(mc_array_check(directions));
    if (directions && mc_array_size(directions) / mc_array_size(factors) > MOST_DIRECTIONS)
        return mc_fail(MC_ERR_UNSUPPORTED, "cumprod has derivatives up to the order %d", MOST_DIRECTIONS + 1);
    mc_scratch scratch = {factors->view->device};
    mc_array result = {0};
    mc_status status =
        mc_scratch_end(&scratch, differentiate(&scratch, factors, weights, directions, &result));
    return mc_array_deliver(status, &result, out);
}
