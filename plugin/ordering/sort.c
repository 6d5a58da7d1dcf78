/* Sorting, and what is read off sorted rows: distinct values and quantiles. */
#include "core/devices.h"
#include "ordering/devices.h"
#include "ordering/operands.h"

static mc_key_coding coding_of(mc_dtype dtype) {
    const mc_dtype_info *info = &mc_dtypes[dtype];
    uint64_t top_bit = 1ULL << (8 * info->size - 1);
    if (mc_is_float(dtype))
        return (mc_key_coding){top_bit, mc_scalar_to_element(&(mc_scalar){MC_FLOAT64, .f = INFINITY}, dtype)};
    return (mc_key_coding){info->kind == MC_KIND_SIGNED ? top_bit : 0};
}

static mc_sort_request job_for(const mc_array *a, int64_t length) {
    return (mc_sort_request){.rows = mc_array_size(a) / length,
                             .length = length,
                             .last_needed = length - 1,
                             .coding = coding_of(a->view->dtype)};
}

/* The order that makes rows of the axes whose bits are set. */
static mc_order with_axes_last(const mc_array *a, unsigned axes) {
    mc_order order = mc_row_major;
    int place = 0;
    for (unsigned chosen = 0; chosen <= 1; chosen++)
        for (int axis = 0; axis < mc_array_shape(a)->ndim; axis++)
            if ((axes >> axis & 1) == chosen) order.axis[place++] = axis;
    return order;
}

static mc_status sort_in_order(const mc_array *a, const mc_order *order, mc_sort_request request) {
    const mc_view *view = a->view;
    mc_array rows = {0}, packed = {0};
    MC_TRY(mc_permute(a, order->axis, &rows));
    mc_status status = mc_array_packed(&rows, view->dtype, view->device, &packed, &request.from);
    if (status == MC_OK) status = mc_ordering_of(a->view->device)->sort(view->device, view->dtype, &request);
    mc_array_release(&rows);
    mc_array_release(&packed);
    return status;
}

/* Gives the values, or their positions if there is an `index_base`. */
static mc_status sort_along(const mc_array *a, int axis, const int64_t *index_base, mc_array *out) {
    MC_TRY(mc_array_check_axis(a, axis));
    const mc_shape *shape = mc_array_shape(a);
    mc_order order = with_axes_last(a, 1U << axis);
    mc_array result = {0};
    void *data = NULL;
    mc_dtype dtype = index_base ? MC_INT64 : a->view->dtype;
    mc_status status = mc_array_beside(a, shape, &order, dtype, &result, &data);
    if (status == MC_OK && mc_array_size(a) > 0) {
        mc_sort_request request = job_for(a, shape->extent[axis]);
        if (index_base) {
            request.indices = data;
            request.index_base = *index_base;
        } else {
            request.values = data;
        }
        status = sort_in_order(a, &order, request);
    }
    return mc_array_deliver(status, &result, out);
}

mc_status mc_sort(const mc_array *a, int axis, mc_array *out) { return sort_along(a, axis, NULL, out); }

mc_status mc_argsort(const mc_array *a, int axis, int64_t index_base, mc_array *out) {
    MC_TRY(mc_array_check(a));
    if (index_base > INT64_MAX - mc_array_size(a))
        return mc_fail(MC_ERR_ARGUMENT, "positions from %lld do not fit int64", (long long)index_base);
    return sort_along(a, axis, &index_base, out);
}

static mc_status allocate_like(const mc_array *a, mc_buffer *buffer) {
    size_t bytes = (size_t)mc_array_size(a) * mc_dtypes[a->view->dtype].size;
    return mc_buffer_allocate(a->view->device, bytes, buffer);
}

static mc_status keep_distinct(const mc_array *a, const void *sorted, mc_array *result) {
    mc_device device = a->view->device;
    mc_dtype dtype = a->view->dtype;
    int64_t segments = mc_ceil_div(mc_array_size(a), MC_SEGMENT);
    mc_buffer totals;
    MC_TRY(mc_buffer_allocate(device, (size_t)segments * sizeof(uint64_t), &totals));
    mc_distinct_request request = {sorted, NULL, totals.data, mc_array_size(a), coding_of(dtype)};
    mc_shape shape = {1};
    mc_status status = mc_ordering_of(a->view->device)->distinct(device, dtype, &request);
    if (status == MC_OK)
        status = mc_scan(device, MC_UINT64,
                         (mc_scan_request){request.totals, request.totals, NULL, 1, segments, 1});
    if (status == MC_OK)
        status = mc_copy_bytes(MC_CPU, shape.extent, device, request.totals + segments - 1, sizeof(uint64_t));
    if (status == MC_OK) status = mc_array_beside(a, &shape, &mc_row_major, dtype, result, &request.out);
    if (status == MC_OK) status = mc_ordering_of(a->view->device)->distinct(device, dtype, &request);
    mc_buffer_free(&totals);
    return status;
}

