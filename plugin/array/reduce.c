/* Plans reductions: their types, and an order of axes that reads memory forwards. */
#include "array/reduce.h"

#include "array/apply.h"
#include "array/devices.h"
#include "array/evaluate.h"
#include "array/expression.h"
#include "array/tiny.h"

/* Fewer elements to an output are better taken across many outputs at once. A GPU's threads read a row in
 * vectors. */
enum { SHORTEST_RUN = 32, SHORTEST_GPU_ROW = 5 };

static bool is_reduced(unsigned axes, int axis) { return axes >> axis & 1; }

static mc_shape result_shape(const mc_shape *shape, unsigned axes) {
    mc_shape kept = *shape;
    for (int axis = 0; axis < shape->ndim; axis++)
        if (is_reduced(axes, axis)) kept.extent[axis] = 1;
    return kept;
}

static int64_t reduced_length(const mc_shape *shape, unsigned axes) {
    int64_t length = 1;
    for (int axis = 0; axis < shape->ndim; axis++)
        if (is_reduced(axes, axis)) length *= shape->extent[axis];
    return length;
}

/* Moves the kept axes that lie before a reduced one in memory to the front, and sets the request's extents.
 */
static mc_order arrange_axes(const mc_view *view, unsigned axes, mc_reduce_request *request) {
    const mc_layout *layout = &view->layout;
    const mc_shape *shape = &layout->shape;
    mc_order memory = mc_layout_order(layout), order = mc_row_major;
    int split = shape->ndim;
    request->length = reduced_length(shape, axes);
    request->inner = 1;
    for (; split > 0 &&
           (!is_reduced(axes, memory.axis[split - 1]) || shape->extent[memory.axis[split - 1]] == 1);
         split--)
        request->inner *= shape->extent[memory.axis[split - 1]];
    request->outer = mc_shape_size(shape) / (request->length * request->inner);
    bool is_gpu_row = view->device != MC_CPU && request->inner == 1;
    if (request->length * request->inner < (is_gpu_row ? SHORTEST_GPU_ROW : SHORTEST_RUN)) {
        request->inner *= request->outer;
        request->outer = 1;
        split = 0;
    }

    int count = 0;
    for (int part = 0; part < 3; part++)
        for (int place = 0; place < shape->ndim; place++)
            if (part == (is_reduced(axes, memory.axis[place]) ? 1 : place < split ? 0 : 2))
                order.axis[count++] = memory.axis[place];
    return order;
}

static mc_element extreme(mc_dtype dtype, bool highest) {
    mc_scalar infinity = mc_real(highest ? INFINITY : -INFINITY); /* an integer saturates */
    return mc_scalar_to_element(&infinity, dtype);
}

/* Sets the request's types, and gives the one to read the elements as. */
static mc_dtype choose_types(mc_reduction reduction, mc_dtype dtype, mc_reduce_request *request) {
    mc_dtype working = mc_working_dtype(dtype);
    request->dtype = dtype;
    if (reduction == MC_MINIMUM || reduction == MC_MAXIMUM) {
        request->op = reduction == MC_MINIMUM ? MC_OP_MINIMUM : MC_OP_MAXIMUM;
        request->accumulator = working;
        request->identity = extreme(working, reduction == MC_MINIMUM);
        return working;
    }
    request->op = reduction == MC_PROD ? MC_OP_MUL : MC_OP_ADD;
    request->averages = reduction == MC_MEAN;
    if (!mc_is_float(dtype))
        request->dtype = request->averages                           ? MC_FLOAT64
                         : mc_dtypes[dtype].kind == MC_KIND_UNSIGNED ? MC_UINT64
                                                                     : MC_INT64;
    request->accumulator = mc_is_float(request->dtype) ? MC_FLOAT64 : request->dtype;
    mc_scalar identity = mc_integer(reduction == MC_PROD);
    request->identity = mc_scalar_to_element(&identity, request->accumulator);
    return request->averages && !mc_is_float(dtype) ? MC_FLOAT64 : working;
}

