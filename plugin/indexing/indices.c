#include "indexing/indices.h"

#include "array/apply.h"
#include "indexing/axis.h"
#include "indexing/devices.h"

#include <stdio.h>

typedef struct {
    char text[48];
} index_text;

/* Prints no float, because the host's locale would pick its decimal point. */
static index_text show_index(const mc_scalar *index) {
    index_text shown;
    double size = fabs(index->f);
    const char *sign = index->f < 0 ? "-" : "";
    if (index->dtype == MC_INT64)
        snprintf(shown.text, sizeof shown.text, "%lld", (long long)index->i);
    else if (index->dtype == MC_UINT64)
        snprintf(shown.text, sizeof shown.text, "%llu", (unsigned long long)index->u);
    else if (size == floor(size) || isnan(size))
        snprintf(shown.text, sizeof shown.text, size < 1e19 ? "%s%.0f" : "%s%.0e", sign, size);
    else {
        int end = snprintf(shown.text, sizeof shown.text, "%s%.0f.%06.0f", sign, floor(size),
                           fmax(1, fmin(999999, round((size - floor(size)) * 1e6))));
        while (shown.text[end - 1] == '0')
            shown.text[--end] = '\0';
    }
    return shown;
}

static mc_status refuse(const mc_array *indices, int64_t entry, const mc_index_range *range) {
    const mc_shape *shape = mc_array_shape(indices);
    int64_t at[MC_MAX_AXES];
    for (int axis = shape->ndim - 1; axis >= 0; entry /= shape->extent[axis--])
        at[axis] = entry % shape->extent[axis];
    mc_scalar index;
    MC_TRY(mc_get(indices, at, &index));

    bool is_whole = index.dtype != MC_FLOAT64 || index.f == floor(index.f);
    char place[32] = "as a flat position in";
    if (range->axis != MC_FLAT) snprintf(place, sizeof place, "on axis %d of", range->axis + range->base);
    return mc_fail(MC_ERR_INDEX, "index %s is %s, %s %s%s", show_index(&index).text,
                   is_whole ? "out of range" : "not a whole number", place, range->array ? "the " : "shape ",
                   range->array ? mc_show_array(range->array).text : mc_show_shape(range->shape).text);
}

mc_status mc_checked_indices(const mc_array *indices, const mc_index_range *range, mc_array *out) {
    MC_TRY(mc_array_check(indices));
    MC_TRY(mc_base_check(range->base));
    if (range->array) MC_TRY(mc_array_check_same_device(range->array, indices));
    if (indices->view->dtype == MC_BOOL)
        return mc_fail(MC_ERR_TYPE, "indices cannot be bool; `find` gives the positions of a mask");

    mc_device device = indices->view->device;
    mc_index_check check = {
        .count = mc_array_size(indices),
        .base = range->base,
        .extent = range->axis == MC_FLAT ? mc_shape_size(range->shape) : range->shape->extent[range->axis],
        .is_float = mc_is_float(indices->view->dtype),
    };
    mc_array packed = {0};
    int64_t first_bad = check.count;
    mc_status status =
        mc_array_packed(indices, check.is_float ? MC_FLOAT64 : MC_INT64, device, &packed, &check.indices);
    if (status == MC_OK && check.count > 0)
        status = mc_indexing_of(device)->check(device, &check, &first_bad);
    if (status == MC_OK && first_bad < check.count) status = refuse(indices, first_bad, range);
    if (status == MC_OK) status = mc_array_packed(&packed, MC_INT64, device, &packed, &check.indices);
    return mc_array_deliver(status, &packed, out);
}

static mc_status with_integer(mc_op op, const mc_array *a, int64_t integer, mc_array *out) {
    return mc_apply(op, (mc_argument[]){{a}, {NULL, mc_integer(integer)}}, 2, out);
}

/* The coordinate from 0 along one axis. */
static mc_status coordinate(const mc_array *positions, int base, const mc_shape *shape, int axis,
                            mc_array *out) {
    mc_layout dense = mc_layout_dense(shape, &mc_row_major);
    MC_TRY(with_integer(MC_OP_SUB, positions, base, out));
    if (axis < shape->ndim - 1) MC_TRY(with_integer(MC_OP_TRUNCDIV, out, dense.strides[axis], out));
    return axis > 0 ? with_integer(MC_OP_FMOD, out, shape->extent[axis], out) : MC_OK;
}

mc_status mc_unravel_index(const mc_array *positions, const mc_shape *shape, int base, mc_array *out) {
    MC_TRY(mc_shape_check(shape));
    mc_array checked = {0}, results[MC_MAX_AXES] = {0};
    mc_status status = mc_checked_indices(positions, &(mc_index_range){NULL, shape, MC_FLAT, base}, &checked);
    for (int axis = 0; status == MC_OK && axis < shape->ndim; axis++) {
        status = coordinate(&checked, base, shape, axis, &results[axis]);
        if (status == MC_OK) status = with_integer(MC_OP_ADD, &results[axis], base, &results[axis]);
    }
    for (int axis = 0; axis < shape->ndim; axis++)
        mc_array_deliver(status, &results[axis], &out[axis]);
    mc_array_release(&checked);
    return status;
}

mc_status mc_flatten_indexing(const mc_array *a, int base, mc_array *indices, mc_array *line) {
    mc_layout layout = a->view->layout;
    mc_merge_axes(&layout.shape, (int64_t *[]){layout.strides}, 1);
    if (layout.shape.ndim == 1) return mc_array_view(a, &layout, line);

    int64_t lowest = 0, highest = 0;
    for (int axis = 0; axis < layout.shape.ndim; axis++)
        *(layout.strides[axis] < 0 ? &lowest : &highest) +=
            layout.strides[axis] * (layout.shape.extent[axis] - 1);
    MC_TRY(mc_array_view(a, &(mc_layout){{1, {highest - lowest + 1}}, {1}, layout.offset + lowest}, line));

    mc_array sum = {0}, term = {0};
    mc_scalar first = mc_integer(base - lowest);
    mc_status status = mc_full(&(mc_shape){0}, &first, MC_INT64, a->view->device, &sum);
    for (int axis = 0; status == MC_OK && axis < layout.shape.ndim; axis++) {
        status = coordinate(indices, base, &layout.shape, axis, &term);
        if (status == MC_OK) status = with_integer(MC_OP_MUL, &term, layout.strides[axis], &term);
        if (status == MC_OK) status = mc_binary(MC_OP_ADD, &sum, &term, &sum);
    }
    const void *data;
    if (status == MC_OK) status = mc_array_packed(&sum, MC_INT64, a->view->device, &sum, &data);
    mc_array_release(&term);
    return mc_array_deliver(status, &sum, indices);
}
