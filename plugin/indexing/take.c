/* take and put: one description of the work, run in either direction. */
#include "array/value.h"
#include "core/threads.h"
#include "indexing/axis.h"
#include "indexing/devices.h"
#include "indexing/indices.h"

enum { ELEMENTS_PER_PASS = 1 << 16 /* whose work far outweighs the fixed cost of computing a slice */ };

typedef struct {
    mc_array indexed, indices, plain;
    int axis, base;
    mc_shape shape; /* of the elements that are picked */
} selection;

static void release(selection *s) {
    mc_array_release(&s->indexed);
    mc_array_release(&s->indices);
    mc_array_release(&s->plain);
}

static mc_status select_elements(const mc_array *a, const mc_array *indices, selection *s) {
    const mc_shape *source_shape = mc_array_shape(a);
    if (s->axis != MC_FLAT) MC_TRY(mc_axis_check(s->axis, source_shape->ndim));
    MC_TRY(mc_checked_indices(indices, &(mc_index_range){a, source_shape, s->axis, s->base}, &s->indices));
    s->shape = *mc_array_shape(indices);
    if (s->axis != MC_FLAT) {
        int listed = s->shape.ndim;
        if (source_shape->ndim - 1 + listed > MC_MAX_AXES)
            return mc_fail(MC_ERR_SHAPE, "indices of shape %s into the %s would pick more than %d axes",
                           mc_show_shape(&s->shape).text, mc_show_array(a).text, MC_MAX_AXES);
        memmove(s->shape.extent + s->axis, s->shape.extent, (size_t)listed * sizeof(int64_t));
        for (int axis = 0; axis < source_shape->ndim; axis++)
            if (axis != s->axis)
                s->shape.extent[axis < s->axis ? axis : axis + listed - 1] = source_shape->extent[axis];
        s->shape.ndim += source_shape->ndim - 1;
        MC_TRY(mc_shape_check(&s->shape));
    }
    return mc_array_view(a, &a->view->layout, &s->indexed);
}

static mc_status resolve_flat(selection *s) {
    if (s->axis != MC_FLAT) return MC_OK;
    s->axis = 0;
    return mc_flatten_indexing(&s->indexed, s->base, &s->indices, &s->indexed);
}

static mc_status run(selection *s, mc_transfer_mode mode) {
    const mc_view *view = s->indexed.view;
    mc_transfer request = {.base = s->base,
                           .step = view->layout.strides[s->axis],
                           .count = mc_array_size(&s->indices),
                           .extent = view->layout.shape.extent[s->axis]};
    mc_layout plain, entries = mc_layout_dense(mc_array_shape(&s->indices), &mc_row_major);
    MC_TRY(mc_layout_broadcast(&s->plain.view->layout, &s->shape, &plain));
    for (int axis = 0; axis < s->shape.ndim; axis++) {
        int listed = entries.shape.ndim;
        request.plain_strides[axis] = plain.strides[axis];
        if (axis >= s->axis && axis < s->axis + listed)
            request.entry_strides[axis] = entries.strides[axis - s->axis];
        else
            request.indexed_strides[axis] = view->layout.strides[axis < s->axis ? axis : axis - listed + 1];
    }
    mc_shape shape = s->shape;
    mc_merge_axes(&shape,
                  (int64_t *[]){request.indexed_strides, request.plain_strides, request.entry_strides}, 3);

    MC_TRY(mc_array_data(&s->indices, (const void **)&request.indices));
    MC_TRY(mc_array_data(&s->plain, (const void **)&request.plain));
    MC_TRY(mode == MC_GATHER ? mc_array_data(&s->indexed, (const void **)&request.indexed)
                             : mc_array_writable_data(&s->indexed, &request.indexed));
    if (mode != MC_GATHER) MC_TRY(mc_begin_write());
    mc_status status =
        mc_indexing_of(view->device)->transfer(view->device, mode, view->dtype, &shape, &request);
    if (mode != MC_GATHER) mc_end_write();
    return status;
}

/* Evaluating it in place would store more than it shows, or expand a compact field. */
static bool is_better_copied(const mc_array *a) {
    const mc_value *value = a->view->storage->value;
    return mc_value_is_compact(value) || (value->expression && mc_array_size(a) < value->count);
}

