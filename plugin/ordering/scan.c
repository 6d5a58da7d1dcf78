/* Running sums. The segments depend on the shape alone, so the bits do too. */
#include "ordering/devices.h"
#include "ordering/operands.h"

mc_status mc_scan(mc_device device, mc_dtype dtype, mc_scan_request request) {
    const mc_ordering_table *passes = mc_ordering_of(device);
    request.segment_length = request.inner == 1 ? MC_SEGMENT : MC_COLUMN_SEGMENT;
    request.segments = mc_ceil_div(request.length, request.segment_length);
    if (request.segments == 1) return passes->scan(device, dtype, &request);

    mc_buffer totals;
    MC_TRY(mc_buffer_allocate(
        device, (size_t)(request.outer * request.segments * request.inner) * sizeof(double), &totals));
    request.totals = totals.data;
    mc_scan_request adding_up = request, of_totals = {request.totals, request.totals,   NULL,
                                                      request.outer,  request.segments, request.inner};
    adding_up.out = NULL;
    mc_status status = passes->scan(device, dtype, &adding_up);
    if (status == MC_OK) status = mc_scan(device, mc_is_float(dtype) ? MC_FLOAT64 : MC_UINT64, of_totals);
    if (status == MC_OK) status = passes->scan(device, dtype, &request);
    mc_buffer_free(&totals);
    return status;
}

mc_status mc_cumsum(const mc_array *a, int axis, mc_array *out) {
    MC_TRY(axis == MC_FLATTENED ? mc_array_check(a) : mc_array_check_axis(a, axis));
    const mc_view *view = a->view;
    mc_shape shape = axis == MC_FLATTENED ? (mc_shape){1, {mc_array_size(a)}} : view->layout.shape;
    axis = MC_MAX(axis, 0);
    mc_scan_request request = {.outer = 1, .length = shape.extent[axis], .inner = 1};
    mc_array packed = {0}, result = {0};
    mc_dtype dtype = mc_cumsum_dtype(view->dtype);
    mc_status status = mc_array_beside(a, &shape, &mc_row_major, dtype, &result, &request.out);
    if (status == MC_OK && mc_array_size(a) > 0) {
        for (int before = 0; before < axis; before++)
            request.outer *= shape.extent[before];
        request.inner = mc_array_size(a) / request.outer / request.length;
        status = mc_array_packed(a, view->dtype, view->device, &packed, &request.from);
        if (status == MC_OK) status = mc_scan(view->device, view->dtype, request);
    }
    mc_array_release(&packed);
    return mc_array_deliver(status, &result, out);
}
