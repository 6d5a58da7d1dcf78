/* Closest points and rays on arrays: lazily for an implicit field, and otherwise at once, sorted by place. */
#include "array/intrinsic.h"
#include "kernels/common/spatial/tree_batch.h"
#include "ordering/primitives.h"
#include "spatial/tree.h"
#include "spatial/tree_devices.h"

typedef enum { REAL, INTEGER, POSITION } result_kind;

typedef struct {
    int number;
    const mc_intrinsic *intrinsic;
    const mc_pass *key, *answer;
    int key_bits, vectors, limits;
    result_kind results[MC_BATCH_RESULTS];
} query_kind;

static const query_kind closest_kind = {.number = MC_CLOSEST_QUERY,
                                        .intrinsic = &mc_closest_in_tree_intrinsic,
                                        .key = &mc_key_point,
                                        .answer = &mc_answer_closest,
                                        .key_bits = MC_POINT_KEY_BITS,
                                        .vectors = 1,
                                        .limits = 1,
                                        .results = {REAL, INTEGER, POSITION, INTEGER}};
static const query_kind ray_kind = {.number = MC_RAY_QUERY,
                                    .intrinsic = &mc_ray_in_tree_intrinsic,
                                    .key = &mc_key_ray,
                                    .answer = &mc_answer_ray,
                                    .key_bits = MC_RAY_KEY_BITS,
                                    .vectors = 2,
                                    .limits = 2,
                                    .results = {REAL, INTEGER, REAL, REAL}};

typedef struct {
    const query_kind *kind;
    const mc_query_options *options;
    mc_argument operands[MC_BATCH_OPERANDS]; /* the vectors, and then the limits */
    mc_array *wanted[MC_BATCH_RESULTS];

    const mc_tree *tree;
    mc_shape shape; /* of a result that is one number for each query */
    mc_dtype real;
    mc_array results[MC_BATCH_RESULTS];
    mc_array views[MC_INTRINSIC_OPERANDS], columns[3]; /* temporaries */
} query;

static bool is_narrow(const mc_array *a) {
    return a->view->dtype == MC_FLOAT32 || a->view->dtype == MC_FLOAT16;
}

static mc_status check_operand(query *q, const mc_argument *operand, bool is_vector) {
    if (!is_vector && !operand->array) return mc_scalar_check(&operand->scalar);
    MC_TRY(mc_array_check(operand->array));
    MC_TRY(mc_tree_check_device(q->tree, operand->array->view->device));
    mc_shape shape = *mc_array_shape(operand->array);
    if (is_vector && (shape.ndim == 0 || shape.extent[--shape.ndim] != 3))
        return mc_fail(MC_ERR_SHAPE, "queries must have the shape {..., 3}, got an %s",
                       mc_show_array(operand->array).text);
    if (operand->array->view->dtype == MC_BOOL) return mc_fail(MC_ERR_TYPE, "expected numbers, got bool");
    MC_TRY(mc_shape_join(&q->shape, &shape));
    if (q->shape.ndim < MC_MAX_AXES) return mc_shape_check(&q->shape);
    return mc_fail(MC_ERR_SHAPE, "a limit has at most %d axes", MC_MAX_AXES - 1);
}

static mc_shape with_last_axis_of_3(mc_shape shape) {
    shape.extent[shape.ndim++] = 3;
    return shape;
}

static mc_dtype result_dtype(const query *q, int n) {
    return q->kind->results[n] == INTEGER ? MC_INT64 : q->real;
}

static mc_status express(query *q) {
    const mc_tree_context context = {.index_base = q->options->index_base};
    mc_intrinsic intrinsic = *q->kind->intrinsic;
    intrinsic.on_cpu = mc_cpu_trees.loops()->in_expression[q->kind->number];
    mc_intrinsic_call call = {&intrinsic, &context, q->tree->kind, {&q->tree->nodes, &q->tree->items}};
    int operands = 0, results = 0;
    for (int n = 0; n < q->kind->vectors; n++) {
        MC_TRY(mc_coordinates(q->operands[n].array, &q->views[operands]));
        for (int axis = 0; axis < 3; axis++, operands++)
            call.operands[operands].array = &q->views[operands];
    }
    for (int n = 0; n < q->kind->limits; n++)
        call.operands[operands++] = q->operands[q->kind->vectors + n];
    call.operands[operands].scalar = mc_real(q->options->any);

    mc_array *outputs[MC_INTRINSIC_RESULTS] = {0}, *position = NULL;
    for (int n = 0; n < MC_BATCH_RESULTS; n++) {
        bool is_position = q->kind->results[n] == POSITION;
        if (is_position && q->wanted[n]) position = &q->results[n];
        for (int axis = 0; axis < (is_position ? 3 : 1); axis++, results++) {
            call.dtypes[results] = result_dtype(q, n);
            if (q->wanted[n]) outputs[results] = is_position ? &q->columns[axis] : &q->results[n];
        }
    }
    MC_TRY(mc_express_intrinsic(&call, outputs));
    const mc_array *columns[3] = {&q->columns[0], &q->columns[1], &q->columns[2]};
    return position ? mc_stack(columns, 3, q->shape.ndim, position) : MC_OK;
}