/* The result keeps its reduced axes. */
static mc_status fold(const mc_array *a, mc_reduction reduction, unsigned axes, mc_array *out) {
    const mc_view *view = a->view;
    mc_reduce_request request = {0};
    mc_dtype read_as = choose_types(reduction, view->dtype, &request);
    mc_shape shape = result_shape(&view->layout.shape, axes);
    if (mc_array_size(a) == 0) {
        mc_scalar nothing =
            request.averages ? mc_real(NAN) : mc_scalar_of_element(&request.identity, request.accumulator);
        return mc_full(&shape, &nothing, request.dtype, view->device, out);
    }

    mc_order order = arrange_axes(view, axes, &request);
    mc_program program = {0};
    mc_array result = {0};
    request.program = &program;
    mc_status status = mc_array_allocate(&shape, &order, request.dtype, view->device, &result);
    if (status == MC_OK) status = mc_array_writable_data(&result, &request.out);
    if (status == MC_OK) status = mc_plan_array(a, &order, read_as, MC_MAY_STORE, &program);
    if (status == MC_OK) status = mc_array_of(view->device)->reduce(&request);
    if (status == MC_OK) mc_array_move(&result, out);
    mc_program_free(&program);
    mc_array_release(&result);
    return status;
}

/* Row-major positions among the reduced axes, in the shape and axis order of `a`. */
static mc_status positions_along(const mc_array *a, unsigned axes, mc_array *out) {
    mc_layout layout = {result_shape(mc_array_shape(a), ~axes)};
    layout = mc_layout_dense(&layout.shape, &mc_row_major);
    return mc_offsets(&layout, a->view->device, out);
}

/* Two passes, each at the speed of memory: the extreme, then the least position that has it. */
static mc_status find_extreme(const mc_array *a, mc_reduction reduction, unsigned axes, mc_array *out) {
    mc_array found = {0}, other = {0};
    mc_status status = fold(a, reduction, axes, &found);
    if (status == MC_OK) status = mc_binary(MC_OP_EQ, a, &found, &found);
    if (status == MC_OK) status = mc_unary(MC_OP_ISNAN, a, &other);
    if (status == MC_OK) status = mc_binary(MC_OP_LOGICAL_OR, &found, &other, &found);
    if (status == MC_OK) status = positions_along(a, axes, &other);
    if (status == MC_OK)
        status = mc_apply(MC_OP_WHERE, (mc_argument[]){{&found}, {&other}, {NULL, mc_integer(INT64_MAX)}}, 3,
                          &found);
    if (status == MC_OK) status = fold(&found, MC_MINIMUM, axes, out);
    mc_array_release(&found);
    mc_array_release(&other);
    return status;
}

static mc_status test_truth(const mc_array *a, mc_reduction reduction, unsigned axes, mc_array *out) {
    mc_array truths = {0};
    MC_TRY(mc_astype(a, MC_BOOL, &truths));
    mc_status status = fold(&truths, reduction == MC_ANY ? MC_MAXIMUM : MC_MINIMUM, axes, out);
    mc_array_release(&truths);
    return status;
}

static mc_status drop_axes(mc_array *a, unsigned axes) {
    mc_range ranges[MC_MAX_AXES];
    const mc_shape *shape = mc_array_shape(a);
    for (int axis = 0; axis < shape->ndim; axis++)
        ranges[axis] = (mc_range){0, shape->extent[axis], !is_reduced(axes, axis)};
    return mc_slice(a, ranges, shape->ndim, a);
}

mc_status mc_reduce(const mc_array *a, mc_reduction reduction, unsigned axes, bool keep_axes, mc_array *out) {
    MC_TRY(mc_array_check(a));
    const mc_shape *shape = mc_array_shape(a);
    if ((unsigned)reduction > MC_ALL) return mc_fail(MC_ERR_ARGUMENT, "unknown reduction %d", (int)reduction);
    if (axes >> shape->ndim)
        return mc_fail(MC_ERR_ARGUMENT, "an axis is beyond those of the %s", mc_show_array(a).text);
    if (reduction >= MC_MINIMUM && reduction <= MC_ARGMAX && reduced_length(shape, axes) == 0)
        return mc_fail(MC_ERR_SHAPE, "an empty axis of the %s has no extreme", mc_show_array(a).text);

    if (reduction <= MC_MEAN && axes + 1 == 1U << shape->ndim && mc_is_short_run(a))
        return mc_sum_short_run(a, NULL, reduction == MC_MEAN ? (double)mc_array_size(a) : 1,
                                keep_axes ? shape->ndim : 0, out);

    mc_array result = {0};
    if (reduction == MC_ARGMIN || reduction == MC_ARGMAX)
        MC_TRY(find_extreme(a, reduction == MC_ARGMIN ? MC_MINIMUM : MC_MAXIMUM, axes, &result));
    else if (reduction == MC_ANY || reduction == MC_ALL)
        MC_TRY(test_truth(a, reduction, axes, &result));
    else
        MC_TRY(fold(a, reduction, axes, &result));
    mc_status status = keep_axes ? MC_OK : drop_axes(&result, axes);
    if (status == MC_OK) mc_array_move(&result, out);
    mc_array_release(&result);
    return status;
}
