#include "array/evaluate.h"

#include "array/devices.h"
#include "array/fuse.h"
#include "array/kept_formula.h"

enum { MOST_TOGETHER = 4, MOST_NODES_TOGETHER = 400, MOST_ROOTS = MC_INTRINSIC_RESULTS };

mc_operand mc_operand_of(const mc_array *a, const mc_layout *layout, const mc_order *order) {
    const mc_view *view = a->view;
    mc_operand operand = {MC_STEP_LOAD, view->dtype, view->dtype, view->storage->value,
                          .offset = layout->offset};
    for (int place = 0; place < layout->shape.ndim; place++)
        if (layout->shape.extent[order->axis[place]] > 1)
            operand.strides[place] = layout->strides[order->axis[place]];
    return operand;
}

void mc_operand_use_as(mc_operand *operand, const mc_array *a, mc_dtype as) {
    operand->as = as;
    if (as == MC_BOOL && mc_has_raw_bools(a))
        operand->dtype = MC_UINT8; /* so that a cast makes them 0 or 1 */
}

static mc_status run(mc_program *program, mc_target target) {
    mc_status status = mc_array_of(program->device)->map(program, &target);
    mc_program_free(program);
    return status;
}

/* Into how many roots to split a value: one for each component if it is made of stacked vectors, since a join
 * would compute them all at every place. A GPU does that for nothing, unless they call intrinsics. */
static int count_components(const mc_value *value) {
    const mc_expression *expression = value->expression;
    int last = expression->shape.ndim - 1, components = expression->components;
    bool has_vectors = last > 0 && expression->shape.extent[last] == components;
    return has_vectors && components <= MOST_ROOTS && (value->device == MC_CPU || expression->has_lookups)
               ? components
               : 1;
}

/* Evaluates values of one shape in one pass, unless `*first` comes back with others to evaluate before them.
 */
static mc_status try_to_store(mc_value *const *values, int count, bool counts_reuse, mc_value **first) {
    mc_layout dense = mc_layout_dense(&values[0]->expression->shape, &mc_row_major);
    int components = count == 1 ? count_components(values[0]) : 1, root_count = count * components;
    if (components > 1) dense.strides[--dense.shape.ndim] = 0;
    mc_operand roots[MOST_ROOTS];
    for (int n = 0; n < root_count; n++) {
        mc_value *value = values[n / components];
        roots[n] = (mc_operand){MC_STEP_LOAD, value->dtype, value->dtype, value, .offset = n % components};
        memcpy(roots[n].strides, dense.strides, sizeof dense.strides);
    }
    mc_program program = {0};
    mc_device device = values[0]->device;
    size_t size = (size_t)values[0]->count;
    mc_fusion fusion = {device, &dense.shape, roots, true, counts_reuse, root_count - 1};
    if (size > 0) MC_TRY(mc_fuse(&fusion, &program, first));
    if (*first) return MC_OK;

    mc_buffer buffers[MOST_ROOTS] = {0};
    mc_status status = MC_OK;
    for (int n = 0; n < count && size > 0 && status == MC_OK; n++)
        if (values[n]->expression->extends_formula) status = mc_try_to_keep_formula(values[n], true);
    for (int n = 0; n < count && status == MC_OK; n++)
        status = mc_buffer_allocate(device, size * mc_dtypes[values[n]->dtype].size, &buffers[n]);
    if (status == MC_OK && size > 0) {
        for (int n = 1; n < root_count; n++)
            program.inputs[n - 1].data =
                (char *)buffers[n / components].data + roots[n].offset * mc_dtypes[roots[n].dtype].size;
        mc_target target = {buffers[0].data};
        memcpy(target.strides, dense.strides, sizeof target.strides);
        status = run(&program, target);
    }
    for (int n = 0; n < count; n++) {
        if (status == MC_OK) mc_value_store(values[n], &buffers[n]);
        mc_buffer_free(&buffers[n]);
    }
    mc_program_free(&program);
    return status;
}

/* Values waiting for evaluation, each with a reference. The top one goes first. */
typedef struct {
    mc_value **values;
    size_t count, capacity;
} agenda;

/* Takes over the list's references, also on failure. */
static mc_status schedule(agenda *waiting, mc_value *list) {
    mc_status status = MC_OK;
    while (list) {
        mc_value *value = list;
        list = value->next;
        if (status == MC_OK && waiting->count == waiting->capacity) {
            size_t capacity = 2 * waiting->capacity + 16;
            mc_value **grown = mc_record_allocate(capacity * sizeof(mc_value *));
            if (grown) {
                if (waiting->count) memcpy(grown, waiting->values, waiting->count * sizeof(mc_value *));
                mc_record_free(waiting->values);
                *waiting = (agenda){grown, waiting->count, capacity};
            } else {
                status = MC_ERR_MEMORY;
            }
        }
        if (status == MC_OK)
            waiting->values[waiting->count++] = value;
        else
            mc_value_release(value);
    }
    return status;
}

