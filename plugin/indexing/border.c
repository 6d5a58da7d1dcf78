/* pad and roll: what lies beyond an array's ends. */
#include "indexing/axis.h"

static int64_t floored_remainder(int64_t number, int64_t period) {
    int64_t remainder = number % period;
    return remainder < 0 ? remainder + period : remainder;
}

/* The element that a place outside an axis repeats. */
static int64_t source_of(int64_t place, int64_t extent, mc_pad_mode mode) {
    if (mode == MC_PAD_EDGE || extent == 1) return place < 0 ? 0 : extent - 1;
    if (mode == MC_PAD_WRAP) return floored_remainder(place, extent);
    int64_t repeats_end = mode == MC_PAD_SYMMETRIC, period = 2 * (extent - 1 + repeats_end);
    int64_t phase = floored_remainder(place, period);
    return phase < extent ? phase : period - repeats_end - phase;
}

/* What lies at `count` places from `first`, which are outside `inner` along `axis`. */
static mc_status border_of(const mc_array *inner, const mc_padding *padding, int axis, int64_t first,
                           int64_t count, mc_array *out) {
    const mc_view *view = inner->view;
    if (padding->mode == MC_PAD_CONSTANT)
        return mc_full(&(mc_shape){0}, &padding->value, view->dtype, view->device, out);
    int64_t *sources;
    MC_TRY(mc_empty(&(mc_shape){1, {count}}, MC_INT64, MC_CPU, out));
    MC_TRY(mc_array_writable_data(out, (void **)&sources));
    for (int64_t n = 0; n < count; n++)
        sources[n] = source_of(first + n, view->layout.shape.extent[axis], padding->mode);
    if (view->device != MC_CPU) MC_TRY(mc_to_device(out, view->device, out));
    return mc_take(inner, out, axis, 0, out);
}

/* Widens the view `inner` by its borders along `axis`, and fills them. */
static mc_status grow(mc_array *inner, const mc_padding *padding, int axis) {
    int64_t extent = mc_array_shape(inner)->extent[axis];
    int64_t firsts[] = {-padding->before[axis], extent},
            counts[] = {padding->before[axis], padding->after[axis]};
    mc_array border = {0};
    mc_status status = MC_OK;
    for (int side = 0; status == MC_OK && side < 2; side++) {
        if (counts[side] == 0) continue;
        status = border_of(inner, padding, axis, firsts[side], counts[side], &border);
        if (status == MC_OK) status = mc_assign_along(inner, axis, firsts[side], counts[side], &border);
    }
    mc_array_release(&border);
    return status == MC_OK ? mc_narrow(inner, axis, firsts[0], counts[0] + extent + counts[1], inner)
                           : status;
}

static mc_status fill(const mc_array *a, const mc_padding *padding, const mc_array *padded) {
    if (mc_array_size(padded) == 0) return MC_OK;
    if (mc_array_size(a) == 0) {
        mc_array target = *padded, constant = {0};
        mc_status status = border_of(a, padding, 0, 0, 0, &constant);
        if (status == MC_OK) status = mc_assign(&target, &constant);
        mc_array_release(&constant);
        return status;
    }
    mc_layout middle = padded->view->layout;
    middle.shape = *mc_array_shape(a);
    for (int axis = 0; axis < middle.shape.ndim; axis++)
        middle.offset += padding->before[axis] * middle.strides[axis];
    mc_array inner = {0};
    MC_TRY(mc_array_view(padded, &middle, &inner));
    mc_status status = mc_assign(&inner, a);
    for (int axis = 0; status == MC_OK && axis < middle.shape.ndim; axis++)
        status = grow(&inner, padding, axis);
    mc_array_release(&inner);
    return status;
}

mc_status mc_pad(const mc_array *a, const mc_padding *padding, mc_array *out) {
    MC_TRY(mc_array_check(a));
    if ((unsigned)padding->mode > MC_PAD_WRAP)
        return mc_fail(MC_ERR_ARGUMENT, "unknown mode of padding %d", (int)padding->mode);
    mc_shape shape = *mc_array_shape(a);
    for (int axis = 0; axis < shape.ndim; axis++) {
        int64_t before = padding->before[axis], after = padding->after[axis], *extent = &shape.extent[axis];
        if (before < 0 || after < 0) return mc_fail(MC_ERR_ARGUMENT, "a width must not be negative");
        if (*extent == 0 && (before || after) && padding->mode != MC_PAD_CONSTANT)
            return mc_fail(MC_ERR_SHAPE, "an empty axis of the %s can be padded only with a constant",
                           mc_show_array(a).text);
        if (__builtin_add_overflow(*extent, before, extent) || __builtin_add_overflow(*extent, after, extent))
            return mc_fail(MC_ERR_SHAPE, "the padding is too wide");
    }
    mc_order order = mc_layout_order(&a->view->layout);
    mc_array padded = {0};
    MC_TRY(mc_array_allocate(&shape, &order, a->view->dtype, a->view->device, &padded));
    return mc_array_deliver(fill(a, padding, &padded), &padded, out);
}

static mc_status roll(const mc_array *a, int64_t shift, int axis, mc_array *rolled) {
    const mc_view *view = a->view;
    mc_order order = mc_layout_order(&view->layout);
    MC_TRY(mc_array_allocate(&view->layout.shape, &order, view->dtype, view->device, rolled));
    if (mc_array_size(a) == 0) return MC_OK;
    int64_t extent = view->layout.shape.extent[axis];
    int64_t wrapped = floored_remainder(shift, extent), rest = extent - wrapped;
    mc_array part = {0};
    mc_status status = mc_narrow(a, axis, 0, rest, &part);
    if (status == MC_OK) status = mc_assign_along(rolled, axis, wrapped, rest, &part);
    if (status == MC_OK) status = mc_narrow(a, axis, rest, wrapped, &part);
    if (status == MC_OK) status = mc_assign_along(rolled, axis, 0, wrapped, &part);
    mc_array_release(&part);
    return status;
}

mc_status mc_roll(const mc_array *a, int64_t shift, int axis, mc_array *out) {
    MC_TRY(mc_array_check(a));
    mc_array flat = {0}, rolled = {0};
    if (axis != MC_FLAT) {
        MC_TRY(mc_axis_check(axis, mc_array_shape(a)->ndim));
        return mc_array_deliver(roll(a, shift, axis, &rolled), &rolled, out);
    }
    mc_status status = mc_reshape(a, &(mc_shape){1, {mc_array_size(a)}}, &flat);
    if (status == MC_OK) status = roll(&flat, shift, 0, &rolled);
    if (status == MC_OK) status = mc_reshape(&rolled, mc_array_shape(a), &rolled);
    mc_array_release(&flat);
    return mc_array_deliver(status, &rolled, out);
}
