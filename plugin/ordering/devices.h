/* What a back end provides for sorting, scanning and counting. No request is empty. */
#pragma once
#include "core/devices.h"
#include "core/dtype.h"
#include "kernels/common/ordering/ordering.h"
#include "kernels/common/ordering/starts.h"

typedef struct {
    mc_status (*sort)(mc_device device, mc_dtype dtype, const mc_sort_request *request);
    mc_status (*quantile)(mc_device device, mc_dtype dtype, const mc_quantile_request *request);
    mc_status (*distinct)(mc_device device, mc_dtype dtype, const mc_distinct_request *request);
    mc_status (*scan)(mc_device device, mc_dtype dtype, const mc_scan_request *request);
    /* Widens `found`, which is host memory, to cover every value but NaN. */
    mc_status (*extremes)(mc_device device, mc_dtype dtype, const void *data, int64_t count,
                          mc_extremes *found);
    /* Adds to the counts. */
    mc_status (*tally)(mc_device device, mc_dtype dtype, const mc_tally_request *request);
    /* As mc_exclusive_scan, with a total for each list. The CPU has none, as passes serve it. */
    mc_status (*starts)(mc_device device, const mc_size_lists *lists, int64_t *totals);
} mc_ordering_table;
MC_DEVICE_TABLES(ordering)

static inline mc_dtype mc_quantile_dtype(mc_dtype dtype) { return mc_is_float(dtype) ? dtype : MC_FLOAT64; }

static inline mc_dtype mc_cumsum_dtype(mc_dtype dtype) {
    return mc_is_float(dtype) ? dtype : mc_dtypes[dtype].kind == MC_KIND_UNSIGNED ? MC_UINT64 : MC_INT64;
}

/* Running sums, given a request's `from`, `out` (which may be the same) and three extents. */
mc_status mc_scan(mc_device device, mc_dtype dtype, mc_scan_request request);