/* Reuse is not counted here: what a stored value is made of will not be needed again. */
static mc_status evaluate_all(mc_value *list) {
    agenda waiting = {0};
    mc_status status = schedule(&waiting, list);
    while (waiting.count > 0) {
        mc_value *value = waiting.values[waiting.count - 1], *first = NULL;
        if (status == MC_OK && value->expression) status = try_to_store(&value, 1, false, &first);
        if (first) {
            status = schedule(&waiting, first);
        } else {
            mc_value_release(value);
            waiting.count--;
        }
    }
    mc_record_free(waiting.values);
    return status;
}

mc_status mc_values_evaluate(mc_value *const *values, int count) {
    while (values[0]->expression) {
        mc_value *first = NULL;
        MC_TRY(try_to_store(values, count, true, &first));
        if (first) MC_TRY(evaluate_all(first));
    }
    return MC_OK;
}

mc_status mc_value_evaluate(mc_value *value) {
    mc_value_note_read(value);
    return mc_values_evaluate(&value, 1);
}

/* The first array's value and those of later ones that can share its pass. */
static int find_siblings(const mc_array *const *arrays, int64_t count, mc_value **found) {
    int taken = 0, nodes = 0;
    for (int64_t n = 0; n < count && taken < MOST_TOGETHER && (n == 0 || taken > 0); n++) {
        mc_value *value = arrays[n]->view->storage->value;
        const mc_expression *expression = value->expression;
        bool suits = expression && !expression->is_long && expression->nodes > 1 &&
                     nodes + expression->nodes <= MOST_NODES_TOGETHER;
        for (int earlier = 0; suits && earlier < taken; earlier++)
            suits = value != found[earlier] && value->device == found[earlier]->device &&
                    mc_shape_equal(&expression->shape, &found[earlier]->expression->shape);
        if (!suits) continue;
        found[taken++] = value;
        nodes += expression->nodes;
    }
    return taken;
}

mc_status mc_eval_together(const mc_array *const *arrays, int64_t count) {
    for (int64_t n = 0; n < count; n++)
        MC_TRY(mc_array_check_alive(arrays[n]));
    mc_value *values[MOST_TOGETHER];
    for (int64_t n = 0; n < count; n++) {
        int64_t nearby = MC_MIN(count - n, (int64_t)MOST_TOGETHER * MOST_TOGETHER);
        for (int taken; (taken = find_siblings(arrays + n, nearby, values)) > 1;) {
            mc_value *first = NULL;
            MC_TRY(try_to_store(values, taken, false, &first));
            if (first) MC_TRY(evaluate_all(first));
        }
    }
    return MC_OK;
}

/* Reading stored elements as they are needs no walk of a graph. */
static mc_status plan_load(const mc_operand *root, const mc_shape *shape, mc_device device,
                           mc_program *program) {
    mc_value_note_read(root->value);
    mc_step load = {MC_STEP_LOAD, root->dtype};
    mc_program_input input = {root->value->buffer.data, root->dtype, root->offset};
    memcpy(input.strides, root->strides, sizeof input.strides);
    *program = (mc_program){0};
    return mc_program_of_draft(&(mc_program){device, *shape, 1, 1, .steps = &load, .inputs = &input}, NULL,
                               program);
}

static mc_status plan(const mc_operand *root, const mc_shape *shape, mc_device device, mc_reuse reuse,
                      mc_program *program) {
    if (!root->value->expression && root->dtype == root->value->dtype && root->as == root->dtype)
        return plan_load(root, shape, device, program);
    mc_fusion fusion = {device,
                        shape,
                        root,
                        false,
                        reuse == MC_MAY_STORE,
                        .opens_small_parts = reuse >= MC_STORE_ONLY_LINES,
                        .stores_lines = reuse == MC_STORE_ONLY_LINES};
    for (;;) {
        mc_value *first = NULL;
        MC_TRY(mc_fuse(&fusion, program, &first));
        if (!first) return MC_OK;
        MC_TRY(evaluate_all(first));
    }
}

mc_status mc_plan_array(const mc_array *a, const mc_order *order, mc_dtype dtype, mc_reuse reuse,
                        mc_program *program) {
    MC_TRY(mc_array_check_untracked(a));
    mc_operand root = mc_operand_of(a, &a->view->layout, order);
    mc_operand_use_as(&root, a, dtype);
    mc_layout walked = mc_layout_permuted(&a->view->layout, order);
    return plan(&root, &walked.shape, a->view->device, reuse, program);
}

mc_status mc_compute(const mc_operand *root, const mc_shape *shape, mc_device device, mc_target target) {
    if (mc_shape_size(shape) == 0) return MC_OK;
    mc_program program;
    MC_TRY(plan(root, shape, device, MC_MAY_STORE, &program));
    return run(&program, target);
}

mc_status mc_array_data(const mc_array *a, const void **data) {
    MC_TRY(mc_array_check_untracked(a));
    const mc_view *view = a->view;
    MC_TRY(mc_value_evaluate(view->storage->value));
    *data =
        (const char *)view->storage->value->buffer.data + view->layout.offset * mc_dtypes[view->dtype].size;
    return MC_OK;
}