static mc_status read_operand(mc_scratch *scratch, query *q, int n, mc_batch_operand *operand) {
    const mc_array *array = q->operands[n].array;
    if (!array) {
        mc_element constant = mc_scalar_to_element(&q->operands[n].scalar, MC_FLOAT64);
        memcpy(&operand->constant, &constant, sizeof operand->constant);
        return MC_OK;
    }
    int width = n < q->kind->vectors ? 3 : 1;
    if (mc_array_size(array) > width) {
        mc_shape shape = width == 3 ? with_last_axis_of_3(q->shape) : q->shape;
        MC_TRY(mc_broadcast(array, &shape, &q->views[n]));
        array = &q->views[n];
        operand->step = width;
    }
    operand->is_float32 = is_narrow(array);
    return mc_scratch_read(scratch, array, operand->is_float32 ? MC_FLOAT32 : MC_FLOAT64, &operand->data);
}

static mc_status answer(mc_scratch *scratch, query *q) {
    const query_kind *kind = q->kind;
    mc_device device = scratch->device;
    int64_t count = mc_shape_size(&q->shape);
    mc_query_batch batch = {{q->tree->view, q->options->index_base},
                            q->tree->kind,
                            q->options->any,
                            q->real == MC_FLOAT32,
                            count};
    for (int n = 0; n < MC_BATCH_RESULTS; n++) {
        if (!q->wanted[n]) continue;
        mc_shape shape = kind->results[n] == POSITION ? with_last_axis_of_3(q->shape) : q->shape;
        MC_TRY(mc_empty(&shape, result_dtype(q, n), device, &q->results[n]));
        MC_TRY(mc_array_writable_data(&q->results[n], &batch.results[n]));
    }
    for (int n = 0; n < kind->vectors + kind->limits && count > 0; n++)
        MC_TRY(read_operand(scratch, q, n, &batch.operands[n]));
    if (mc_tree_repays_sorting(q->tree, count)) {
        MC_TAKE(scratch, count, batch.keys);
        MC_TAKE(scratch, count, batch.order);
        MC_TRY(mc_run_pass(device, kind->key, &batch, count));
        MC_TRY(mc_sort_keys32(device, batch.keys, NULL, count, kind->key_bits, NULL, batch.order));
    }
    mc_pass pass = *kind->answer;
    pass.on_cpu = pass.on_avx2 = mc_cpu_trees.loops()->in_batch[kind->number];
    return mc_run_pass(device, &pass, &batch, count);
}

static mc_status run(const mc_bvh *bvh, query *q) {
    MC_TRY(mc_bvh_check(bvh));
    q->tree = bvh->tree;
    if (q->kind == &ray_kind && q->tree->kind == MC_TREE_OF_POINTS)
        return mc_fail(MC_ERR_ARGUMENT, "a ray cannot hit points; make a tree of boxes around them");
    if (q->options->index_base < 0 || q->options->index_base > INT64_MAX - MC_TREE_MOST_ITEMS)
        return mc_fail(MC_ERR_ARGUMENT, "index_base %lld is out of range", (long long)q->options->index_base);
    bool is_implicit = false;
    for (int n = 0; n < q->kind->vectors + q->kind->limits; n++) {
        MC_TRY(check_operand(q, &q->operands[n], n < q->kind->vectors));
        is_implicit |= n < q->kind->vectors && mc_is_implicit(q->operands[n].array);
    }
    q->real = is_narrow(q->operands[0].array) ? MC_FLOAT32 : MC_FLOAT64;
    if (is_implicit) return express(q);
    mc_scratch scratch = {q->tree->device};
    return mc_scratch_end(&scratch, answer(&scratch, q));
}

static mc_status ask(const mc_bvh *bvh, query *q) {
    mc_status status = run(bvh, q);
    for (int n = 0; n < MC_INTRINSIC_OPERANDS; n++)
        mc_array_release(&q->views[n]);
    for (int axis = 0; axis < 3; axis++)
        mc_array_release(&q->columns[axis]);
    for (int n = 0; n < MC_BATCH_RESULTS; n++)
        if (q->wanted[n]) (void)mc_array_deliver(status, &q->results[n], q->wanted[n]);
    return status;
}

static const mc_query_options default_options;

static mc_argument limit_or(const mc_argument *limit, double otherwise) {
    return limit ? *limit : (mc_argument){NULL, mc_real(otherwise)};
}

mc_status mc_bvh_closest_features(const mc_bvh *bvh, const mc_array *points, const mc_query_options *options,
                                  mc_array *distance, mc_array *index, mc_array *position,
                                  mc_array *feature) {
    if (!options) options = &default_options;
    if (options->min || options->any) return mc_fail(MC_ERR_ARGUMENT, "min and any are only for rays");
    return ask(bvh, &(query){&closest_kind,
                             options,
                             {{points}, limit_or(options->max, INFINITY)},
                             {distance, index, position, feature}});
}

mc_status mc_bvh_closest(const mc_bvh *bvh, const mc_array *points, const mc_query_options *options,
                         mc_array *distance, mc_array *index, mc_array *position) {
    return mc_bvh_closest_features(bvh, points, options, distance, index, position, NULL);
}

mc_status mc_bvh_ray(const mc_bvh *bvh, const mc_array *origins, const mc_array *directions,
                     const mc_query_options *options, mc_array *t, mc_array *index, mc_array *u,
                     mc_array *v) {
    if (!options) options = &default_options;
    return ask(
        bvh, &(query){&ray_kind,
                      options,
                      {{origins}, {directions}, limit_or(options->min, 0), limit_or(options->max, INFINITY)},
                      {t, index, u, v}});
}
