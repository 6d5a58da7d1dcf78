/* Views: another layout over the same storage. */
#include "array/lazy.h"

static bool holds(int64_t extent, int64_t index) { return index >= 0 && index < extent; }

static bool range_fits(const mc_range *range, int64_t extent) {
    if (range->step == 0) return holds(extent, range->first);
    if (range->count <= 0) return range->count == 0;
    int64_t last;
    return !__builtin_mul_overflow(range->count - 1, range->step, &last) &&
           !__builtin_add_overflow(range->first, last, &last) && holds(extent, range->first) &&
           holds(extent, last);
}

mc_status mc_slice(const mc_array *a, const mc_range *ranges, int count, mc_array *out) {
    MC_TRY(mc_array_check_alive(a));
    const mc_layout *source = &a->view->layout;
    if (count < 0 || count > source->shape.ndim)
        return mc_fail(MC_ERR_SHAPE, "%d ranges are too many for the %s", count, mc_show_array(a).text);

    mc_layout part = {.offset = source->offset};
    for (int axis = 0; axis < source->shape.ndim; axis++) {
        mc_range range = axis < count ? ranges[axis] : (mc_range){0, source->shape.extent[axis], 1};
        if (!range_fits(&range, source->shape.extent[axis]))
            return mc_fail(MC_ERR_INDEX, "the range from %lld does not fit axis %d of the %s",
                           (long long)range.first, axis, mc_show_array(a).text);
        if (range.step == 0 || range.count > 0) part.offset += range.first * source->strides[axis];
        if (range.step == 0) continue;
        part.shape.extent[part.shape.ndim] = range.count;
        part.strides[part.shape.ndim++] = source->strides[axis] * (range.count > 1 ? range.step : 1);
    }
    return mc_array_view(a, &part, out);
}

mc_status mc_permute(const mc_array *a, const int *axes, mc_array *out) {
    MC_TRY(mc_array_check_alive(a));
    int ndim = mc_array_shape(a)->ndim;
    mc_order order = mc_row_major;
    unsigned used = 0;
    for (int place = 0; place < ndim; place++) {
        if (!holds(ndim, axes[place]) || used >> axes[place] & 1)
            return mc_fail(MC_ERR_ARGUMENT, "each axis of the %s must be named once", mc_show_array(a).text);
        used |= 1U << axes[place];
        order.axis[place] = axes[place];
    }
    mc_layout layout = mc_layout_permuted(&a->view->layout, &order);
    return mc_array_view(a, &layout, out);
}

/* Works where each new axis lies within one evenly strided run of the old ones. */
static bool restride(mc_layout old, const mc_shape *shape, mc_layout *layout) {
    *layout = mc_layout_dense(shape, &mc_row_major);
    layout->offset = old.offset;
    if (mc_shape_size(shape) == 0) return true;

    mc_merge_axes(&old.shape, (int64_t *[]){old.strides}, 1);
    int run = old.shape.ndim - 1;
    int64_t used = 1;
    for (int axis = shape->ndim - 1; axis >= 0; axis--) {
        if (used == old.shape.extent[run] && run > 0) {
            run--;
            used = 1;
        }
        layout->strides[axis] = old.strides[run] * used;
        used *= shape->extent[axis];
        if (old.shape.extent[run] % used != 0) return false;
    }
    return true;
}

mc_status mc_reshape(const mc_array *a, const mc_shape *shape, mc_array *out) {
    MC_TRY(mc_array_check_alive(a));
    MC_TRY(mc_shape_check(shape));
    if (mc_shape_size(shape) != mc_array_size(a))
        return mc_fail(MC_ERR_SHAPE, "the %s has %lld elements, but shape %s has %lld", mc_show_array(a).text,
                       (long long)mc_array_size(a), mc_show_shape(shape).text,
                       (long long)mc_shape_size(shape));
    mc_layout layout;
    /* A view across the rows of a compact field could be read only by expanding it. */
    if (!mc_is_compact(a) && restride(a->view->layout, shape, &layout)) return mc_array_view(a, &layout, out);

    mc_array copy = {0};
    layout = mc_layout_dense(shape, &mc_row_major);
    mc_status status = mc_array_copy_in_order(a, &mc_row_major, a->view->dtype, &copy);
    if (status == MC_OK) {
        copy.view->layout = layout;
        copy.view->readonly = true; /* a write would not reach `a` */
        status = mc_named(&copy, a->view->label, out);
    }
    mc_array_release(&copy);
    return status;
}

mc_status mc_broadcast(const mc_array *a, const mc_shape *shape, mc_array *out) {
    MC_TRY(mc_array_check_alive(a));
    MC_TRY(mc_shape_check(shape));
    mc_layout layout;
    MC_TRY(mc_layout_broadcast(&a->view->layout, shape, &layout));
    MC_TRY(mc_array_view(a, &layout, out));
    out->view->readonly |= mc_layout_distinct(&layout) < mc_shape_size(shape);
    return MC_OK;
}

mc_status mc_bitcast(const mc_array *a, mc_dtype dtype, mc_array *out) {
    MC_TRY(mc_array_check_alive(a));
    MC_TRY(mc_dtype_check(dtype));
    const mc_dtype_info *from = &mc_dtypes[a->view->dtype], *to = &mc_dtypes[dtype];
    if (from->size != to->size) return mc_fail(MC_ERR_TYPE, "%s and %s differ in size", from->name, to->name);
    if (dtype == MC_BOOL && a->view->dtype != MC_BOOL)
        return mc_fail(MC_ERR_TYPE, "not every %s is a bool; use astype", from->name);
    if (dtype != a->view->dtype) MC_TRY(mc_array_check_untracked(a));
    bool would_spoil = a->view->dtype == MC_BOOL && dtype != MC_BOOL;
    MC_TRY(mc_array_view(a, &a->view->layout, out));
    out->view->dtype = dtype;
    out->view->readonly |= would_spoil;
    return MC_OK;
}

mc_status mc_readonly(const mc_array *a, mc_array *out) {
    MC_TRY(mc_array_check_alive(a));
    MC_TRY(mc_array_view(a, &a->view->layout, out));
    out->view->readonly = true;
    return MC_OK;
}
