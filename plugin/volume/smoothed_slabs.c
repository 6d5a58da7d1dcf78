/* Smoothing slab by slab, through a window on the source's planes. */
#include "core/devices.h"
#include "volume/slabs.h"
#include "volume/smooth.h"

enum { LEAST_STEP_BYTES = 1 << 18, SCRATCH_SAMPLES = 1 << 16, SCRATCH_RADII = 18 };

typedef struct {
    mc_slabs slabs, *source;
    mc_smoother smoother;
    int64_t plane_bytes; /* of the source */
    int64_t step;        /* the most planes that are read or smoothed at once */
    int64_t capacity;    /* the planes that fit in the window */
    int64_t first, end;  /* of those that it holds */
    mc_buffer window;
} smoothed_slabs;

static char *plane_at(const smoothed_slabs *from, int64_t plane) {
    return (char *)from->window.data + (plane - from->first) * from->plane_bytes;
}

/* Moves the planes from `first` on to the window's start, in runs that do not overlap their new place. */
static mc_status drop_before(smoothed_slabs *from, int64_t first) {
    mc_device device = from->smoother.device;
    int64_t distance = first - from->first;
    for (int64_t plane = first; plane < from->end; plane += distance)
        MC_TRY(mc_copy_bytes(device, plane_at(from, plane - distance), device, plane_at(from, plane),
                             (size_t)(MC_MIN(distance, from->end - plane) * from->plane_bytes)));
    from->first = first;
    from->end = MC_MAX(from->end, first);
    return MC_OK;
}

static mc_status append(smoothed_slabs *from, int64_t count) {
    mc_array planes = {0}, packed = {0};
    const void *data = NULL;
    mc_status status = mc_slabs_read(from->source, from->end, count, &planes);
    if (status == MC_OK) status = mc_permute(&planes, from->slabs.order.axis, &planes);
    if (status == MC_OK)
        status = mc_array_packed(&planes, from->source->dtype, planes.view->device, &packed, &data);
    if (status == MC_OK)
        status = mc_copy_bytes(from->smoother.device, plane_at(from, from->end), planes.view->device, data,
                               (size_t)(count * from->plane_bytes));
    if (status == MC_OK) from->end += count;
    mc_array_release(&packed);
    mc_array_release(&planes);
    return status;
}

static mc_status smooth_step(smoothed_slabs *from, int64_t first, int64_t count, void *out) {
    int64_t radius = from->smoother.request.radius[0];
    int64_t low = MC_MAX(first - radius, 0),
            end = MC_MIN(first + count + radius, mc_plane_count(from->source));
    if (low < from->first) return mc_fail(MC_ERR_IO, "an earlier read of these slabs failed");
    if (low > from->end || end - from->first > from->capacity) MC_TRY(drop_before(from, low));
    while (from->end < end)
        MC_TRY(append(from, MC_MIN(from->step, end - from->end)));
    return mc_smooth_planes(&from->smoother, first, count, plane_at(from, first), out);
}

static mc_status read_smoothed(mc_slabs *slabs, int64_t first, int64_t count, mc_array *out) {
    smoothed_slabs *from = (smoothed_slabs *)slabs;
    mc_device device = from->smoother.device;
    mc_shape shape = slabs->shape;
    shape.extent[slabs->order.axis[0]] = count;
    mc_array planes = {0};
    MC_TRY(mc_array_allocate(&shape, &slabs->order, slabs->dtype, device, &planes));
    if (from->plane_bytes == 0) return mc_array_deliver(MC_OK, &planes, out);
    void *data = NULL;
    mc_status status = mc_array_writable_data(&planes, &data);
    if (status == MC_OK && !from->window.data)
        status = mc_buffer_allocate(device, (size_t)(from->capacity * from->plane_bytes), &from->window);
    for (int64_t done = 0; status == MC_OK && done < count; done += from->step)
        status = smooth_step(from, first + done, MC_MIN(from->step, count - done),
                             (char *)data + done * mc_plane_bytes(slabs));
    return mc_array_deliver(status, &planes, out);
}

static void close_smoothed(mc_slabs *slabs) {
    smoothed_slabs *from = (smoothed_slabs *)slabs;
    mc_buffer_free(&from->window);
    mc_smoother_release(&from->smoother);
    mc_slabs_close(from->source);
    mc_record_free(from);
}

/* A GPU keeps a step's planes between two axes, and each of the CPU's threads a band of rows. Mending the
 * blur of floats takes two more of the first, or a few more rows. */
static int64_t scratch_bytes(const smoothed_slabs *from, int threads) {
    const mc_smooth_request *request = &from->smoother.request;
    bool may_mend = mc_is_float(from->source->dtype);
    if (from->smoother.device != MC_CPU)
        return (may_mend ? 3 : 1) * from->step * mc_plane_bytes(&from->slabs);
    int64_t rows = mc_ceil_div(SCRATCH_SAMPLES, request->extent[2]) + SCRATCH_RADII * request->radius[1];
    rows = MC_MIN(rows, request->extent[1]);
    if (may_mend) rows += MC_MIN(4 * request->radius[1], rows) + 3;
    return threads * (rows + 3) * request->extent[2] * mc_dtypes[from->slabs.dtype].size;
}

static mc_status start(smoothed_slabs *from, const double sigma[3], mc_device device) {
    const mc_slabs *source = from->source;
    MC_TRY(mc_sigma_check(sigma));
    MC_TRY(mc_device_check(device));
    int threads;
    MC_TRY(mc_get_threads(&threads));
    if (mc_shape_size(&source->shape) == 0) return MC_OK;
    MC_TRY(mc_smoother_plan(&source->shape, &source->order, source->dtype, device, sigma, &from->smoother));
    int64_t radius = from->smoother.request.radius[0], total = mc_plane_count(source);
    from->plane_bytes = mc_plane_bytes(source);
    /* With shorter steps, moving the window would rival the smoothing. */
    from->step = MC_MIN(MC_MAX(mc_ceil_div(LEAST_STEP_BYTES, from->plane_bytes), radius / 2), total);
    from->capacity = MC_MIN(from->step + 2 * radius, total);
    from->slabs.own_bytes =
        source->own_bytes + (from->capacity + from->step) * from->plane_bytes + scratch_bytes(from, threads);
    return MC_OK;
}

mc_status mc_slabs_smoothed(mc_slabs *source, const double sigma[3], mc_device device, mc_slabs **slabs) {
    smoothed_slabs *from = mc_record_allocate(sizeof *from);
    if (!from) {
        mc_slabs_close(source);
        return MC_ERR_MEMORY;
    }
    *from = (smoothed_slabs){{source->shape, mc_blended_dtype(source->dtype), source->order, source->info,
                              .read = read_smoothed, .close = close_smoothed, .ahead = source->ahead},
                             source,
                             {device}};
    from->slabs.info.dtype = from->slabs.dtype;
    return mc_slabs_deliver(start(from, sigma, device), &from->slabs, slabs);
}