mc_status mc_unique(const mc_array *a, mc_array *out) {
    MC_TRY(mc_array_check(a));
    const mc_view *view = a->view;
    if (mc_array_size(a) == 0) return mc_empty(&(mc_shape){1}, view->dtype, view->device, out);
    mc_buffer sorted;
    MC_TRY(allocate_like(a, &sorted));
    mc_sort_request request = job_for(a, mc_array_size(a));
    request.values = sorted.data;
    mc_array packed = {0}, result = {0};
    mc_status status = mc_array_unordered(a, &packed, &request.from);
    if (status == MC_OK) status = mc_ordering_of(a->view->device)->sort(view->device, view->dtype, &request);
    mc_array_release(&packed);
    if (status == MC_OK) status = keep_distinct(a, sorted.data, &result);
    mc_buffer_free(&sorted);
    return mc_array_deliver(status, &result, out);
}

static int64_t place_below(double fraction, int64_t length) {
    return (int64_t)(fraction * (double)(length - 1));
}

/* Sorts as much of each row as the fractions need. */
static mc_status sort_for_quantiles(const mc_array *a, unsigned axes, const double *fractions, int64_t count,
                                    mc_sort_request request) {
    request.first_needed = request.length;
    request.last_needed = 0;
    for (int64_t n = 0; n < count; n++) {
        int64_t below = place_below(fractions[n], request.length);
        request.first_needed = MC_MIN(request.first_needed, below);
        request.last_needed = MC_MAX(request.last_needed, below + 1);
    }
    mc_order order = with_axes_last(a, axes);
    if (request.rows > 1) return sort_in_order(a, &order, request);

    mc_array packed = {0};
    mc_status status = mc_array_unordered(a, &packed, &request.from);
    if (status == MC_OK)
        status = mc_ordering_of(a->view->device)->sort(a->view->device, a->view->dtype, &request);
    mc_array_release(&packed);
    return status;
}

static mc_status fill_quantiles(const mc_array *a, unsigned axes, const double *fractions, int64_t count,
                                int64_t length, char *out) {
    const mc_view *view = a->view;
    mc_buffer sorted;
    MC_TRY(allocate_like(a, &sorted));
    mc_sort_request sort = job_for(a, length);
    sort.values = sorted.data;
    mc_status status = sort_for_quantiles(a, axes, fractions, count, sort);
    for (int64_t n = 0; n < count && status == MC_OK; n++) {
        mc_quantile_request request = {sorted.data,
                                       out + n * sort.rows * mc_dtypes[mc_quantile_dtype(view->dtype)].size,
                                       sort.rows, length, place_below(fractions[n], length)};
        request.weight = fractions[n] * (double)(length - 1) - (double)request.below;
        status = mc_ordering_of(a->view->device)->quantile(view->device, view->dtype, &request);
    }
    mc_buffer_free(&sorted);
    return status;
}

mc_status mc_quantile(const mc_array *a, const double *fractions, int64_t count, unsigned axes,
                      bool keep_axes, mc_array *out) {
    MC_TRY(mc_array_check(a));
    const mc_shape *source_shape = mc_array_shape(a);
    if (axes >> source_shape->ndim) return mc_array_check_axis(a, 31 - __builtin_clz(axes));
    mc_shape shape = {0};
    if (count == MC_ONE_FRACTION)
        count = 1;
    else
        shape.extent[shape.ndim++] = count;
    for (int64_t n = 0; n < count; n++)
        if (!(fractions[n] >= 0 && fractions[n] <= 1))
            return mc_fail(MC_ERR_ARGUMENT, "a fraction must be from 0 to 1");

    int64_t length = 1;
    for (int axis = 0; axis < source_shape->ndim; axis++) {
        bool reduced = axes >> axis & 1;
        if (reduced) length *= source_shape->extent[axis];
        if (reduced && !keep_axes) continue;
        if (shape.ndim == MC_MAX_AXES)
            return mc_fail(MC_ERR_SHAPE, "the result would have more than %d axes", MC_MAX_AXES);
        shape.extent[shape.ndim++] = reduced ? 1 : source_shape->extent[axis];
    }
    mc_dtype dtype = mc_quantile_dtype(a->view->dtype);
    if (mc_array_size(a) == 0 || count == 0)
        return mc_full(&shape, &(mc_scalar){MC_FLOAT64, .f = NAN}, dtype, a->view->device, out);

    mc_array result = {0};
    void *data = NULL;
    mc_status status = mc_array_beside(a, &shape, &mc_row_major, dtype, &result, &data);
    if (status == MC_OK) status = fill_quantiles(a, axes, fractions, count, length, data);
    return mc_array_deliver(status, &result, out);
}
