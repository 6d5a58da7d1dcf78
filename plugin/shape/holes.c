#include "kernels/common/shape/holes.h"
#include "core/threads.h"
#include "shape/runs.h"
#include "volume/field.h"

static mc_status fill(mc_scratch *scratch, const mc_array *mask, mc_array *out) {
    mc_device device = scratch->device;
    mc_hole_search search = {0};
    mc_bit_rows *bits = &search.outside.mask;
    mc_order order;
    MC_TRY(mc_pack_mask(scratch, mask, &order, bits));
    int64_t words = mc_word_count(bits);
    if (words > 0) {
        MC_TRY(mc_invert_mask(device, bits));
        MC_TRY(mc_connect_runs(scratch, 6, &search.outside));
        MC_TAKE_ZEROS(scratch, search.outside.count, search.is_open);
        MC_TRY(MC_RUN_PASS(device, mc_mark_open_runs, words, &search));
        MC_TRY(MC_RUN_PASS(device, mc_keep_all_but_open_runs, words, &search));
    }
    return mc_unpack_mask(device, bits, &order, out);
}

mc_status mc_mask_fill_holes(const mc_array *mask, mc_array *out) {
    MC_TRY(mc_field_check(mask));
    if (!out) return mc_fail(MC_ERR_ARGUMENT, "the output is NULL");
    mc_scratch scratch = {mask->view->device};
    mc_array filled = {0};
    mc_expect_passes(9, 0);
    return mc_array_deliver(mc_scratch_end(&scratch, fill(&scratch, mask, &filled)), &filled, out);
}
