#include "stream/windows.h"

#include "array/value.h"

mc_status mc_view_planes(const mc_array *a, int axis, int64_t first, int64_t count, mc_array *out) {
    mc_layout part = mc_layout_part(&a->view->layout, axis, first, count);
    return mc_array_view(a, &part, out);
}

static int64_t count_of(mc_planes planes) { return planes.end - planes.first; }

/* The last plane never comes alone, since a lattice has at least two. */
static mc_planes planes_around(const mc_stream_plan *plan, mc_planes own) {
    return (mc_planes){MC_MAX(MC_MIN(own.first - plan->planes_behind, plan->planes - 2), 0),
                       MC_MIN(own.end + MC_PLANES_AHEAD, plan->planes)};
}

mc_status mc_window_part(const mc_stream_plan *plan, const mc_window *window, mc_planes own,
                         mc_window *part) {
    *part = (mc_window){own, planes_around(plan, own)};
    return mc_view_planes(&window->samples, plan->setup.order.axis[0], part->held.first - window->held.first,
                          count_of(part->held), &part->samples);
}

static mc_status bring(mc_array *planes, mc_device device) {
    return planes->view->device == device ? MC_OK : mc_to_device(planes, device, planes);
}

static mc_status fill(mc_window *window, int axis, int64_t first, const mc_array *planes) {
    mc_array part = {0};
    mc_status status = mc_view_planes(&window->samples, axis, first - window->held.first,
                                      mc_array_shape(planes)->extent[axis], &part);
    if (status == MC_OK) status = mc_assign(&part, planes);
    mc_array_release(&part);
    return status;
}

/* For a source that gives each plane once: those that two windows share are copied over. */
static mc_status batch_together(mc_windows *windows) {
    const mc_stream_plan *plan = windows->plan;
    const mc_window *last = &windows->current;
    mc_window *window = &windows->next;
    mc_slabs *slabs = windows->slabs;
    int axis = slabs->order.axis[0];
    mc_shape shape = slabs->shape;
    shape.extent[axis] = count_of(window->held);
    MC_TRY(mc_array_allocate(&shape, &slabs->order, slabs->dtype, plan->device, &window->samples));

    mc_array planes = {0};
    mc_status status = MC_OK;
    int64_t next = window->held.first;
    if (last->samples.view) {
        status =
            mc_view_planes(&last->samples, axis, next - last->held.first, last->held.end - next, &planes);
        if (status == MC_OK) status = fill(window, axis, next, &planes);
        next = last->held.end;
    }
    for (; status == MC_OK && next < window->held.end; next += plan->bite_planes) {
        mc_array_release(&planes);
        status = mc_slabs_read(slabs, next, MC_MIN(plan->bite_planes, window->held.end - next), &planes);
        if (status == MC_OK) status = bring(&planes, plan->device);
        if (status == MC_OK) status = fill(window, axis, next, &planes);
    }
    mc_array_release(&planes);
    return status;
}

static mc_status read_next(void *context) {
    mc_windows *windows = context;
    mc_window *window = &windows->next;
    mc_slabs *slabs = windows->slabs;
    if (!slabs->in_any_order) return batch_together(windows);
    MC_TRY(slabs->read(slabs, window->held.first, count_of(window->held), &window->samples));
    return bring(&window->samples, windows->plan->device);
}

/* Blocks that the allocator keeps in a size that is no longer wanted would add to what the process holds. */
static void place_next(mc_windows *windows) {
    const mc_stream_plan *plan = windows->plan;
    mc_window *window = &windows->next;
    int64_t freed = count_of(window->held);
    window->own.first = MC_MAX(windows->current.own.end, windows->wanted.first);
    window->own.end = MC_MIN(window->own.first + plan->slab_planes, windows->wanted.end);
    window->held = planes_around(plan, window->own);
    if (freed && freed != count_of(window->held)) mc_release_cached();
}

/* Two threads must not evaluate parts of one expression. */
static bool may_read_ahead(const mc_windows *windows) {
    const mc_array *mask = windows->plan->mask;
    return !windows->current.samples.view->storage->value->expression &&
           !(mask && mask->view->storage->value->expression);
}

mc_status mc_windows_advance(mc_windows *windows) {
    if (!windows->is_reading) place_next(windows);
    MC_TRY(windows->is_reading ? mc_background_wait(&windows->reader, MC_OK) : read_next(windows));
    mc_window last = windows->current;
    mc_array_release(&last.samples);
    windows->current = windows->next;
    windows->next = last;
    windows->is_reading = mc_windows_remain(windows) && may_read_ahead(windows);
    if (!windows->is_reading) return MC_OK;
    place_next(windows);
    mc_background_start(&windows->reader, read_next, windows);
    return MC_OK;
}

void mc_windows_close(mc_windows *windows) {
    mc_background_wait(&windows->reader, MC_ERR_CANCELLED);
    mc_array_release(&windows->current.samples);
    mc_array_release(&windows->next.samples);
}
