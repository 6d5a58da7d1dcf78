/* Counting values: bincount and histogram. */
#include "core/devices.h"
#include "ordering/devices.h"
#include "ordering/operands.h"

static mc_status check_bins(int64_t bins, int64_t least) {
    if (bins >= least && bins <= MC_MAX_BINS) return MC_OK;
    return mc_fail(MC_ERR_ARGUMENT, "the number of bins must be from %lld to %d, not %lld", (long long)least,
                   MC_MAX_BINS, (long long)bins);
}

/* With no value but NaN, the least is above the most. */
static mc_status find_extremes(const mc_array *a, const mc_tally_request *request, mc_extremes *found) {
    *found = (mc_extremes){INFINITY, -INFINITY};
    if (request->count == 0) return MC_OK;
    return mc_ordering_of(a->view->device)
        ->extremes(a->view->device, a->view->dtype, request->from, request->count, found);
}

/* The count of what belongs nowhere lies just past the end of `counts`. */
static mc_status tally(const mc_array *a, mc_tally_request *request, mc_array *counts) {
    const mc_view *view = a->view;
    void *data = NULL;
    MC_TRY(
        mc_full(&(mc_shape){1, {request->bins + 1}}, &(mc_scalar){MC_INT64}, MC_INT64, view->device, counts));
    MC_TRY(mc_array_writable_data(counts, &data));
    request->counts = data;
    if (request->count > 0)
        MC_TRY(mc_ordering_of(a->view->device)->tally(view->device, view->dtype, request));
    return mc_slice(counts, &(mc_range){0, request->bins, 1}, 1, counts);
}

static mc_status count_values(const mc_array *a, mc_tally_request request, mc_array *counts) {
    mc_extremes found;
    MC_TRY(find_extremes(a, &request, &found));
    if (found.least < 0 || found.most >= MC_MAX_BINS)
        return mc_fail(MC_ERR_ARGUMENT, "values must be from 0 to %d, but the %s holds %.0f", MC_MAX_BINS - 1,
                       mc_show_array(a).text, floor(found.least < 0 ? found.least : found.most));
    request.max = found.most;
    if (found.most >= (double)request.bins) request.bins = (int64_t)found.most + 1;
    MC_TRY(tally(a, &request, counts));
    if (!mc_is_float(a->view->dtype)) return MC_OK;

    uint64_t strays = 0;
    MC_TRY(mc_copy_bytes(MC_CPU, &strays, a->view->device, request.counts + request.bins, sizeof strays));
    if (strays == 0) return MC_OK;
    return mc_fail(MC_ERR_ARGUMENT, "values must be whole numbers, but the %s holds %llu that are not",
                   mc_show_array(a).text, (unsigned long long)strays);
}

mc_status mc_bincount(const mc_array *a, int64_t least_bins, mc_array *out) {
    MC_TRY(mc_array_check(a));
    MC_TRY(check_bins(least_bins, 0));
    mc_tally_request request = {.count = mc_array_size(a), .bins = least_bins};
    mc_array packed = {0}, counts = {0};
    mc_status status = mc_array_unordered(a, &packed, &request.from);
    if (status == MC_OK) status = count_values(a, request, &counts);
    mc_array_release(&packed);
    return mc_array_deliver(status, &counts, out);
}

static mc_dtype edge_dtype(const mc_array *a) {
    return a->view->dtype == MC_FLOAT16 || a->view->dtype == MC_FLOAT32 ? MC_FLOAT32 : MC_FLOAT64;
}

static double as_edge(const mc_array *a, double value) {
    return edge_dtype(a) == MC_FLOAT32 ? (float)value : value;
}

static mc_status choose_range(const mc_array *a, const double *min, const double *max,
                              mc_tally_request *request) {
    mc_extremes found = {INFINITY, -INFINITY};
    if (!min || !max) MC_TRY(find_extremes(a, request, &found));
    if (found.least > found.most) found = (mc_extremes){max ? *max - 1 : 0, min ? *min + 1 : 1};
    request->min = min ? *min : found.least;
    request->max = max ? *max : found.most;
    if ((!min && isinf(request->min)) || (!max && isinf(request->max)))
        return mc_fail(MC_ERR_ARGUMENT, "the %s holds an infinity; give min and max", mc_show_array(a).text);
    if (!isfinite(as_edge(a, request->min)) || !isfinite(as_edge(a, request->max)))
        return mc_fail(MC_ERR_ARGUMENT, "min and max must be finite as %s", mc_dtype_name(edge_dtype(a)));
    if (as_edge(a, request->min) > as_edge(a, request->max))
        return mc_fail(MC_ERR_ARGUMENT, "%s is above %s", min ? "min" : "the least value",
                       max ? "max" : "the greatest value");
    if (as_edge(a, request->min) == as_edge(a, request->max)) {
        request->min -= 0.5;
        request->max += 0.5;
    }
    return MC_OK;
}

/* As float64, whatever they have been rounded to. The request's range is rounded likewise. */
static mc_status make_edges(const mc_array *a, mc_tally_request *request, mc_array *edges) {
    void *data = NULL;
    MC_TRY(mc_empty(&(mc_shape){1, {request->bins + 1}}, MC_FLOAT64, MC_CPU, edges));
    MC_TRY(mc_array_writable_data(edges, &data));
    double *edge = data;
    double scale = isinf(request->max - request->min) ? 2 : 1; /* half of any range is finite */
    double first = request->min / scale, step = (request->max / scale - first) / (double)request->bins;
    for (int64_t n = 0; n < request->bins; n++)
        edge[n] = as_edge(a, fmin((first + (double)n * step) * scale, request->max));
    edge[request->bins] = as_edge(a, request->max);
    request->min = edge[0];
    request->max = edge[request->bins];
    request->bins_per_unit = 1 / step / scale;
    if (a->view->device != MC_CPU) MC_TRY(mc_to_device(edges, a->view->device, edges));
    const void *stored = NULL;
    MC_TRY(mc_array_data(edges, &stored));
    request->edges = stored;
    return MC_OK;
}

mc_status mc_histogram(const mc_array *a, int64_t bins, const double *min, const double *max,
                       mc_array *counts, mc_array *edges) {
    MC_TRY(mc_array_check(a));
    MC_TRY(check_bins(bins, 1));
    mc_tally_request request = {.count = mc_array_size(a), .bins = bins};
    mc_array packed = {0}, new_counts = {0}, new_edges = {0};
    mc_status status = mc_array_unordered(a, &packed, &request.from);
    if (status == MC_OK) status = choose_range(a, min, max, &request);
    if (status == MC_OK) status = make_edges(a, &request, &new_edges);
    if (status == MC_OK) status = tally(a, &request, &new_counts);
    if (status == MC_OK && edge_dtype(a) != MC_FLOAT64)
        status = mc_astype(&new_edges, edge_dtype(a), &new_edges);
    mc_array_release(&packed);
    mc_array_deliver(status, &new_counts, counts);
    return mc_array_deliver(status, &new_edges, edges);
}
