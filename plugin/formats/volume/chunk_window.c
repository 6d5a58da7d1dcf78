#include "formats/volume/chunk_window.h"

#include "core/threads.h"
#include "formats/volume/common/chunks.h"

enum { SHARE_OF_LANES = 4 }; /* of the memory, when it is short */

mc_status mc_chunk_window_start(mc_chunk_window *window, const mc_description *file, const mc_layout *part,
                                mc_slabs *slabs) {
    int lanes;
    MC_TRY(mc_get_threads(&lanes));
    if (file->chunks.most_lanes) lanes = MC_MIN(lanes, file->chunks.most_lanes);
    int64_t planes = mc_ample_planes(file, part, slabs->order.axis[0], lanes);
    int64_t plane_bytes = MC_MIN(planes * mc_plane_bytes(slabs), INT64_MAX / 2);
    *window = (mc_chunk_window){
        {plane_bytes + (lanes - 1) * file->chunks.lane_bytes}, .ample_planes = planes, .most_lanes = lanes};
    slabs->own_bytes = file->chunks.lane_bytes;
    slabs->ahead = &window->memory;
    return MC_OK;
}

/* Gives how many planes it may hold. */
static int64_t share_memory(const mc_chunk_window *window, mc_chunk_grid *grid, int64_t plane_bytes) {
    int64_t allowed = window->memory.allowed_bytes;
    int64_t for_lanes = MC_MAX(allowed / SHARE_OF_LANES, allowed - window->ample_planes * plane_bytes);
    grid->most_lanes = (int)MC_MIN(1 + for_lanes / grid->lane_bytes, window->most_lanes);
    return MC_MIN((allowed - (grid->most_lanes - 1) * grid->lane_bytes) / plane_bytes, window->ample_planes);
}

static mc_status decode(const mc_description *file, const mc_layout *part, int axis, int64_t first,
                        int64_t count, void *out) {
    mc_layout planes = mc_layout_part(part, axis, first, count);
    mc_status status = mc_gather_chunks(file, &planes, out);
    return status == MC_OK ? MC_OK : mc_check_sources(&file->sources, status);
}

mc_status mc_chunk_window_read(mc_chunk_window *window, mc_description *file, const mc_layout *part,
                               const mc_slabs *slabs, int64_t first, int64_t count, mc_array *out) {
    int axis = slabs->order.axis[0];
    int64_t plane_bytes = mc_plane_bytes(slabs), most = share_memory(window, &file->chunks, plane_bytes);
    mc_layout wanted = mc_layout_part(part, axis, first, count);
    mc_order order = mc_layout_order(&wanted);
    void *values;
    MC_TRY(mc_array_allocate(&wanted.shape, &order, slabs->dtype, MC_CPU, out));
    MC_TRY(mc_array_writable_data(out, &values));
    for (int64_t next = first, end = first + count, taken; next < end; next += taken) {
        char *to = (char *)values + (next - first) * plane_bytes;
        if (next < window->first || next >= window->end) {
            if (most <= end - next) {
                taken = most ? mc_planes_to_border(file, part, axis, next, end - next) : end - next;
                MC_TRY(decode(file, part, axis, next, taken, to));
                continue;
            }
            int64_t ahead = mc_planes_to_border(file, part, axis, next, most);
            window->first = window->end = next;
            MC_TRY(mc_buffer_reserve(&window->planes, most * plane_bytes));
            MC_TRY(decode(file, part, axis, next, ahead, window->planes.data));
            window->end += ahead;
        }
        taken = MC_MIN(end, window->end) - next;
        memcpy(to, (char *)window->planes.data + (next - window->first) * plane_bytes, taken * plane_bytes);
    }
    return MC_OK;
}
