/* concat and stack. */
#include "array/expression.h"
#include "indexing/axis.h"

/* A lazy join computes every piece at every place, so it pays only for a few pieces that hold little memory.
 */
enum { MOST_LAZY_PIECES = 9, SMALLEST_LAZY = 1 << 12, LAZY_RATIO = 4 };

typedef struct {
    const mc_array *const *pieces;
    int64_t count;
    int axis;
    bool stacks;
    mc_shape common; /* what the pieces of a stack broadcast to */
    mc_shape shape;
    mc_dtype dtype;
} join;

/* With the new axis, if there is one. */
static mc_layout layout_of(const join *j, int64_t n) {
    mc_layout layout = j->pieces[n]->view->layout;
    if (!j->stacks) return layout;
    (void)mc_layout_broadcast(&j->pieces[n]->view->layout, &j->common, &layout); /* `measure` has checked */
    for (int axis = layout.shape.ndim++; axis > j->axis; axis--) {
        layout.shape.extent[axis] = layout.shape.extent[axis - 1];
        layout.strides[axis] = layout.strides[axis - 1];
    }
    layout.shape.extent[j->axis] = 1;
    layout.strides[j->axis] = 0;
    return layout;
}

static mc_status refuse_shape(const join *j, const mc_array *piece) {
    return mc_fail(MC_ERR_SHAPE,
                   "the %s does not match the first piece, of shape %s; only the joined axis may differ",
                   mc_show_array(piece).text, mc_show_shape(mc_array_shape(j->pieces[0])).text);
}

static mc_status find_common_shape(join *j) {
    for (int64_t n = 0; n < j->count; n++) {
        MC_TRY(mc_array_check(j->pieces[n]));
        mc_shape before = j->common;
        if (mc_shape_join(&j->common, mc_array_shape(j->pieces[n])) != MC_OK)
            return mc_fail(MC_ERR_SHAPE, "the %s does not match the pieces before it, of shape %s",
                           mc_show_array(j->pieces[n]).text, mc_show_shape(&before).text);
    }
    return mc_shape_check(&j->common);
}

/* Promotion is not associative: int8, uint8 and float16 give float16 only if the float comes first. */
static mc_dtype promote_all(const join *j) {
    mc_dtype dtype = MC_BOOL;
    for (int64_t n = 0; n < j->count; n++)
        if (mc_is_float(j->pieces[n]->view->dtype)) dtype = mc_promote(dtype, j->pieces[n]->view->dtype);
    for (int64_t n = 0; n < j->count; n++)
        dtype = mc_promote(dtype, j->pieces[n]->view->dtype);
    return dtype;
}

static mc_status measure(join *j) {
    if (j->count < 1) return mc_fail(MC_ERR_ARGUMENT, "expected at least one array");
    MC_TRY(mc_array_check(j->pieces[0]));
    if (j->stacks) MC_TRY(find_common_shape(j));
    int ndim = j->stacks ? j->common.ndim : mc_array_shape(j->pieces[0])->ndim;
    if (ndim + j->stacks > MC_MAX_AXES)
        return mc_fail(MC_ERR_SHAPE, "an array has at most %d axes", MC_MAX_AXES);
    MC_TRY(mc_axis_check(j->axis, ndim + j->stacks));
    j->shape = layout_of(j, 0).shape;
    int64_t *total = &j->shape.extent[j->axis];
    for (int64_t n = 1; n < j->count; n++) {
        MC_TRY(mc_array_check(j->pieces[n]));
        MC_TRY(mc_array_check_same_device(j->pieces[0], j->pieces[n]));
        if (!j->stacks && mc_array_shape(j->pieces[n])->ndim != ndim) return refuse_shape(j, j->pieces[n]);
        mc_shape shape = layout_of(j, n).shape;
        *total += shape.extent[j->axis];
        shape.extent[j->axis] = *total;
        if (!mc_shape_equal(&shape, &j->shape)) return refuse_shape(j, j->pieces[n]);
        MC_TRY(mc_shape_check(&j->shape));
    }
    j->dtype = promote_all(j);
    return MC_OK;
}

static bool is_better_lazy(const join *j) {
    int64_t size = mc_shape_size(&j->shape), allowed = size / LAZY_RATIO;
    if (j->count > MOST_LAZY_PIECES || size < SMALLEST_LAZY) return false;
    for (int64_t n = 0; n < j->count && allowed >= 0; n++) {
        mc_layout layout = layout_of(j, n);
        int64_t extent = layout.shape.extent[j->axis], distinct = mc_layout_distinct(&layout);
        if (extent == 0 || (extent > 1 && layout.strides[j->axis] != 0)) return false;
        const mc_expression *expression = j->pieces[n]->view->storage->value->expression;
        allowed -= expression ? MC_MIN(expression->retained, distinct) : distinct;
    }
    return allowed >= 0;
}

/* Each piece is the same all along the axis, and takes over from its first place on. */
static mc_status join_lazily(const join *j, mc_array *result) {
    mc_layout along = {{j->shape.ndim - j->axis, {j->shape.extent[j->axis]}}, {1}};
    for (int axis = 1; axis < along.shape.ndim; axis++)
        along.shape.extent[axis] = 1;
    mc_array place = {0}, piece = {0};
    mc_dtype working = j->dtype == MC_FLOAT16 ? MC_FLOAT32 : j->dtype;
    mc_status status = mc_offsets(&along, j->pieces[0]->view->device, &place);
    for (int64_t n = 0, first = 0; status == MC_OK && n < j->count; n++) {
        mc_layout layout = layout_of(j, n);
        mc_expression choice = {MC_JOIN_OP, working, 3, .boundary = first, .components = (int)j->count};
        first += layout.shape.extent[j->axis];
        layout.shape.extent[j->axis] = j->shape.extent[j->axis];
        layout.strides[j->axis] = 0;
        status = mc_array_view(j->pieces[n], &layout, n == 0 ? result : &piece);
        if (n == 0) continue;
        mc_term terms[] = {{&place, .as = MC_INT64}, {result, .as = working}, {&piece, .as = working}};
        if (status == MC_OK) status = mc_express_like(&choice, terms, j->dtype, NULL, result);
    }
    if (status == MC_OK) status = mc_array_copy_in_order(result, &mc_row_major, j->dtype, result);
    mc_array_release(&place);
    mc_array_release(&piece);
    return status;
}

static mc_status join_now(const join *j, mc_array *result) {
    mc_array piece = {0};
    mc_status status = mc_empty(&j->shape, j->dtype, j->pieces[0]->view->device, result);
    for (int64_t n = 0, first = 0; status == MC_OK && n < j->count; n++) {
        mc_layout layout = layout_of(j, n);
        status = mc_array_view(j->pieces[n], &layout, &piece);
        if (status == MC_OK)
            status = mc_assign_along(result, j->axis, first, layout.shape.extent[j->axis], &piece);
        first += layout.shape.extent[j->axis];
    }
    mc_array_release(&piece);
    return status;
}

static mc_status join_pieces(join j, mc_array *out) {
    MC_TRY(measure(&j));
    mc_array result = {0};
    return mc_array_deliver(is_better_lazy(&j) ? join_lazily(&j, &result) : join_now(&j, &result), &result,
                            out);
}

mc_status mc_concat(const mc_array *const *pieces, int64_t count, int axis, mc_array *out) {
    return join_pieces((join){pieces, count, axis, false}, out);
}

mc_status mc_stack(const mc_array *const *pieces, int64_t count, int axis, mc_array *out) {
    return join_pieces((join){pieces, count, axis, true}, out);
}
