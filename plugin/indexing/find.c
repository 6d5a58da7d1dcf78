/* The positions of what is not zero: count by chunks, add up, allocate exactly, list. */
#include "indexing/find.h"

#include "indexing/axis.h"

static mc_status add_up(mc_scratch *host, mc_device device, const uint16_t *device_counts, int64_t chunks,
                        int64_t *device_starts, int64_t *total) {
    uint16_t *counts = NULL;
    int64_t *starts = NULL;
    MC_TAKE(host, chunks, counts);
    MC_TAKE(host, chunks, starts);
    MC_TRY(mc_copy_bytes(MC_CPU, counts, device, device_counts, (size_t)chunks * sizeof *counts));
    for (int64_t chunk = 0; chunk < chunks; chunk++) {
        starts[chunk] = *total;
        *total += counts[chunk];
    }
    return mc_copy_bytes(device, device_starts, MC_CPU, starts, (size_t)chunks * sizeof *starts);
}

mc_status mc_count_marks(mc_scratch *scratch, mc_find_request *request, int64_t *total) {
    int64_t chunks = mc_ceil_div(request->size, MC_FIND_CHUNK), *starts = NULL;
    *total = 0;
    if (chunks == 0) return MC_OK;
    MC_TAKE(scratch, chunks, request->counts);
    MC_TAKE(scratch, chunks, starts);
    request->starts = starts;
    MC_TRY(mc_indexing_of(scratch->device)->find(scratch->device, request));
    mc_scratch host = {MC_CPU};
    return mc_scratch_end(&host, add_up(&host, scratch->device, request->counts, chunks, starts, total));
}

static mc_status find(mc_scratch *scratch, const mc_array *a, int base, mc_array *mask, mc_array *positions) {
    mc_device device = scratch->device;
    mc_find_request request = {.size = mc_array_size(a), .base = base};
    int64_t total = 0;
    if (request.size > 0) MC_TRY(mc_array_packed(a, MC_BOOL, device, mask, (const void **)&request.mask));
    MC_TRY(mc_count_marks(scratch, &request, &total));
    MC_TRY(mc_empty(&(mc_shape){1, {total}}, MC_INT64, device, positions));
    if (total == 0) return MC_OK;
    MC_TRY(mc_array_writable_data(positions, &request.positions));
    return mc_indexing_of(device)->find(device, &request);
}

mc_status mc_find(const mc_array *a, int base, mc_array *out) {
    MC_TRY(mc_array_check(a));
    MC_TRY(mc_base_check(base));
    mc_scratch scratch = {a->view->device};
    mc_array mask = {0}, positions = {0};
    mc_status status = mc_scratch_end(&scratch, find(&scratch, a, base, &mask, &positions));
    mc_array_release(&mask);
    return mc_array_deliver(status, &positions, out);
}
