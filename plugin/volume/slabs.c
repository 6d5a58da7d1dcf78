/* What all slabs share, and the slabs of an array. */
#include "volume/slabs.h"

#include "array/devices.h"
#include "array/evaluate.h"
#include "volume/field.h"

void mc_slabs_close(mc_slabs *slabs) {
    if (slabs) slabs->close(slabs);
}

void mc_slabs_describe(const mc_slabs *slabs, mc_slabs_info *info) {
    *info = (mc_slabs_info){slabs->info, slabs->order.axis[0], slabs->own_bytes};
}

void mc_slabs_allow(mc_slabs *slabs, int64_t bytes) {
    if (slabs->ahead) slabs->ahead->allowed_bytes = MC_MIN(MC_MAX(bytes, 0), slabs->ahead->useful_bytes);
}

static bool is_lazy(const mc_array *a) { return a->view->storage->value->expression != NULL; }

/* Unlike evaluation, this never decides that a field which is read often is better stored whole. */
static mc_status store(const mc_order *order, mc_array *planes) {
    const mc_view *view = planes->view;
    mc_array stored = {0};
    MC_TRY(mc_array_allocate(&view->layout.shape, order, view->dtype, view->device, &stored));
    mc_target target;
    memcpy(target.strides, mc_layout_permuted(&stored.view->layout, order).strides, sizeof target.strides);
    mc_program program = {0};
    mc_status status = mc_array_writable_data(&stored, &target.data);
    if (status == MC_OK) status = mc_plan_array(planes, order, view->dtype, MC_STAY_LAZY, &program);
    if (status == MC_OK) status = mc_array_of(view->device)->map(&program, &target);
    mc_program_free(&program);
    return mc_array_deliver(status, &stored, planes);
}

mc_status mc_slabs_read(mc_slabs *slabs, int64_t first, int64_t count, mc_array *out) {
    int64_t total = mc_plane_count(slabs);
    if (first < slabs->next || count < 1 || count > total - first)
        return mc_fail(MC_ERR_INDEX, "%lld planes after the first %lld are not among the last %lld of %lld",
                       (long long)count, (long long)first, (long long)(total - slabs->next),
                       (long long)total);
    mc_array planes = {0};
    mc_status status = slabs->read(slabs, first, count, &planes);
    if (status == MC_OK && is_lazy(&planes)) status = store(&slabs->order, &planes);
    if (status == MC_OK && !slabs->in_any_order) slabs->next = first + count;
    return mc_array_deliver(status, &planes, out);
}

typedef struct {
    mc_slabs slabs;
    mc_array samples;
} array_slabs;

static mc_status read_array(mc_slabs *slabs, int64_t first, int64_t count, mc_array *out) {
    const mc_array *samples = &((array_slabs *)slabs)->samples;
    mc_layout layout = mc_layout_part(&samples->view->layout, slabs->order.axis[0], first, count);
    mc_array planes = {0};
    mc_status status = mc_array_view(samples, &layout, &planes);
    /* Evaluating a mere view would store the whole field. */
    if (status == MC_OK && is_lazy(samples))
        status = mc_array_copy_in_order(&planes, &slabs->order, slabs->dtype, &planes);
    return mc_array_deliver(status, &planes, out);
}

static void close_array(mc_slabs *slabs) {
    mc_array_release(&((array_slabs *)slabs)->samples);
    mc_record_free(slabs);
}

mc_status mc_slabs_of_array(const mc_array *a, const mc_volume_info *info, mc_slabs **slabs) {
    static const mc_volume_info bare = {"array", .count = 1,
                                        .affine = {{{1, 0, 0, 0}, {0, 1, 0, 0}, {0, 0, 1, 0}}}};
    MC_TRY(mc_field_check(a));
    const mc_view *view = a->view;
    array_slabs *made = mc_record_allocate(sizeof *made);
    if (!made) return MC_ERR_MEMORY;
    *made =
        (array_slabs){{view->layout.shape, view->dtype, mc_layout_order(&view->layout), info ? *info : bare,
                       .in_any_order = true, .read = read_array, .close = close_array}};
    made->slabs.info.dtype = view->dtype;
    memcpy(made->slabs.info.extent, view->layout.shape.extent, sizeof made->slabs.info.extent);
    return mc_slabs_deliver(mc_snapshot(a, &made->samples), &made->slabs, slabs);
}
