/* Where values belong among sorted ones. */
#include "kernels/common/ordering/search.h"
#include "array/value.h"
#include "ordering/operands.h"
#include "ordering/primitives.h"

/* The time does not follow the length of `sorted`, unless that is lazy or holds bools. */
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
