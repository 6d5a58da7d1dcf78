/* Running sums, products and extremes. The segments depend on the shape alone, so the bits do too. */
#include "core/scratch.h"
#include "kernels/common/ordering/running.h"
#include "ordering/devices.h"
#include "ordering/operands.h"

/* So many rows keep a GPU's memory busy with a warp each, and so are read only once. */
enum { ROWS_TO_FILL_A_GPU = 2048 };

mc_status mc_scan(mc_device device, mc_dtype dtype, mc_scan_request request) {
    const mc_ordering_table *passes = mc_ordering_of(device);
    request.segment_length = request.inner == 1 ? MC_SEGMENT : MC_COLUMN_SEGMENT;
    if (device != MC_CPU && request.inner == 1 && request.outer >= ROWS_TO_FILL_A_GPU)
        request.segment_length = request.length;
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

/* Makes the result and the request for it, whose `from` stays NULL if there are no elements. */
static mc_status lay_out(const mc_array *a, int axis, mc_dtype dtype, mc_array *packed, mc_array *result,
                         mc_scan_request *request) {
    if (axis != MC_FLATTENED) MC_TRY(mc_array_check_axis(a, axis));
    mc_shape shape = axis == MC_FLATTENED ? (mc_shape){1, {mc_array_size(a)}} : *mc_array_shape(a);
    axis = MC_MAX(axis, 0);
    *request = (mc_scan_request){.outer = 1, .length = shape.extent[axis]};
    MC_TRY(mc_array_beside(a, &shape, &mc_row_major, dtype, result, &request->out));
    if (mc_array_size(a) == 0) return MC_OK;
    for (int before = 0; before < axis; before++)
        request->outer *= shape.extent[before];
    request->inner = mc_array_size(a) / request->outer / request->length;
    return mc_array_packed(a, a->view->dtype, a->view->device, packed, &request->from);
}

mc_status mc_cumsum(const mc_array *a, int axis, mc_array *out) {
    MC_TRY(mc_array_check(a));
    mc_array packed = {0}, result = {0};
    mc_scan_request request;
    mc_status status = lay_out(a, axis, mc_cumsum_dtype(a->view->dtype), &packed, &result, &request);
    if (status == MC_OK && request.from) status = mc_scan(a->view->device, a->view->dtype, request);
    mc_array_release(&packed);
    return mc_array_deliver(status, &result, out);
}

static mc_status accumulate(mc_scratch *scratch, int64_t outer, mc_accumulation a) {
    a.runs = mc_ceil_div(a.length, MC_RUN);
    int64_t count = outer * a.runs * a.inner;
    if (a.runs > 1) {
        MC_TAKE(scratch, count, a.totals);
        MC_TRY(MC_RUN_PASS(scratch->device, mc_total_run, count, &a));
        mc_accumulation of_totals = a;
        of_totals.from = of_totals.out = a.totals;
        of_totals.type = of_totals.out_type = MC_STORED_RUNNING;
        of_totals.length = a.runs;
        MC_TRY(accumulate(scratch, outer, of_totals));
    }
    return MC_RUN_PASS(scratch->device, mc_write_run, count, &a);
}

static mc_running_step step_of(mc_running_kind kind, mc_dtype dtype) {
    if (!mc_is_float(dtype)) return kind == MC_CUMPROD ? MC_INTEGER_PRODUCT : MC_INTEGER_EXTREME;
    return kind == MC_CUMPROD ? MC_FLOAT_PRODUCT : kind == MC_CUMMIN ? MC_FLOAT_LEAST : MC_FLOAT_MOST;
}

mc_status mc_accumulate(const mc_array *a, mc_running_kind kind, int axis, mc_array *out) {
    MC_TRY(mc_array_check(a));
    mc_dtype dtype = a->view->dtype, result_dtype = kind == MC_CUMPROD ? mc_cumsum_dtype(dtype) : dtype;
    mc_array packed = {0}, result = {0};
    mc_scan_request lines;
    mc_status status = lay_out(a, axis, result_dtype, &packed, &result, &lines);
    if (status == MC_OK && lines.from) {
        uint64_t sign = dtype == MC_UINT64 ? 0 : 1ULL << 63;
        mc_accumulation accumulation = {.from = lines.from,
                                        .out = lines.out,
                                        .type = mc_stored_type(dtype),
                                        .out_type = mc_stored_type(result_dtype),
                                        .length = lines.length,
                                        .inner = lines.inner,
                                        .step = step_of(kind, dtype),
                                        .flips = kind == MC_CUMMIN ? ~sign : sign};
        mc_scratch scratch = {a->view->device};
        status = mc_scratch_end(&scratch, accumulate(&scratch, lines.outer, accumulation));
    }
    mc_array_release(&packed);
    return mc_array_deliver(status, &result, out);
}
