/* Dilating, eroding, opening and closing. To erode is to dilate the outside. */
#include "core/threads.h"
#include "shape/ball.h"

/* Leaves the result in `bits`. */
static mc_status apply(mc_scratch *scratch, mc_morphology operation, mc_ball *ball, mc_bit_rows *bits) {
    mc_device device = scratch->device;
    mc_bit_rows dilated;
    int64_t extent[3];
    for (int axis = 0; axis < 3; axis++)
        extent[axis] = bits->extent[axis] + 2 * ball->margin[axis];
    MC_TRY(mc_take_bit_rows(scratch, extent, &dilated));
    MC_TRY(mc_ball_prepare(scratch, ball));

    if (operation == MC_ERODE || operation == MC_OPEN) MC_TRY(mc_invert_mask(device, bits));
    MC_TRY(mc_dilate_bits(device, ball, bits, &dilated));
    if (operation != MC_DILATE) MC_TRY(mc_invert_mask(device, &dilated));
    if (operation == MC_DILATE || operation == MC_ERODE) {
        *bits = dilated;
        return MC_OK;
    }
    MC_TRY(mc_dilate_bits(device, ball, &dilated, bits));
    return operation == MC_CLOSE ? mc_invert_mask(device, bits) : MC_OK;
}

static mc_status morph(mc_scratch *scratch, const mc_array *mask, mc_morphology operation, mc_ball *ball,
                       mc_array *result) {
    mc_order order;
    mc_bit_rows bits;
    int dilations = operation == MC_OPEN || operation == MC_CLOSE ? 2 : 1;
    mc_expect_passes(3 + dilations * (ball->is_small ? 2 : 4), 0);
    MC_TRY(mc_pack_mask(scratch, mask, &order, &bits));
    if (mc_sample_count(&bits) > 0) MC_TRY(apply(scratch, operation, ball, &bits));
    return mc_unpack_mask(scratch->device, &bits, &order, result);
}

mc_status mc_mask_morph(const mc_array *mask, const mc_affine *affine, mc_morphology operation, double radius,
                        mc_array *out) {
    if ((unsigned)operation > MC_CLOSE)
        return mc_fail(MC_ERR_ARGUMENT, "there is no morphological operation %d", (int)operation);
    mc_ball ball;
    MC_TRY(mc_ball_plan(mask, affine, radius, operation == MC_CLOSE, &ball));
    if (!out) return mc_fail(MC_ERR_ARGUMENT, "the output is NULL");
    mc_scratch scratch = {mask->view->device};
    mc_array result = {0};
    mc_status status = mc_scratch_end(&scratch, morph(&scratch, mask, operation, &ball, &result));
    return mc_array_deliver(status, &result, out);
}