/* A few slices of a large lazy array are computed by themselves: the whole may not even fit in memory. */
static bool is_better_sliced(const selection *s) {
    int64_t share = mc_layout_distinct(&s->indexed.view->layout) / 8;
    return s->axis != MC_FLAT && s->indexed.view->storage->value->expression &&
           mc_shape_size(&s->shape) <= share && mc_array_size(&s->indices) <= share / ELEMENTS_PER_PASS;
}

static mc_status take_slices(selection *s) {
    mc_shape listed = *mc_array_shape(&s->indexed);
    listed.extent[s->axis] = mc_array_size(&s->indices);
    mc_array host = {0}, results = {0}, slice = {0};
    const int64_t *indices = NULL;
    mc_status status = mc_array_packed(&s->indices, MC_INT64, MC_CPU, &host, (const void **)&indices);
    if (status == MC_OK) status = mc_reshape(&s->plain, &listed, &results);
    for (int64_t n = 0; status == MC_OK && n < listed.extent[s->axis]; n++) {
        status = mc_narrow(&s->indexed, s->axis, indices[n] - s->base, 1, &slice);
        if (status == MC_OK) status = mc_assign_along(&results, s->axis, n, 1, &slice);
    }
    mc_array_release(&host);
    mc_array_release(&results);
    mc_array_release(&slice);
    return status;
}

static mc_status take(const mc_array *a, const mc_array *indices, selection *s) {
    MC_TRY(mc_array_check(a));
    MC_TRY(select_elements(a, indices, s));
    MC_TRY(mc_empty(&s->shape, a->view->dtype, a->view->device, &s->plain));
    if (mc_shape_size(&s->shape) == 0) return MC_OK;
    if (is_better_sliced(s)) return take_slices(s);
    if (is_better_copied(a)) MC_TRY(mc_copy(a, &s->indexed));
    MC_TRY(resolve_flat(s));
    return run(s, MC_GATHER);
}

mc_status mc_take(const mc_array *a, const mc_array *indices, int axis, int base, mc_array *out) {
    selection s = {.axis = axis, .base = base};
    mc_status status = mc_array_deliver(take(a, indices, &s), &s.plain, out);
    release(&s);
    return status;
}

/* Two pinned storages may be the same memory. */
static bool may_overlap(const mc_array *a, const mc_array *b) {
    const mc_storage *first = a->view->storage, *second = b->view->storage;
    return first == second || (first->pinned && second->pinned);
}

static mc_status put(mc_array *a, const mc_array *indices, const mc_array *values, bool add, selection *s) {
    MC_TRY(mc_array_check_writable(a));
    MC_TRY(mc_array_check(values));
    MC_TRY(mc_array_check_same_device(a, values));
    MC_TRY(select_elements(a, indices, s));
    mc_layout spread;
    if (mc_layout_broadcast(&values->view->layout, &s->shape, &spread) != MC_OK)
        return mc_fail(MC_ERR_SHAPE, "values of shape %s do not broadcast to the %s picked from the %s",
                       mc_show_shape(mc_array_shape(values)).text, mc_show_shape(&s->shape).text,
                       mc_show_array(a).text);
    if (mc_shape_size(&s->shape) == 0) return MC_OK;

    mc_dtype dtype = a->view->dtype;
    if (values->view->dtype != dtype || may_overlap(a, values) || is_better_copied(values))
        MC_TRY(mc_astype(values, dtype, &s->plain));
    else
        MC_TRY(mc_array_view(values, &values->view->layout, &s->plain));
    if (may_overlap(a, &s->indices)) MC_TRY(mc_copy(&s->indices, &s->indices));
    MC_TRY(resolve_flat(s));
    return run(s, add ? MC_SCATTER_ADD : MC_SCATTER);
}

mc_status mc_put(mc_array *a, const mc_array *indices, int axis, int base, const mc_array *values, bool add) {
    selection s = {.axis = axis, .base = base};
    mc_status status = put(a, indices, values, add, &s);
    release(&s);
    return status;
}
