/* Where values belong among sorted ones. */
#include "kernels/common/ordering/search.h"
#include "array/known_order.h"
#include "ordering/operands.h"
#include "ordering/primitives.h"

static mc_status check_order(mc_scratch *scratch, const mc_array *sorted, mc_sorted_search a) {
    if (a.length < 2 || mc_is_known_to_ascend(sorted)) return MC_OK;
    uint64_t disorder = 0;
    a.right = true;
    MC_TAKE_ZEROS(scratch, 1, a.disorder);
    MC_TRY(MC_RUN_PASS(scratch->device, mc_find_disorder, mc_ceil_div(a.length - 1, MC_RUN), &a));
    MC_READ_BACK(scratch->device, &disorder, a.disorder, 1);
    if (!disorder) return mc_note_ascending(sorted);
    return mc_fail(MC_ERR_ARGUMENT,
                   "the %s is not sorted: it must ascend, with any NaN last, but entry %lld belongs before "
                   "entry %lld",
                   mc_show_array(sorted).text, (long long)(a.length - disorder) + 1,
                   (long long)(a.length - disorder));
}

/* Only the first search of `sorted` takes time by its length, unless it is lazy, holds bools, or is memory
 * that others may write. */
static mc_status search(mc_scratch *scratch, const mc_array *sorted, const mc_array *values, bool right,
                        mc_array *places) {
    mc_sorted_search a = {.sorted_type = mc_stored_type(sorted->view->dtype),
                          .value_type = mc_stored_type(values->view->dtype),
                          .length = mc_array_size(sorted),
                          .stride = 1,
                          .right = right};
    MC_TRY(
        mc_array_beside(values, mc_array_shape(values), &mc_row_major, MC_INT64, places, (void **)&a.places));
    if (mc_array_size(values) == 0) return MC_OK;
    MC_TRY(mc_scratch_read(scratch, values, values->view->dtype, &a.values));
    if (sorted->view->dtype == MC_BOOL || sorted->view->storage->value->expression) {
        MC_TRY(mc_scratch_read(scratch, sorted, sorted->view->dtype, &a.sorted));
    } else {
        MC_TRY(mc_array_data(sorted, &a.sorted));
        a.stride = sorted->view->layout.strides[0];
    }
    MC_TRY(check_order(scratch, sorted, a));
    return MC_RUN_PASS(scratch->device, mc_search_value, mc_array_size(values), &a);
}

mc_status mc_search_sorted(const mc_array *sorted, const mc_array *values, bool right, mc_array *out) {
    MC_TRY(mc_array_check(sorted));
    MC_TRY(mc_array_check(values));
    MC_TRY(mc_array_check_same_device(sorted, values));
    if (mc_array_shape(sorted)->ndim != 1)
        return mc_fail(MC_ERR_SHAPE, "the sorted values must have one axis, but are an %s",
                       mc_show_array(sorted).text);
    mc_scratch scratch = {sorted->view->device};
    mc_array places = {0};
    mc_status status = mc_scratch_end(&scratch, search(&scratch, sorted, values, right, &places));
    return mc_array_deliver(status, &places, out);
}
