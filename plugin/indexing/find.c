/* The positions of what is not zero: count by chunks, add up, allocate exactly, list. */
#include "core/devices.h"
#include "indexing/axis.h"
#include "indexing/devices.h"

typedef struct {
    mc_array mask, positions;
    mc_buffer counts, starts, host_counts, host_starts;
} workspace;

static mc_status add_up(mc_device device, int64_t chunks, workspace *w, int64_t *total) {
    MC_TRY(mc_buffer_allocate_items(chunks, sizeof(uint16_t), &w->host_counts));
    MC_TRY(mc_buffer_allocate_items(chunks, sizeof(int64_t), &w->host_starts));
    MC_TRY(mc_buffer_allocate(device, (size_t)chunks * sizeof(int64_t), &w->starts));
    uint16_t *counts = w->host_counts.data;
    int64_t *starts = w->host_starts.data;
    MC_TRY(mc_copy_bytes(MC_CPU, counts, device, w->counts.data, (size_t)chunks * sizeof *counts));
    for (int64_t chunk = 0; chunk < chunks; chunk++) {
        starts[chunk] = *total;
        *total += counts[chunk];
    }
    return mc_copy_bytes(device, w->starts.data, MC_CPU, starts, (size_t)chunks * sizeof *starts);
}

static mc_status find(const mc_array *a, int base, workspace *w) {
    mc_device device = a->view->device;
    const mc_indexing_table *passes = mc_indexing_of(device);
    mc_find_request request = {.size = mc_array_size(a), .base = base};
    int64_t chunks = mc_ceil_div(request.size, MC_FIND_CHUNK), total = 0;
    if (chunks > 0) {
        MC_TRY(mc_array_packed(a, MC_BOOL, device, &w->mask, (const void **)&request.mask));
        MC_TRY(mc_buffer_allocate(device, (size_t)chunks * sizeof *request.counts, &w->counts));
        request.counts = w->counts.data;
        MC_TRY(passes->find(device, &request));
        MC_TRY(add_up(device, chunks, w, &total));
    }
    MC_TRY(mc_empty(&(mc_shape){1, {total}}, MC_INT64, device, &w->positions));
    if (total == 0) return MC_OK;
    request.starts = w->starts.data;
    MC_TRY(mc_array_writable_data(&w->positions, (void **)&request.positions));
    return passes->find(device, &request);
}

mc_status mc_find(const mc_array *a, int base, mc_array *out) {
    MC_TRY(mc_array_check(a));
    MC_TRY(mc_base_check(base));
    workspace w = {0};
    mc_status status = mc_deliver(find(a, base, &w), &w.positions, out);
    mc_array_release(&w.mask);
    mc_buffer_free(&w.counts);
    mc_buffer_free(&w.starts);
    mc_buffer_free(&w.host_counts);
    mc_buffer_free(&w.host_starts);
    return status;
}
