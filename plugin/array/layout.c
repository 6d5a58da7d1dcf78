#include "array/layout.h"

#include <stdio.h>
#include <stdlib.h>

const mc_order mc_row_major = {{0, 1, 2, 3, 4, 5, 6, 7}};

mc_shape_text mc_show_shape(const mc_shape *shape) {
    mc_shape_text shown = {"{"};
    size_t length = 1;
    for (int axis = 0; axis < shape->ndim; axis++)
        length += (size_t)snprintf(shown.text + length, sizeof shown.text - length, axis ? ", %lld" : "%lld",
                                   (long long)shape->extent[axis]);
    shown.text[length] = '}';
    return shown;
}

mc_status mc_shape_check(const mc_shape *shape) {
    if (shape->ndim < 0 || shape->ndim > MC_MAX_AXES)
        return mc_fail(MC_ERR_SHAPE, "an array has 0 to %d axes, not %d", MC_MAX_AXES, shape->ndim);
    int64_t bytes = sizeof(mc_element);
    for (int axis = 0; axis < shape->ndim; axis++) {
        if (shape->extent[axis] < 0)
            return mc_fail(MC_ERR_SHAPE, "shape %s has a negative extent", mc_show_shape(shape).text);
        if (__builtin_mul_overflow(bytes, MC_MAX(shape->extent[axis], 1), &bytes))
            return mc_fail(MC_ERR_SHAPE, "shape %s is too large: an array has fewer than 2^60 elements",
                           mc_show_shape(shape).text);
    }
    return MC_OK;
}

int64_t mc_shape_size(const mc_shape *shape) {
    int64_t size = 1;
    for (int axis = 0; axis < shape->ndim; axis++)
        size *= shape->extent[axis];
    return size;
}

bool mc_shape_equal(const mc_shape *a, const mc_shape *b) {
    bool is_equal = a->ndim == b->ndim;
    for (int axis = 0; is_equal && axis < a->ndim; axis++)
        is_equal = a->extent[axis] == b->extent[axis];
    return is_equal;
}

static int64_t extent_from_end(const mc_shape *shape, int back) {
    return back <= shape->ndim ? shape->extent[shape->ndim - back] : 1;
}

mc_status mc_shape_join(mc_shape *shape, const mc_shape *other) {
    mc_shape joined = {MC_MAX(shape->ndim, other->ndim)};
    for (int back = 1; back <= joined.ndim; back++) {
        int64_t a = extent_from_end(shape, back), b = extent_from_end(other, back);
        if (a != b && a != 1 && b != 1)
            return mc_fail(MC_ERR_SHAPE, "shapes %s and %s do not broadcast", mc_show_shape(shape).text,
                           mc_show_shape(other).text);
        joined.extent[joined.ndim - back] = a == 1 ? b : a;
    }
    MC_TRY(mc_shape_check(&joined));
    *shape = joined;
    return MC_OK;
}

mc_layout mc_layout_dense(const mc_shape *shape, const mc_order *order) {
    mc_layout layout = {*shape};
    int64_t stride = 1;
    for (int place = shape->ndim - 1; place >= 0; place--) {
        layout.strides[order->axis[place]] = stride;
        stride *= MC_MAX(shape->extent[order->axis[place]], 1);
    }
    return layout;
}

static bool moves(const mc_layout *layout, int axis) {
    return layout->shape.extent[axis] > 1 && layout->strides[axis] != 0;
}

mc_order mc_layout_order(const mc_layout *layout) {
    mc_order order = mc_row_major;
    int places[MC_MAX_AXES], count = 0;
    for (int axis = 0; axis < layout->shape.ndim; axis++) {
        if (!moves(layout, axis)) continue;
        int at = count;
        places[count++] = axis;
        for (; at > 0 && llabs(layout->strides[order.axis[places[at - 1]]]) < llabs(layout->strides[axis]);
             at--)
            order.axis[places[at]] = order.axis[places[at - 1]];
        order.axis[places[at]] = axis;
    }
    return order;
}

mc_layout mc_layout_permuted(const mc_layout *layout, const mc_order *order) {
    mc_layout permuted = *layout;
    for (int place = 0; place < layout->shape.ndim; place++) {
        permuted.shape.extent[place] = layout->shape.extent[order->axis[place]];
        permuted.strides[place] = layout->strides[order->axis[place]];
    }
    return permuted;
}

bool mc_layout_is_row_major(const mc_layout *layout) {
    int64_t stride = 1;
    for (int axis = layout->shape.ndim - 1; axis >= 0; axis--) {
        if (layout->shape.extent[axis] > 1 && layout->strides[axis] != stride)
            return mc_shape_size(&layout->shape) == 0;
        stride *= layout->shape.extent[axis];
    }
    return true;
}

bool mc_layout_is_dense(const mc_layout *layout) {
    mc_order order = mc_layout_order(layout);
    mc_layout sorted = mc_layout_permuted(layout, &order);
    return mc_layout_is_row_major(&sorted);
}

int64_t mc_layout_distinct(const mc_layout *layout) {
    int64_t count = 1;
    for (int axis = 0; axis < layout->shape.ndim; axis++)
        count *= layout->strides[axis] ? layout->shape.extent[axis] : MC_MIN(layout->shape.extent[axis], 1);
    return count;
}

mc_status mc_layout_broadcast(const mc_layout *layout, const mc_shape *shape, mc_layout *out) {
    mc_layout wide = {*shape, .offset = layout->offset};
    for (int back = 1; back <= layout->shape.ndim; back++) {
        int64_t extent = extent_from_end(&layout->shape, back);
        if (back > shape->ndim || (extent != 1 && extent != extent_from_end(shape, back)))
            return mc_fail(MC_ERR_SHAPE, "shape %s does not broadcast to %s",
                           mc_show_shape(&layout->shape).text, mc_show_shape(shape).text);
        if (extent != 1) wide.strides[shape->ndim - back] = layout->strides[layout->shape.ndim - back];
    }
    *out = wide;
    return MC_OK;
}

int64_t mc_reach(const mc_shape *shape, const int64_t *strides) {
    int64_t reach = 0;
    for (int axis = 0; axis < shape->ndim; axis++)
        reach += llabs(strides[axis]) * (shape->extent[axis] - 1);
    return reach;
}

void mc_merge_axes(mc_shape *shape, int64_t *const *strides, int count) {
    int kept = 0;
    for (int axis = 0; axis < shape->ndim; axis++) {
        int64_t extent = shape->extent[axis];
        if (extent == 1) continue;
        bool even = kept > 0;
        for (int list = 0; even && list < count; list++)
            even = strides[list][kept - 1] == strides[list][axis] * extent;
        if (even)
            shape->extent[kept - 1] *= extent;
        else
            shape->extent[kept++] = extent;
        for (int list = 0; list < count; list++)
            strides[list][kept - 1] = strides[list][axis];
    }
    if (kept == 0) {
        shape->extent[kept++] = 1;
        for (int list = 0; list < count; list++)
            strides[list][0] = 1;
    }
    shape->ndim = kept;
}
